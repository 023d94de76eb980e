SERIAL_PYTESTS += tests/differential/test_search.py
MPI_PYTESTS += tests/differential/test_back_ends.py
MPI_PYTESTS += tests/differential/test_corners.py
MPI_PYTESTS += tests/differential/test_random_loops.py

# Random programs against NumPy for half an hour. SEARCH=--help lists the options.
.PHONY: test-random
test-random: all
	. tests/environment && "$$SHALE_PYTHON" $(srcdir)/tests/differential/search.py $(SEARCH)
	. tests/environment && $$SHALE_TEST_MPIRUN -n 3 shale run $(srcdir)/tests/differential/loops.py \
	  $$(date +%s) 5000
