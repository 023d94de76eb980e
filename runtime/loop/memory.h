/* The memory that a run of a loop works on, and how its results come out of it. */
#ifndef RUNTIME_LOOP_MEMORY_H
#define RUNTIME_LOOP_MEMORY_H

#include "runtime/loop/loop.h"

typedef struct {
    Cell *cell;
    Type type;
    bool is_written;
    bool is_seen_read_only; /* through some variable */
    Vertex *value;          /* whole on this rank; a copy, if it is written */
} RootBlock;

typedef struct {
    shale_loop *loop;
    RootBlock roots[MAX_GIVEN_ROOTS];
    /* One for each thread, `spacing` apart. The interpreter's scratch comes after the loop's part.
     */
    char *workspace;
    int threads;
    int64_t spacing;
    KernelCall *calls; /* for each thread */
    /* For sharing trips among ranks; else NULL. */
    char *packed;
    int64_t packed_size;
    int64_t *sizes; /* with room for each rank, and for each variable */

} LoopMemory;

/* Finds the given arrays, and says why if the loop may not have them. It is local. */
bool loop_memory_find(LoopMemory *memory, Error *error);

/* Collective. Gets the arrays whole, and fills the workspace with the variables. An error is local.
 */
void loop_memory_fill(LoopMemory *memory, bool may_share);

static inline Scalar *loop_memory_cell(const LoopMemory *memory, int thread, int cell)
{
    return (Scalar *)(memory->workspace + thread * memory->spacing) + cell;
}

/* Gives the variables their results, and the arrays their new values. */
void loop_memory_commit(LoopMemory *memory);
void loop_memory_release(LoopMemory *memory);

#endif
