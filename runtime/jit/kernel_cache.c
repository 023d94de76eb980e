#include "runtime/jit/kernel_cache.h"

#include "runtime/context/heap.h"
#include "runtime/context/settings.h"
#include "runtime/context/state.h"

#include <stdlib.h>

enum {
    /* Past this many new kernels the cache is cleared. More would save finding them again, and
     * lengthen the buckets. */
    MAX_NEW_KERNELS = 4096,
    /* The same for units. More would save loading them again; each takes five memory mappings, of
     * a process's 65,530. */
    MAX_NEW_UNITS = 128
};

KernelCache *context_kernel_cache(const shale_context *cx)
{
    return cx->kernel_cache;
}

void kernel_cache_note(KernelCache *cache, Setback setback, const Error *cause)
{
    if (!cache->setbacks[setback].code)
        cache->setbacks[setback] = *cause;
}

bool kernel_cache_is_full(const shale_context *cx)
{
    const KernelCache *cache = cx->kernel_cache;
    return cache->new_kernels > MAX_NEW_KERNELS || cache->new_units > MAX_NEW_UNITS;
}

void cached_unit_release(shale_context *cx, CachedUnit *unit)
{
    if (!unit || --unit->references > 0)
        return;
    context_settings(cx)->backend->unload(&unit->loaded);
    free(unit);
}

void kernel_cache_clear(shale_context *cx)
{
    KernelCache *cache = cx->kernel_cache;
    for (int b = 0; b < KERNEL_BUCKETS; b++)
        for (CachedKernel **link = &cache->buckets[b]; *link;) {
            CachedKernel *kernel = *link;
            if (kernel->pins) {
                link = &kernel->next;
                continue;
            }
            *link = kernel->next;
            cached_unit_release(cx, kernel->unit);
            free(kernel);
        }
    cache->new_kernels = cache->new_units = 0;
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
        cx->kernel_cache->new_kernels++;
    }
    return found;
}

bool kernels_find(shale_context *cx, KernelSet *set, const Kernel *kernels, int count,
                  const double *work, Arena *arena)
{

    *set = (KernelSet){.count = count,
                       .executables = ARENA_NEW(arena, Executable, count),
                       .cached = ARENA_NEW(arena, CachedKernel *, count),
                       .policies = ARENA_NEW(arena, CompilePolicy, count),
                       .work = work,
                       .is_recurring = true,
                       .wanted = ARENA_NEW(arena, unsigned char, count),
                       .found = ARENA_NEW(arena, bool, count)};
    for (int k = 0; k < count; k++) {
        const Kernel *kernel = &kernels[k];
        set->executables[k].kernel = kernel;
        set->policies[k] = context_settings(cx)->backend->compile_policy(kernel);
        if (!(set->cached[k] = find_kernel(cx, kernel)))
            return false;
    }
    return true;
}

void kernels_pin(const KernelSet *set, int change)
{
    for (int k = 0; k < set->count; k++)
        set->cached[k]->pins += change;
}

void kernels_begin_run(KernelSet *set)
{
    for (int k = 0; k < set->count; k++) {
        set->cached[k]->work += set->work[k];
        if (set->policies[k] != COMPILE_NEVER)
            set->executables[k].entry = set->cached[k]->entry;
    }
}
