/* Runs one launch: by BLIS, compiled or interpreted, on one thread or several. */
#include "runtime/context/state.h"

#include "ops/kernel/gemm.h"
#include "ops/cpu/interpret.h"

#include <math.h>

enum {
    THREAD_WORK = 96 << 10, /* simple operations that make it worth waking a thread */
    MOST_BUFFERS = FUSED_SIZE + 64,
    VECTOR_GRAIN = 64 /* threads cut a vector loop on multiples of this */
};

typedef struct {
    shale_context *cx;
    const Prepared *prepared;
    const Step *step;
    const Launch *launch;
    int dim, threads;
    bool takes_turns; /* there is no room for partial results */
} Team;

static char *scratch_of(const shale_context *cx, const Prepared *prepared, int thread)
{
    return cx->plans.scratch + (size_t)thread * (prepared->scratch_size + PRIVATE_BYTES);
}

static int run_kernel(const shale_context *cx, const Prepared *prepared, int kernel,
                      char *const *buffers, const int64_t *arguments, int thread)
{
    KernelFunction *function = prepared->codes[kernel]->function;
    const Kernel *loops = &prepared->plan.kernels.at[kernel];
    if (function && (!cx->options.interprets || kernel_has_custom(loops)))
        return function(buffers, arguments);
    return kernel_interpret(loops, buffers, arguments, scratch_of(cx, prepared, thread));
}

void launch_combine(shale_context *cx, const Prepared *prepared, int kernel, char *const *into,
                    char *const *from, int64_t count)
{
    int width = prepared->plan.kernels.at[kernel].buffer_count / 2;
    char *buffers[2 * MAX_REDUCED];
    int64_t arguments[ARGUMENT_EXTENTS + 1 + 4 * MAX_REDUCED] = {
        [ARGUMENT_ACCUMULATE] = true, [ARGUMENT_EXTENTS] = count};
    memcpy(buffers, from, (size_t)width * sizeof *from);
    memcpy(buffers + width, into, (size_t)width * sizeof *into);
    run_kernel(cx, prepared, kernel, buffers, arguments, 0);
}

static int run_part(const Team *team, char *const *buffers, const int64_t *arguments, int thread)
{
    const Step *step = team->step;
    int64_t calls =
        step->is_product ? gemm_run(&step->stage, &step->product, buffers, arguments) : 0;
    if (!calls)
        return run_kernel(team->cx, team->prepared, step->kernel, buffers, arguments, thread);
#pragma omp atomic
    team->cx->totals.gemm_calls += calls;
    return 0;
}

static void find_buffers(const Team *team, char **buffers)
{
    for (int a = 0; a < stage_access_count(&team->step->stage); a++)
        buffers[a] =
            team->prepared->slots[team->launch->buffers[a].slot] + team->launch->buffers[a].offset;
}

/* Lays the reductions' outputs out in a thread's own memory. Returns the bytes that they take. */
static int64_t find_private(const Team *team, int thread, char **buffers)
{
    const Stage *stage = &team->step->stage;
    int64_t at = 0;
    for (int w = 0; w < stage->writes.count; w++) {
        const Write *write = &stage->writes.at[w];
        if (!write->reducer)
            continue;
        if (buffers)
            buffers[stage->reads.count + w] =
                scratch_of(team->cx, team->prepared, thread) + team->prepared->scratch_size + at;
        at += (team->prepared->schedule.stores[write->value].count / 16 + 1) * 16 *
              type_size(write->reducer->types[write->component]);
    }
    return at;
}

