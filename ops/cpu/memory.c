#include "ops/cpu/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* From this size on a buffer has pages of its own. That costs system calls, but the memory
     * goes back to the system when it is freed. */
    MAPPED_BYTES = 256 << 10,
    HUGE_PAGE = 2 << 20,
    /* Large buffers start at different offsets, so that a[i] and b[i] use different cache sets. */
    STAGGER = 69 * MEMORY_ALIGNMENT,
    STAGGERS = 16
};

/* Pages are left untouched, so that the thread that first writes one gets it near its core. */
bool memory_allocate(size_t size, unsigned *serial, Memory *memory)
{
    if (size < MAPPED_BYTES) {
        void *start = aligned_alloc(MEMORY_ALIGNMENT, size);
        *memory = (Memory){.data = start, .start = start};
        return start != NULL;
    }
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : MEMORY_ALIGNMENT;
    size_t stagger = (size_t)((*serial)++ % STAGGERS) * STAGGER;
    size_t length = alignment + stagger + size;
    char *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    madvise(start, length, MADV_HUGEPAGE);
    size_t padding = -(uintptr_t)start % alignment;
    *memory = (Memory){start + padding + stagger, start, length};
    return true;
}

void memory_release(Memory memory)
{
    if (memory.length)
        munmap(memory.start, memory.length);
    else
        free(memory.start);
}
