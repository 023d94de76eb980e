#include "runtime/jit/compile_kernels.h"

#include "collectives/control.h"
#include "runtime/context/errors.h"
#include "runtime/context/ranks.h"
#include "runtime/context/settings.h"
#include "runtime/context/stats.h"
#include "runtime/context/timing.h"
#include "runtime/jit/disk_cache.h"

#include <stdlib.h>

enum {
    /* Kernels that do 1 / ALONG of the threshold's work in a run are compiled along with one that
     * is due. That saves starting the compiler again, and may compile some in vain. */
    ALONG = 256,
    /* A kernel may never run a second time, so its first run is compiled only if it is this much
     * longer: then interpreting it would take about as long as the compiler does. */
    FIRST_RUN = 8
};

bool compile_is_due(KernelSet *set, double threshold)
{
    bool is_due = false;
    for (int k = 0; k < set->count; k++) {
        const CachedKernel *cached = set->cached[k];
        double work = set->work[k];
        set->wanted[k] = false;
        if (cached->entry || work == 0)
            continue;
        bool must = set->policies[k] == COMPILE_FIRST;
        bool may = set->policies[k] == COMPILE_WHEN_HOT && !cached->is_refused;
        double due_at = cached->work > 0 ? threshold : threshold * FIRST_RUN;
        set->wanted[k] = must || (may && cached->work + work * ALONG >= threshold);
        is_due |= must || (may && cached->work + work >= due_at);
    }
    return is_due;
}

typedef struct {
    shale_context *cx;
    const KernelSet *set;
    Arena arena;
    Blob unit;
    Error *error;
} UnitSearch;

static const char *source_of(UnitSearch *search, const Kernel *const *kernels, int count)
{
    const Configuration *configuration = context_configuration(search->cx);
    Text source = {.arena = &search->arena};
    configuration->settings.backend->emit(kernels, count, configuration->target, &source);
    return source.data;
}

/* Finds a unit with the first wanted kernel in it. If none is cached, makes one with them all. */
static bool find_unit(void *user)
{
    UnitSearch *search = user;
    shale_context *cx = search->cx;
    const KernelSet *set = search->set;
    const Options *options = context_options(cx);
    const Kernel **kernels = ARENA_NEW(&search->arena, const Kernel *, set->count);
    Hash *keys = ARENA_NEW(&search->arena, Hash, set->count);
    int count = 0;
    bool is_needed = false;
    for (int k = 0; k < set->count; k++) {
        if (!set->wanted[k])
            continue;
        kernels[count] = set->executables[k].kernel;
        keys[count] = disk_cache_key(source_of(search, &kernels[count], 1), options->cflags);
        is_needed |= set->policies[k] == COMPILE_FIRST;
        if (disk_cache_read(options->cache_dir, keys[count++], &search->arena, &search->unit))
            return true;
    }
    Toolchain toolchain = {options->cc, options->cflags, context_configuration(cx)->target};
    context_totals(cx)->compiler_runs++;
    if (!context_settings(cx)->backend->compile(&toolchain, source_of(search, kernels, count),
                                                &search->arena, &search->unit, search->error)) {
        /* With no compiler at all, the interpreter does what it can. */
        if (search->error->code == ERROR_NOT_FOUND)
            search->error->code = is_needed ? ERROR_COMPILER : ERROR_NONE;
        return false;
    }
    KernelCache *cache = context_kernel_cache(cx);
    if (!cache->disk_is_read_only &&
        !disk_cache_write(options->cache_dir, keys, count, search->unit, &search->arena,
                          search->error)) {
        cache->disk_is_read_only = true;
        if (!options->cache_dir[0]) /* nobody asked for that folder */
            search->error->code = ERROR_NONE;
    }
    return true;
}

/* Collective. NULL on all ranks if any fails. */
static const LoadedUnit *load_unit(shale_context *cx, Blob binary, Error *error)
{
    KernelCache *cache = context_kernel_cache(cx);
    LoadedUnit *unit = &cache->units[cache->unit_count];
    Error cause = {0};
    if (context_settings(cx)->backend->load(binary, unit, &cause))
        cache->unit_count++;
    else
        error_set(error, cause.code, "rank %d cannot load compiled kernels: %.900s", shale_rank(cx),
                  cause.message);
    return control_agree(context_network(cx), error) ? unit : NULL;
}

/* Returns how many of the wanted kernels the unit has. */
static int take_kernels(shale_context *cx, KernelSet *set, const LoadedUnit *unit)
{
    const Backend *backend = context_settings(cx)->backend;
    int taken = 0;
    for (int k = 0; k < set->count; k++) {
        void *entry = set->wanted[k] ? backend->find_entry(unit, set->executables[k].kernel) : NULL;
        if (entry) {
            set->cached[k]->entry = entry;
            set->wanted[k] = false;
            taken++;
        }
    }
    context_totals(cx)->kernels_compiled += taken;
    return taken;
}

static bool share_unit(shale_context *cx, KernelSet *set, Error *error)
{
    UnitSearch search = {.cx = cx, .set = set, .error = error};
    Network *network = context_network(cx);
    if (network->rank == 0 && !arena_guard(&search.arena, find_unit, &search, error))
        search.unit.size = 0;
    int size = (int)search.unit.size;
    control_broadcast_sleeping(network, &size, sizeof size, 0);
    char *bytes = network->rank == 0 ? search.unit.data : malloc((size_t)size + 1);
    if (size > 0 && (!bytes || context_kernel_cache(cx)->unit_count == MAX_UNITS))
        error_set(error, ERROR_MEMORY, "rank %d has no room for more compiled kernels",
                  shale_rank(cx));
    const LoadedUnit *unit = NULL;
    if (control_agree(network, error) && size > 0) {
        control_broadcast(network, bytes, size, 0);
        unit = load_unit(cx, (Blob){bytes, (size_t)size}, error);
    }
    if (network->rank != 0)
        free(bytes);
    arena_free(&search.arena);
    return unit && take_kernels(cx, set, unit) > 0;
}

static bool any_is_wanted(const KernelSet *set)
{
    return memchr(set->wanted, true, (size_t)set->count) != NULL;
}

bool compile_wanted(shale_context *cx, KernelSet *set)
{
    double began = timing_now(cx);
    control_reduce(context_network(cx), OR_OF_BYTES, set->wanted, set->count);
    Error error = {0};
    while (any_is_wanted(set) && share_unit(cx, set, &error)) {
    }
    context_totals(cx)->compiler_failures += any_is_wanted(set);
    for (int k = 0; k < set->count; k++)
        set->cached[k]->is_refused |= set->wanted[k] && error.code != ERROR_IO;
    timing_add(cx, 0, PHASE_COMPILING, began);
    if (error.code)
        context_fail(cx, error.code, "%s", error.message);
    return !error.code;
}
