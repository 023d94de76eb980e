#include "runtime/jit/kernel_cache.h"

#include "runtime/context/heap.h"
#include "runtime/context/settings.h"
#include "runtime/context/state.h"

#include <stdlib.h>

/* Past this many all are dropped. More would save finding them again, and lengthen the buckets. */
enum { MAX_KERNELS = 4096 };

KernelCache *context_kernel_cache(const shale_context *cx)
{
    return cx->kernel_cache;
}

bool kernel_cache_is_full(const shale_context *cx)
{
    const KernelCache *cache = cx->kernel_cache;
    return !cache->pins && (cache->kernel_count > MAX_KERNELS || cache->unit_count > MAX_UNITS / 2);
}

void kernel_cache_clear(shale_context *cx)
{
    KernelCache *cache = cx->kernel_cache;
    for (int b = 0; b < KERNEL_BUCKETS; b++)
        for (CachedKernel *kernel = cache->buckets[b], *next; kernel; kernel = next) {
            next = kernel->next;
            free(kernel);
        }
    for (int u = 0; u < cache->unit_count; u++)
        context_settings(cx)->backend->unload(&cache->units[u]);
    *cache = (KernelCache){.disk_is_read_only = cache->disk_is_read_only};
}

static CachedKernel *find_kernel(shale_context *cx, const Kernel *kernel)
{
    Hash key = kernel_hash(kernel);
    CachedKernel **bucket = &cx->kernel_cache->buckets[key.low % KERNEL_BUCKETS], *found = *bucket;
    while (found && !hash_equal(found->key, key))
        found = found->next;
    if (!found && (found = context_malloc(cx, sizeof *found))) {
        *found = (CachedKernel){.next = *bucket, .key = key};
        *bucket = found;
        cx->kernel_cache->kernel_count++;
    }
    return found;
}

bool kernels_find(shale_context *cx, KernelSet *set, const Plan *plan, const double *work,
                  Arena *arena)
{
    int count = plan->kernels.count;
    *set = (KernelSet){.count = count,
                       .executables = ARENA_NEW(arena, Executable, count),
                       .cached = ARENA_NEW(arena, CachedKernel *, count),
                       .policies = ARENA_NEW(arena, CompilePolicy, count),
                       .work = work,
                       .wanted = ARENA_NEW(arena, unsigned char, count)};
    for (int k = 0; k < count; k++) {
        const Kernel *kernel = &plan->kernels.at[k];
        set->executables[k].kernel = kernel;
        set->policies[k] = plan->settings->backend->compile_policy(kernel);
        if (!(set->cached[k] = find_kernel(cx, kernel)))
            return false;
    }
    return true;
}

void kernels_begin_run(KernelSet *set)
{
    for (int k = 0; k < set->count; k++) {
        set->cached[k]->work += set->work[k];
        if (set->policies[k] != COMPILE_NEVER)
            set->executables[k].entry = set->cached[k]->entry;
    }
}
