#include "tests/support/watch.h"

#include <errno.h>
#include <malloc.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

Watch watch;

/* ---- The allocator ---- */

static bool is_refused(void)
{
    if (++watch.allocations != watch.failing)
        return false;
    errno = ENOMEM;
    return true;
}

static void *count_block(void *block, int64_t sign)
{
    watch.blocks += block ? sign : 0;
    watch.bytes += block ? sign * (int64_t)malloc_usable_size(block) : 0;
    return block;
}

/* NOLINTBEGIN(bugprone-*,cert-*,readability-identifier-naming): the linker chooses these names */
#define WRAP(result, name, parameters) \
    result __real_##name parameters;   \
    result __wrap_##name parameters;   \
    result __wrap_##name parameters

#define ALLOCATES(name, parameters, arguments)                                \
    WRAP(void *, name, parameters)                                            \
    {                                                                         \
        return is_refused() ? NULL : count_block(__real_##name arguments, 1); \
    }

ALLOCATES(malloc, (size_t size), (size))
ALLOCATES(calloc, (size_t count, size_t size), (count, size))
ALLOCATES(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(strdup, (const char *text), (text))

WRAP(void *, realloc, (void *block, size_t size))
{
    return is_refused() ? NULL : count_block(__real_realloc(count_block(block, -1), size), 1);
}

/* They allocate inside the C library, unseen, what the caller frees. Optimised code calls the
 * second for the first. */
#define READS_LINE(name, parameters, arguments)   \
    WRAP(ssize_t, name, parameters)               \
    {                                             \
        count_block(*line, -1);                   \
        ssize_t length = __real_##name arguments; \
        count_block(*line, 1);                    \
        return length;                            \
    }

READS_LINE(getline, (char **line, size_t *room, FILE *file), (line, room, file))
READS_LINE(__getdelim, (char **line, size_t *room, int end, FILE *file), (line, room, end, file))

WRAP(void, free, (void *block))
{
    __real_free(count_block(block, -1));
}

WRAP(void *, mmap, (void *address, size_t size, int protection, int flags, int file, off_t offset))
{
    void *pages =
        is_refused() ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
    watch.blocks += pages != MAP_FAILED;
    watch.bytes += pages != MAP_FAILED ? (int64_t)size : 0;
    return pages;
}

WRAP(int, munmap, (void *pages, size_t size))
{
    watch.blocks--;
    watch.bytes -= (int64_t)size;
    return __real_munmap(pages, size);
}

/* ---- MPI, through its profiling interface ---- */

/* Adds to `total` what the call adds to `measure`. */
#define MEASURES(total, measure, name, parameters, arguments) \
    int MPI_##name parameters                                 \
    {                                                         \
        watch.total -= (measure);                             \
        int status = PMPI_##name arguments;                   \
        watch.total += (measure);                             \
        return status;                                        \
    }

/* Adds `change`, as it is after the call, to `total`. */
#define COUNTS(total, change, name, parameters, arguments) \
    int MPI_##name parameters                              \
    {                                                      \
        int status = PMPI_##name arguments;                \
        watch.total += (change);                           \
        return status;                                     \
    }

#define MAKES(...) COUNTS(mpi_objects, 1, __VA_ARGS__)
#define MAKES_COMM(...) COUNTS(mpi_objects, *made != MPI_COMM_NULL, __VA_ARGS__)
#define FREES(name, Type) COUNTS(mpi_objects, -1, name, (Type * object), (object))
#define COMPLETES(count, ...) MEASURES(mpi_objects, live_requests(count, requests), __VA_ARGS__)
#define COLLECTIVE(...) COUNTS(collectives, 1, __VA_ARGS__)

static int live_requests(int count, const MPI_Request *requests)
{
    int live = 0;
    for (int i = 0; i < count; i++)
        live += requests[i] != MPI_REQUEST_NULL;
    return live;
}

/* clang-format off */
MAKES_COMM(Comm_dup, (MPI_Comm c, MPI_Comm *made), (c, made))
MAKES_COMM(Comm_split, (MPI_Comm c, int colour, int key, MPI_Comm *made), (c, colour, key, made))
MAKES_COMM(Comm_split_type, (MPI_Comm c, int kind, int key, MPI_Info info, MPI_Comm *made), (c, kind, key, info, made))
MAKES_COMM(Comm_create_group, (MPI_Comm c, MPI_Group group, int tag, MPI_Comm *made), (c, group, tag, made))
MAKES_COMM(Cart_create, (MPI_Comm c, int n, const int *dims, const int *periods, int reorder, MPI_Comm *made), (c, n, dims, periods, reorder, made))
MAKES(Comm_group, (MPI_Comm c, MPI_Group *made), (c, made))
MAKES(Group_incl, (MPI_Group group, int n, const int *ranks, MPI_Group *made), (group, n, ranks, made))
MAKES(Op_create, (MPI_User_function *function, int commutes, MPI_Op *made), (function, commutes, made))
MAKES(Type_commit, (MPI_Datatype *type), (type))
MAKES(Isend, (const void *data, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *made), (data, n, t, to, tag, c, made))
MAKES(Irecv, (void *data, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *made), (data, n, t, from, tag, c, made))
MAKES(Iallreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c, MPI_Request *made), (in, out, n, t, op, c, made))
MAKES(Ibcast, (void *data, int n, MPI_Datatype t, int root, MPI_Comm c, MPI_Request *made), (data, n, t, root, c, made))

FREES(Comm_free, MPI_Comm)
FREES(Group_free, MPI_Group)
FREES(Op_free, MPI_Op)
FREES(Type_free, MPI_Datatype)
FREES(Request_free, MPI_Request)

COMPLETES(1, Wait, (MPI_Request *requests, MPI_Status *s), (requests, s))
COMPLETES(1, Test, (MPI_Request *requests, int *done, MPI_Status *s), (requests, done, s))
COMPLETES(n, Waitall, (int n, MPI_Request *requests, MPI_Status *s), (n, requests, s))
COMPLETES(n, Testall, (int n, MPI_Request *requests, int *done, MPI_Status *s), (n, requests, done, s))
COMPLETES(n, Waitany, (int n, MPI_Request *requests, int *which, MPI_Status *s), (n, requests, which, s))

COLLECTIVE(Barrier, (MPI_Comm c), (c))
COLLECTIVE(Bcast, (void *data, int n, MPI_Datatype t, int root, MPI_Comm c), (data, n, t, root, c))
COLLECTIVE(Allreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c), (in, out, n, t, op, c))
COLLECTIVE(Allgather, (const void *in, int n, MPI_Datatype t, void *out, int m, MPI_Datatype u, MPI_Comm c), (in, n, t, out, m, u, c))
/* clang-format on */
/* NOLINTEND(bugprone-*,cert-*,readability-identifier-naming) */
