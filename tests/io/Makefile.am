# Files, linear algebra and FFT. Their tests need the optional libraries that they use.
MPI_PYTESTS += tests/python/test_files.py
if HAVE_HDF5
MPI_PYTESTS += tests/python/test_hdf5.py
endif
if HAVE_FFTW
MPI_PYTESTS += tests/python/test_fft.py
endif
if HAVE_LAPACKE
if HAVE_SCALAPACK
MPI_PYTESTS += tests/python/test_linalg.py
if HAVE_FFTW
MPI_PYTESTS += tests/python/test_spread.py
if HAVE_HDF5
MPI_SUITES += tests/io/test_libraries
SERIAL_PYTESTS += tests/io/test_jobs.py
endif
endif
endif
endif

.PHONY: test-huge
test-huge: all
	. tests/environment && $(MPIRUN) -n 2 shale run $(srcdir)/tests/io/huge.py

.PHONY: test-libraries
test-libraries: all
	for part in files hdf5 sorting linalg fft; do \
	  EXHAUSTIVE=1 RANKS='1x1 1x2 1x3 2x3 1x7' tests/run tests/python/test_$$part.py || exit; \
	done
