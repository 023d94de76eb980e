/* Counts what the library asks of the allocator and of MPI, and makes an allocation fail.
 *
 * The linker redirects the allocator's functions in the library and the suite, but not in MPI, BLIS
 * or hwloc. A suite that uses this has $(watched) as its LDADD and $(watch_flags) as its LDFLAGS.
 */
#ifndef TESTS_SUPPORT_WATCH_H
#define TESTS_SUPPORT_WATCH_H

#include <stdint.h>

typedef struct {
    int64_t allocations; /* attempts so far */
    int64_t failing;     /* the attempt that is to fail, counted from 1 */
    int64_t blocks;      /* allocated or mapped, and not yet given back */
    int64_t bytes;       /* in those blocks */
    int64_t mpi_objects; /* live communicators, groups, types, operations and requests */
    int64_t collectives; /* all-reduces, all-gathers, broadcasts and barriers so far */
} Watch;

extern Watch watch;

#endif
