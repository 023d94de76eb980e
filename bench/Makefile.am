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
CLEANFILES += bench/libraries
bench/libraries: bench/libraries.c libshale.la
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(LIBTOOL) --quiet --tag=CC --mode=link $(CC) -O2 -no-install \
	  $(AM_CPPFLAGS) $< -o $@ libshale.la -lfftw3_mpi $(DEPENDENCY_LIBS) $(MPI_LIBS) -lm

# Loading, QR, FFT and solve on 2 ranks, each beside its peer. It needs FFTW's MPI library.
.PHONY: bench-libraries
bench-libraries: all bench/libraries
	$(MPIRUN) -n 2 bin/shale run $(srcdir)/bench/load_and_qr.py
	$(MPIRUN) -n 2 bench/libraries

noinst_PROGRAMS += bench/embedded
bench_embedded_LDADD = libshale.la $(MPI_LIBS) -lm

# Conjugate gradients on a host's buffers beside by_hand's, and the cost of a compiled call.
.PHONY: bench-embedded
bench-embedded: all bench/by_hand-1
	$(MPIRUN) -n 2 bench/by_hand-1 5 cg
	$(MPIRUN) -n 2 bench/embedded 5
