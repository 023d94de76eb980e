/* Gets compiled kernels to every rank. Rank 0 finds a shared object in the disk cache or has the
 * system's compiler make one, and sends its bytes, so other ranks need neither. */
#include "runtime/context/state.h"

#include "ops/cpu/emit.h"
#include "ops/cpu/toolchain.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Kernels that do this fraction of the threshold's work in a run are compiled along. */
enum { ALONG = 256 };
/* A kernel may never run a second time, so its first run is compiled only if it is this much
 * longer: then interpreting it would take about as long as the compiler does. */
enum { FIRST_RUN = 8 };
enum { NAP_MICROSECONDS = 1000 };

bool compile_is_due(const shale_context *cx, Prepared *prepared, double threshold)
{
    bool is_due = false;
    for (int k = 0; k < prepared->plan.kernels.count; k++) {
        const Code *code = prepared->codes[k];
        double work = prepared->schedule.work[k];
        prepared->wanted[k] = false;
        if (code->function || work == 0)
            continue;
        bool must = kernel_has_custom(&prepared->plan.kernels.at[k]);
        bool may = !cx->options.interprets && !code->is_refused;
        prepared->wanted[k] = must || (may && code->work + work * ALONG >= threshold);
        is_due |= must || (may && code->work + work >= threshold * (code->work ? 1 : FIRST_RUN));
    }
    return is_due && !cx->is_planning;
}

typedef struct {
    shale_context *cx;
    Prepared *prepared;
    Arena arena;
    Blob unit;
    Error *error;
} Job;

static Toolchain toolchain_of(const shale_context *cx)
{
    return (Toolchain){cx->options.cc, cx->options.cflags, &targets[cx->target],
                       cx->options.cache_dir};
}

static Hash cache_key(Job *job, const Kernel *kernel)
{
    Toolchain toolchain = toolchain_of(job->cx);
    Text source = {.arena = &job->arena};
    emit_unit(&kernel, 1, toolchain.target, &source);
    return toolchain_key(&toolchain, source.data);
}

/* Finds a unit with the first wanted kernel in it. If none is cached, makes one with them all. */
static bool find_unit(void *user)
{
    Job *job = user;
    shale_context *cx = job->cx;
    const Plan *plan = &job->prepared->plan;
    Toolchain toolchain = toolchain_of(cx);
    const Kernel **kernels = ARENA_NEW(&job->arena, const Kernel *, plan->kernels.count);
    Hash *keys = ARENA_NEW(&job->arena, Hash, plan->kernels.count);
    int count = 0;
    bool has_custom = false;
    for (int k = 0; k < plan->kernels.count; k++) {
        if (!job->prepared->wanted[k])
            continue;
        kernels[count] = &plan->kernels.at[k];
        keys[count] = cache_key(job, kernels[count]);
        has_custom |= kernel_has_custom(kernels[count]);
        if (toolchain_read_cache(&toolchain, keys[count++], &job->arena, &job->unit))
            return true;
    }
    Text source = {.arena = &job->arena};
    emit_unit(kernels, count, toolchain.target, &source);
    cx->totals.compiler_runs++;
    if (!toolchain_compile(&toolchain, source.data, &job->arena, &job->unit, job->error)) {
        /* With no compiler at all, the interpreter does what it can. */
        if (job->error->code == ERROR_NOT_FOUND)
            job->error->code = has_custom ? ERROR_COMPILER : ERROR_NONE;
        return false;
    }
    if (!cx->plans.cache_is_read_only &&
        !toolchain_write_cache(&toolchain, keys, count, job->unit, &job->arena, job->error)) {
        cx->plans.cache_is_read_only = true;
        job->error->code = cx->options.cache_dir[0] ? job->error->code : ERROR_NONE;
    }
    return true;
}

/* The file stays open: a path that is used again would give dlopen's old library. */
static void *load_unit(shale_context *cx, Blob unit, Error *error)
{
    Plans *plans = &cx->plans;
    char path[32];
    int file = memfd_create("shale-kernels", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_written = file >= 0 && write(file, unit.data, unit.size) == (ssize_t)unit.size;
    void *library = is_written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (library) {
        plans->units[plans->unit_count].library = library;
        plans->units[plans->unit_count++].file = file;
    } else {
        error_set(error, ERROR_COMPILER, "rank %d cannot load compiled kernels: %s", cx->rank,
                  is_written ? dlerror() : strerror(errno));
        if (file >= 0)
            close(file);
    }
    return library;
}

/* Returns how many of the wanted kernels the unit has. */
static int take_kernels(shale_context *cx, Prepared *prepared, void *library)
{
    int taken = 0;
    for (int k = 0; k < prepared->plan.kernels.count; k++) {
        void *function = prepared->wanted[k]
                             ? dlsym(library, emit_symbol(&prepared->plan.kernels.at[k]).text)
                             : NULL;
        if (function) {
            memcpy(&prepared->codes[k]->function, &function, sizeof function);
            prepared->wanted[k] = false;
            cx->totals.kernels_compiled++;
            taken++;
        }
    }
    return taken;
}

/* Ranks that spin while they wait would take the cores from the compiler. */
static void broadcast_sleeping(int *number, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Ibcast(number, 1, MPI_INT, 0, comm, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        usleep(NAP_MICROSECONDS);
}

static bool share_unit(shale_context *cx, Prepared *prepared, Error *error)
{
    Job job = {.cx = cx, .prepared = prepared, .error = error};
    Network *network = &cx->network;
    if (network->rank == 0 && !arena_guard(&job.arena, find_unit, &job, error))
        job.unit.size = 0;
    int size = (int)job.unit.size;
    broadcast_sleeping(&size, network->comm);
    char *bytes = network->rank == 0 ? job.unit.data : malloc((size_t)size + 1);
    if (size > 0 && (!bytes || cx->plans.unit_count == MOST_UNITS))
        error_set(error, ERROR_MEMORY, "rank %d has no room for more compiled kernels", cx->rank);
    void *library = NULL;
    if (network_agree(network, error) && size > 0) {
        MPI_Bcast(bytes, size, MPI_BYTE, 0, network->comm);
        library = load_unit(cx, (Blob){bytes, (size_t)size}, error);
        library = network_agree(network, error) ? library : NULL;
    }
    if (network->rank != 0)
        free(bytes);
    arena_free(&job.arena);
    return library && take_kernels(cx, prepared, library) > 0;
}

bool compile_wanted(shale_context *cx, Prepared *prepared)
{
    double began = profile_now(cx);
    size_t count = (size_t)prepared->plan.kernels.count;
    MPI_Allreduce(MPI_IN_PLACE, prepared->wanted, (int)count, MPI_UNSIGNED_CHAR, MPI_BOR,
                  cx->network.comm);
    Error error = {0};
    while (memchr(prepared->wanted, true, count) && share_unit(cx, prepared, &error)) {
    }
    cx->totals.compiler_failures += memchr(prepared->wanted, true, count) != NULL;
    for (size_t k = 0; k < count; k++)
        prepared->codes[k]->is_refused |= prepared->wanted[k] && error.code != ERROR_IO;
    profile_add(cx, 0, PHASE_COMPILING, began);
    if (error.code)
        record_fail(cx, error.code, "%s", error.message);
    return !error.code;
}
