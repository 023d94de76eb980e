/* Array memory. Freed buffers are kept for the next step of a loop, which then touches no new
 * pages. */
#ifndef RUNTIME_CONTEXT_POOL_H
#define RUNTIME_CONTEXT_POOL_H

#include <shale.h>

enum { MOST_IDLE = 128 };

typedef struct {
    struct PoolHeader *idle[MOST_IDLE]; /* oldest first */
    int idle_count;
    int64_t idle_bytes, live_bytes, peak_bytes;
    unsigned large_made;
} Pool;

/* Fails, setting no error, if there is no memory within the limit. A planning context only counts,
 * and gives NULL. */
bool pool_acquire(shale_context *cx, int64_t size, void **data);
void pool_release(shale_context *cx, void *data, int64_t size);

/* Gives the idle buffers back to the system. */
void pool_drain(Pool *pool);

#endif
