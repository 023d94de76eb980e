/* Numbers the draws of generators, so that those of a compiled function advance from call to call.
 *
 * A function keeps no pointer to a generator, which is plain data and may be gone by the next call.
 * Instead it takes over a stretch of the generator's draws, and the generator skips that stretch.
 * So its calls draw what running its trace as often would have drawn. */
#ifndef RUNTIME_EMBED_DRAWS_H
#define RUNTIME_EMBED_DRAWS_H

#include "ops/base/arena.h"

#include <shale.h>

/* The payload of a routine that `is_random` begins with this. */
typedef struct {
    uint64_t seed;
    uint64_t number; /* among the draws from that seed */
    int64_t stream;  /* of the function that it was traced for, or NONE if it does not advance */
} DrawId;

/* What a trace drew from one generator. */
typedef struct {
    uint64_t seed;
    uint64_t first;   /* the number of its first draw */
    uint64_t count;   /* of draws in one call */
    bool is_reseeded; /* the trace made the generator, so each call starts it again */
} DrawStream;

typedef struct {
    DrawStream at[SHALE_MAX_ARGUMENTS];
    int count;
    LIST(DrawId *) draws; /* in the function's graph */
} DrawStreams;

/* Notes a new generator. */
void draws_begin(const shale_generator *generator);

/* The draw that the generator makes next. Counting it is left to the caller. */
DrawId draws_next(shale_generator *generator);

/* Numbers the draws for the function's next call. */
void streams_advance(const DrawStreams *streams);

#endif
