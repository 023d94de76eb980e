/* What is known of each kernel across plans, and the compiled units that are loaded. */
#ifndef RUNTIME_JIT_KERNEL_CACHE_H
#define RUNTIME_JIT_KERNEL_CACHE_H

#include "sharding/plan/plan.h"

#include <shale.h>

typedef struct CachedKernel {
    struct CachedKernel *next;
    Hash key;
    void *entry;     /* NULL while it is interpreted */
    double work;     /* simple operations that it has done */
    bool is_refused; /* the compiler has had its chance */
} CachedKernel;

enum {
    KERNEL_BUCKETS = 256,
    MAX_UNITS = 192 /* each holds a file open, and a process may have as few as 1,024 */
};

typedef struct KernelCache {
    CachedKernel *buckets[KERNEL_BUCKETS];
    int kernel_count;
    LoadedUnit units[MAX_UNITS];
    int unit_count;
    int pins; /* compiled functions, whose kernels must stay */
    bool disk_is_read_only;
} KernelCache;

KernelCache *context_kernel_cache(const shale_context *cx);

/* Whether it should be cleared, which the plans that point into it must not outlive. */
bool kernel_cache_is_full(const shale_context *cx);
void kernel_cache_clear(shale_context *cx);

/* The kernels of one plan. Each array has an entry for each. */
typedef struct {
    int count;
    Executable *executables;
    CachedKernel **cached;
    CompilePolicy *policies;
    const double *work;    /* in one run, on this rank */
    unsigned char *wanted; /* at the next compilation */
} KernelSet;

/* Finds or adds the kernels in the cache. The arena must be guarded. False with a local error. */
bool kernels_find(shale_context *cx, KernelSet *set, const Plan *plan, const double *work,
                  Arena *arena);

/* Counts a run's work, and gives the executables the entries that have been compiled since. */
void kernels_begin_run(KernelSet *set);

#endif
