# These suites play a host program, and count what the library asks of malloc and of MPI.
watched = tests/embedding/libhost.la $(LDADD)
watch_flags = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup \
              -Wl,--wrap=free,--wrap=mmap,--wrap=munmap

if HAVE_CUNIT
check_LTLIBRARIES += tests/embedding/libhost.la
tests_embedding_libhost_la_SOURCES = tests/embedding/host.c tests/support/watch.c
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
