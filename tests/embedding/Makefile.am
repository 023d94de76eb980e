# These suites play a host program, and count what the library asks of malloc and of MPI.
watched = tests/embedding/libhost.la $(LDADD)
watch_flags = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup \
              -Wl,--wrap=free,--wrap=mmap,--wrap=munmap

if HAVE_CUNIT
check_LTLIBRARIES += tests/embedding/libhost.la
tests_embedding_libhost_la_SOURCES = tests/embedding/field.c tests/embedding/host.c \
                                     tests/support/watch.c
endif

MPI_SUITES += tests/embedding/test_allocation
tests_embedding_test_allocation_LDADD = $(watched)
tests_embedding_test_allocation_LDFLAGS = $(watch_flags)

MPI_SUITES += tests/embedding/test_cache
tests_embedding_test_cache_LDADD = $(watched)
tests_embedding_test_cache_LDFLAGS = $(watch_flags)

MPI_SUITES += tests/embedding/test_contexts
tests_embedding_test_contexts_LDADD = $(watched)
tests_embedding_test_contexts_LDFLAGS = $(watch_flags)

MPI_SUITES += tests/embedding/test_failures
tests_embedding_test_failures_LDADD = $(watched)
tests_embedding_test_failures_LDFLAGS = $(watch_flags)

MPI_SUITES += tests/embedding/test_adopt
tests_embedding_test_adopt_LDADD = $(watched)
tests_embedding_test_adopt_LDFLAGS = $(watch_flags)

MPI_SUITES += tests/embedding/test_functions
tests_embedding_test_functions_LDADD = $(watched)
tests_embedding_test_functions_LDFLAGS = $(watch_flags)

MPI_PYTESTS += tests/embedding/test_python.py
SERIAL_PYTESTS += tests/embedding/test_hosts.py

check_PROGRAMS += tests/embedding/cg_c
tests_embedding_cg_c_SOURCES = examples/cg.c
tests_embedding_cg_c_LDADD = libshale.la $(MPI_LIBS) -lm

if HAVE_FORTRAN
check_PROGRAMS += tests/embedding/cg_fortran tests/embedding/module
tests_embedding_cg_fortran_SOURCES = examples/cg.f90
# Flags of its own give cg.f90 a rule of its own. Make would otherwise build cg.o from cg.c.
tests_embedding_cg_fortran_FCFLAGS = $(AM_FCFLAGS)
tests_embedding_cg_fortran_LDADD = libshale-fortran.la libshale.la $(MPI_FCLIBS)
tests_embedding_module_SOURCES = tests/embedding/module.f90
tests_embedding_module_LDADD = $(tests_embedding_cg_fortran_LDADD)
$(tests_embedding_cg_fortran_OBJECTS) $(tests_embedding_module_OBJECTS): shale.mod
CLEANFILES += pressure.mod
endif
