SERIAL_PYTESTS += tests/differential/test_search.py
MPI_PYTESTS += tests/differential/test_back_ends.py
MPI_PYTESTS += tests/differential/test_corners.py

# Random programs against NumPy for half an hour. SEARCH=--help lists the options.
.PHONY: test-random
test-random: all
	. tests/environment && "$$SHALE_PYTHON" $(srcdir)/tests/differential/search.py $(SEARCH)
