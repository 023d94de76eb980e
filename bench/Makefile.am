EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/bench/*., c py))
CLEANFILES += bench/by_hand-*

# The yardstick keeps its own flags, whatever the library is built with. The stem is its scale.
bench/by_hand-%: bench/by_hand.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -O3 -march=native -ffast-math -D_GNU_SOURCE -DSCALE=$* \
	  $(BLIS_CPPFLAGS) $(MPI_CPPFLAGS) $< -o $@ $(BLIS_LIBS) $(MPI_LIBS) -lm

# BENCH holds options for compare.py; BENCH=--help lists them.
.PHONY: bench
bench: all
	@$(PYTHON) $(srcdir)/bench/compare.py --mpirun '$(MPIRUN)' $(BENCH)

noinst_PROGRAMS += bench/time_mlir
bench_time_mlir_LDADD = libshale-mlir.la libshale.la $(MPI_LIBS) -lm

.PHONY: bench-mlir
bench-mlir: all
	@$(PYTHON) $(srcdir)/bench/compare_mlir.py --mpirun '$(MPIRUN)' $(BENCH)
