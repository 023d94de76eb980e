#include "runtime/context/state.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    LINE = 64,
    MAPPED = 256 << 10, /* from this size on, a buffer has pages of its own */
    HUGE_PAGE = 2 << 20,
    /* Large buffers start at different offsets, so that a[i] and b[i] use different cache sets. */
    STAGGER = 69 * LINE,
    STAGGERS = 16,
    POISON = 0xff /* NaN, as any float */
};

/* It lies just before the data. */
typedef struct PoolHeader {
    _Alignas(LINE) void *start;
    size_t length;
    int64_t capacity, size;
} PoolHeader;

static void give_back(Pool *pool, int i)
{
    PoolHeader *header = pool->idle[i];
    pool->idle_bytes -= header->capacity;
    memmove(&pool->idle[i], &pool->idle[i + 1],
            (size_t)(--pool->idle_count - i) * sizeof(PoolHeader *));
    if (header->length)
        munmap(header->start, header->length);
    else
        free(header->start);
}

void pool_drain(Pool *pool)
{
    while (pool->idle_count)
        give_back(pool, pool->idle_count - 1);
}

static PoolHeader *take_idle(Pool *pool, int64_t size)
{
    for (int i = pool->idle_count; i--;) {
        PoolHeader *header = pool->idle[i];
        if (header->capacity >= size && header->capacity <= size + size / 16 + LINE) {
            memmove(&pool->idle[i], &pool->idle[i + 1],
                    (size_t)(--pool->idle_count - i) * sizeof(PoolHeader *));
            pool->idle_bytes -= header->capacity;
            return header;
        }
    }
    return NULL;
}

/* Pages are left untouched, so that the thread that first writes one gets it near its core. */
static PoolHeader *make_buffer(Pool *pool, int64_t size)
{
    size_t capacity = (size_t)ceil_div(size, LINE) * LINE, length = 0, skip = 0;
    char *start;
    if (size < MAPPED) {
        start = aligned_alloc(LINE, sizeof(PoolHeader) + capacity);
    } else {
        size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : LINE;
        skip = (size_t)(pool->large_made++ % STAGGERS) * STAGGER;
        length = alignment + skip + sizeof(PoolHeader) + capacity;
        start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
            return NULL;
        skip += -(uintptr_t)start % alignment;
        madvise(start, length, MADV_HUGEPAGE);
    }
    if (!start)
        return NULL;
    PoolHeader *header = (PoolHeader *)(start + skip);
    *header = (PoolHeader){start, length, (int64_t)capacity, 0};
    return header;
}

bool pool_acquire(shale_context *cx, int64_t size, void **data)
{
    Pool *pool = &cx->pool;
    *data = NULL;
    if (size > cx->settings.memory_limit - pool->live_bytes)
        return false;
    if (!cx->is_planning) {
        PoolHeader *header = take_idle(pool, size);
        /* Idle buffers go before the process grows past the most that it has needed. */
        int64_t room =
            max64(pool->peak_bytes - pool->live_bytes - size, 0) + 8 * (int64_t)HUGE_PAGE;
        while (!header && pool->idle_count && pool->idle_bytes > room)
            give_back(pool, 0);
        if (!header && !(header = make_buffer(pool, size)))
            return false;
        header->size = size;
        *data = header + 1;
        if (cx->options.poison)
            memset(*data, POISON, (size_t)size);
    }
    pool->live_bytes += size;
    pool->peak_bytes = max64(pool->peak_bytes, pool->live_bytes);
    return true;
}

void pool_release(shale_context *cx, void *data, int64_t size)
{
    Pool *pool = &cx->pool;
    pool->live_bytes -= size;
    if (!data)
        return;
    if (pool->idle_count == MOST_IDLE)
        give_back(pool, 0);
    PoolHeader *header = pool->idle[pool->idle_count++] = (PoolHeader *)data - 1;
    pool->idle_bytes += header->capacity;
}

void *context_allocate(shale_context *cx, int64_t size)
{
    void *data = NULL;
    if (!cx->is_planning)
        pool_acquire(cx, size, &data);
    return data;
}

void context_free(shale_context *cx, void *data)
{
    if (data)
        pool_release(cx, data, ((PoolHeader *)data - 1)->size);
}