static int run_share(const Team *team, int thread)
{
    const Stage *stage = &team->step->stage;
    const Kernel *kernel = &team->prepared->plan.kernels.at[team->step->kernel];
    int ndim = stage->domain.ndim, dim = team->dim;
    char *buffers[MOST_BUFFERS];
    int64_t arguments[ARGUMENT_EXTENTS + MAX_DIMS + MOST_BUFFERS * (MAX_DIMS + 1)];
    find_buffers(team, buffers);
    memcpy(arguments, team->launch->arguments, (size_t)kernel->argument_count * sizeof *arguments);

    int64_t extent = arguments[ARGUMENT_EXTENTS + dim],
            grain = dim == kernel->vector_dim ? VECTOR_GRAIN : 1;
    int64_t start = even_cut(extent / grain, team->threads, thread) * grain;
    int64_t stop = thread + 1 == team->threads
                       ? extent
                       : even_cut(extent / grain, team->threads, thread + 1) * grain;
    if (team->launch->repeat.count)
        start = thread * team->launch->repeat.spacing;
    else
        arguments[ARGUMENT_EXTENTS + dim] = stop - start;
    arguments_shift(kernel, ndim, arguments, dim, start);
    bool follows = thread > 0 && stage->reduced >> dim & 1;
    arguments[ARGUMENT_ACCUMULATE] |= follows;
    if (follows && !team->takes_turns) {
        find_private(team, thread, buffers);
        for (int w = 0; w < stage->writes.count; w++) {
            const Write *write = &stage->writes.at[w];
            if (write->reducer)
                strided_copy(&(Shape){1, {team->prepared->schedule.stores[write->value].count}},
                             type_size(write->reducer->types[write->component]),
                             buffers[stage->reads.count + w], (int64_t[]){1},
                             &write->reducer->identities[write->component], (int64_t[]){0});
        }
    }
    return run_part(team, buffers, arguments, thread);
}

static void combine_shares(const Team *team)
{
    const Stage *stage = &team->step->stage;
    char *shared[MOST_BUFFERS], *own[MOST_BUFFERS];
    find_buffers(team, shared);
    for (int thread = 1; thread < team->threads; thread++) {
        find_private(team, thread, own);
        for (int w = 0; w < stage->writes.count; w++)
            if (team->step->combiners[w] != NONE)
                launch_combine(team->cx, team->prepared, team->step->combiners[w],
                               shared + stage->reads.count + w, own + stage->reads.count + w,
                               team->prepared->schedule.stores[stage->writes.at[w].value].count);
    }
}

static bool has_room_for_partials(const Team *team)
{
    const Write *write = &team->step->stage.writes.at[0];
    return write->base == NONE && !team->prepared->plan.holdings.at[write->value].is_settled &&
           find_private(team, 0, NULL) <= PRIVATE_BYTES;
}

/* The outermost dimension that shares out evenly. A reduced one needs room for partial results,
 * and is taken only if no other will do or the results are tiny. */
static void choose_split(Team *team)
{
    const Stage *stage = &team->step->stage;
    const int64_t *extents = team->launch->arguments + ARGUMENT_EXTENTS;
    int vector_dim = team->prepared->plan.kernels.at[team->step->kernel].vector_dim;
    double work = team->step->is_product ? 0.25 : stage_weight(stage);
    for (int d = 0; d < stage->domain.ndim; d++)
        work *= (double)extents[d];
    int64_t threads = (int64_t)fmin(team->cx->settings.threads, work / THREAD_WORK), best = 1;
    bool may_reduce = has_room_for_partials(team);
    for (int d = 0; d < stage->domain.ndim && threads > 1; d++) {
        int64_t shares = extents[d] / (d == vector_dim ? VECTOR_GRAIN : 1);
        if (stage->reduced >> d & 1 && !may_reduce)
            continue;
        if (shares > best && (team->step->is_product ? shares > 4 * best || best == 1
                                                     : best < 4 * threads && best % threads)) {
            best = shares;
            team->dim = d;
        }
    }
    team->threads = (int)min64(best, max64(threads, 1));
}

int launch_run(shale_context *cx, const Prepared *prepared, const Step *step, const Launch *launch)
{
    Team team = {cx, prepared, step, launch, NONE, 1, false};
    if (launch->repeat.count) {
        team.dim = launch->repeat.dim;
        team.threads = launch->repeat.count;
        team.takes_turns = step->stage.reduced >> team.dim & 1 && !has_room_for_partials(&team);
    } else if (cx->settings.threads > 1) {
        choose_split(&team);
    }
    if (team.threads == 1) {
        char *buffers[MOST_BUFFERS];
        find_buffers(&team, buffers);
        return run_part(&team, buffers, launch->arguments, 0);
    }
    int failed = 0;
#pragma omp parallel for num_threads(team.threads) reduction(max : failed) if (!team.takes_turns)
    for (int thread = 0; thread < team.threads; thread++)
        failed = (int)max64(failed, run_share(&team, thread));
    if (step->stage.reduced >> team.dim & 1 && !team.takes_turns)
        combine_shares(&team);
    return failed;
}
