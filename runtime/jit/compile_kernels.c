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
    FIRST_RUN = 8,
    /* A second try gets past a cached unit that does not load, or a compiler that was killed. More
     * would only wait longer for a compiler that is broken. */
    TRIES = 2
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
    bool may_use_disk;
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

static void note_setback(shale_context *cx, Setback setback, const Error *cause)
{
    error_set(&context_kernel_cache(cx)->setbacks[setback], cause->code, "%s", cause->message);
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
    for (int k = 0; k < set->count; k++) {
        if (!set->wanted[k])
            continue;
        kernels[count] = set->executables[k].kernel;
        keys[count] = disk_cache_key(source_of(search, &kernels[count], 1), options->cflags);
        if (search->may_use_disk &&
            disk_cache_read(options->cache_dir, keys[count], &search->arena, &search->unit))
            return true;
        count++;
    }
    Toolchain toolchain = {options->cc, options->cflags, context_configuration(cx)->target};
    context_totals(cx)->compiler_runs++;
    if (!context_settings(cx)->backend->compile(&toolchain, source_of(search, kernels, count),
                                                &search->arena, &search->unit, search->error))
        return false;
    Error cause = {0};
    bool is_saved =
        disk_cache_write(options->cache_dir, keys, count, search->unit, &search->arena, &cause);
    if (!is_saved && options->cache_dir[0]) /* nobody asked for the default folder */
        note_setback(cx, SETBACK_NOT_SAVED, &cause);
    return true;
}

/* Collective. NULL on all ranks if any fails. */
static CachedUnit *load_unit(shale_context *cx, Blob binary, Error *error)
{
    CachedUnit *unit = malloc(sizeof *unit);
    Error cause = {ERROR_MEMORY, "it is out of memory"};
    if (unit) {
        cause.code = ERROR_NONE;
        unit->references = 1;
        context_settings(cx)->backend->load(binary, &unit->loaded, &cause);
    }
    if (cause.code) {
        error_set(error, cause.code, "rank %d cannot load compiled kernels: %.900s", shale_rank(cx),
                  cause.message);
        free(unit);
        unit = NULL;
    }
    if (control_agree(context_network(cx), error))
        return unit;
    cached_unit_release(cx, unit);
    return NULL;
}

/* Gives the wanted kernels their entries in the unit. False if it has none of them. */
static bool take_kernels(shale_context *cx, KernelSet *set, CachedUnit *unit, Error *error)
{
    const Backend *backend = context_settings(cx)->backend;
    int taken = 0;
    for (int k = 0; k < set->count; k++) {
        const Kernel *kernel = set->executables[k].kernel;
        void *entry = set->wanted[k] ? backend->find_entry(&unit->loaded, kernel) : NULL;
        if (!entry)
            continue;
        CachedKernel *cached = set->cached[k];
        unit->references++;
        cached_unit_release(cx, cached->unit);
        cached->unit = unit;
        cached->entry = entry;
        set->wanted[k] = false;
        taken++;
    }
    context_totals(cx)->kernels_compiled += taken;
    context_kernel_cache(cx)->new_units += taken > 0;
    return taken > 0 || error_set(error, ERROR_COMPILER, "a compiled unit lacks its kernels");
}

/* Collective. Loads at least one of the wanted kernels, or gives all ranks the error. */
static bool share_unit(shale_context *cx, KernelSet *set, bool may_use_disk, Error *error)
{
    UnitSearch search = {.cx = cx, .set = set, .may_use_disk = may_use_disk, .error = error};
    Network *network = context_network(cx);
    if (network->rank == 0 && !arena_guard(&search.arena, find_unit, &search, error))
        search.unit.size = 0;
    int size = (int)search.unit.size;
    control_broadcast_sleeping(network, &size, sizeof size, 0);
    char *bytes = network->rank == 0 ? search.unit.data : malloc((size_t)size + 1);
    if (size > 0 && !bytes)
        error_set(error, ERROR_MEMORY, "rank %d has no room for more compiled kernels",
                  shale_rank(cx));
    CachedUnit *unit = NULL;
    if (control_agree(network, error)) {
        control_broadcast(network, bytes, size, 0);
        unit = load_unit(cx, (Blob){bytes, (size_t)size}, error);
    }
    if (network->rank != 0)
        free(bytes);
    arena_free(&search.arena);
    bool is_taken = unit && take_kernels(cx, set, unit, error);
    cached_unit_release(cx, unit);
    return is_taken;
}

static bool any_is_wanted(const KernelSet *set)
{
    return memchr(set->wanted, true, (size_t)set->count) != NULL;
}

/* Leaves the wanted kernels to the interpreter. It is an error if that cannot run them. */
static bool give_up(shale_context *cx, KernelSet *set, const Error *cause)
{
    context_totals(cx)->compiler_failures++;
    for (int k = 0; k < set->count; k++)
        if (set->wanted[k] && set->policies[k] == COMPILE_FIRST) {
            context_fail(cx, cause->code, "%s", cause->message);
            return false;
        }
    for (int k = 0; k < set->count; k++)
        set->cached[k]->is_refused |= set->wanted[k];
    note_setback(cx, SETBACK_INTERPRETED, cause);
    return true;
}

bool compile_wanted(shale_context *cx, KernelSet *set)
{
    double began = timing_now(cx);
    control_reduce(context_network(cx), OR_OF_BYTES, set->wanted, set->count);
    Error causes[TRIES] = {{0}};
    int failures = 0;
    while (any_is_wanted(set) && failures < TRIES)
        if (!share_unit(cx, set, failures == 0, &causes[failures]))
            failures++;
    timing_add(cx, 0, PHASE_COMPILING, began);
    if (failures == TRIES)
        return give_up(cx, set, &causes[TRIES - 1]);
    if (failures > 0)
        note_setback(cx, SETBACK_REBUILT, &causes[0]);
    return true;
}
