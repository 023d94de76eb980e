/* Runs a schedule. */
#include "runtime/context/state.h"

#include "collectives/reduce.h"

/* A copy of fewer bytes than this is not shared among threads. */
enum { LARGE_COPY = 256 << 10, MOST_PARTIALS = 64 };

static char *address(const Prepared *prepared, Place place)
{
    return prepared->slots[place.slot] + place.offset;
}

static char *block_data(const Prepared *prepared, int value)
{
    return prepared->slots[prepared->schedule.stores[value].slot];
}

static void run_copy(const shale_context *cx, const Prepared *prepared, const Copy *copy)
{
    char *to = address(prepared, copy->to);
    const char *from = copy->constant ? copy->constant : address(prepared, copy->from);
    int threads = cx->settings.threads;
    if (threads == 1 || shape_count(&copy->shape) * copy->size < LARGE_COPY) {
        strided_copy(&copy->shape, copy->size, to, copy->to_strides, from, copy->from_strides);
        return;
    }
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; t++) {
        Shape part = copy->shape;
        int64_t start = even_cut(part.extent[0], threads, t);
        part.extent[0] = even_cut(part.extent[0], threads, t + 1) - start;
        strided_copy(&part, copy->size, to + start * copy->to_strides[0] * copy->size,
                     copy->to_strides, from + start * copy->from_strides[0] * copy->size,
                     copy->from_strides);
    }
}

typedef struct {
    shale_context *cx;
    const Prepared *prepared;
    int kernel;
} Combiner;

static void combine(void *user, char *const *into, char *const *from, int64_t count)
{
    const Combiner *combiner = user;
    launch_combine(combiner->cx, combiner->prepared, combiner->kernel, into, from, count);
}

static void run_reduce(shale_context *cx, const Prepared *prepared, const Step *step)
{
    const Plan *plan = &prepared->plan;
    const Write *writes = step->stage.writes.at;
    const Read *reads = step->stage.reads.at;
    bool scatters = writes[0].base == NONE;
    Partial partials[MOST_PARTIALS];
    Combiner combiners[MOST_PARTIALS];
    char *results[MAX_REDUCED];
    int count = 0;
    for (int w = 0; w < step->stage.writes.count; w += writes[w].reducer->width, count++) {
        combiners[count] = (Combiner){cx, prepared, step->combiners[w]};
        partials[count] = (Partial){.width = writes[w].reducer->width,
                                    .count = prepared->schedule.stores[reads[w].value].count,
                                    .combine = combine,
                                    .user = &combiners[count]};
        for (int i = 0; i < partials[count].width; i++) {
            partials[count].sizes[i] = type_size(writes[w].reducer->types[i]);
            results[i] = block_data(prepared, writes[w + i].value);
            partials[count].data[i] =
                scatters ? block_data(prepared, reads[w + i].value) : results[i];
        }
    }
    Group group = network_group(&cx->network, step->factors);
    if (scatters)
        group_reduce_scatter(&group, partials, &prepared->schedule.stores[reads[0].value].box,
                             plan_layout(plan, writes[0].value),
                             &plan_value(plan, writes[0].value)->shape, results,
                             prepared->slots[0]);
    else
        group_all_reduce(&group, partials, count, prepared->slots[0]);
}

static void run_gather(shale_context *cx, const Prepared *prepared, const Step *step)
{
    const Plan *plan = &prepared->plan;
    int from = step->stage.reads.at[0].value, to = step->stage.writes.at[0].value;
    int size = type_size(plan_value(plan, to)->type);
    Group group = network_group(&cx->network, step->factors);
    int64_t *sizes = (int64_t *)prepared->slots[0];
    for (int m = 0; m < group.size; m++) {
        Box box =
            plan_held(plan, from, mesh_group_member(&cx->mesh, step->factors, cx->network.rank, m));
        sizes[m] = box_count(&box) * size;
    }
    const Store *stores = prepared->schedule.stores;
    box_copy(&stores[from].box, size, block_data(prepared, to), &stores[to].box,
             block_data(prepared, from), &stores[from].box);
    group_all_gather(&group, block_data(prepared, to), sizes);
}

static void note_failure(const Prepared *prepared, int step, int statement)
{
    const Kernel *kernel = &prepared->plan.kernels.at[prepared->plan.steps.at[step].kernel];
    const Statement *failed = &kernel->statements.at[statement];
    if (failed->verb == DO_CHECK)
        error_set(prepared->failures[step], failed->immediate.check->code, "%s",
                  failed->immediate.check->message);
    else
        error_set(prepared->failures[step], ERROR_INDEX, "an index is out of bounds");
}

static Phase run_action(shale_context *cx, Prepared *prepared, const Action *action)
{
    const Step *step = &prepared->plan.steps.at[action->step];
    int failed;
    switch (action->kind) {
    case ACTION_LAUNCH:
        if ((failed = launch_run(cx, prepared, step, &action->launch)))
            note_failure(prepared, action->step, failed - 1);
        return PHASE_COMPUTE;
    case ACTION_COPY:
        run_copy(cx, prepared, action->copy);
        return action->copy->to.slot < STAGING_SLOTS ? PHASE_COMMUNICATION : PHASE_COMPUTE;
    case ACTION_START:
        exchange_start(&cx->network, action->exchange, prepared->slots, &prepared->flight);
        return PHASE_COMMUNICATION;
    case ACTION_POLL:
        exchange_poll(&prepared->flight);
        return PHASE_COMMUNICATION;
    case ACTION_WAIT:
        exchange_wait(&prepared->flight);
        return PHASE_WAITING;
    default:
        if (step->kind != STEP_CALL) {
            (step->kind == STEP_REDUCE ? run_reduce : run_gather)(cx, prepared, step);
            return PHASE_COMMUNICATION;
        }
        call_run(cx, prepared, action->step);
        return step->stage.signature->routine->narrow ? PHASE_IO : PHASE_COMPUTE;
    }
}

void execute(shale_context *cx, Prepared *prepared)
{
    for (int s = 0; prepared->can_fail && s < prepared->plan.steps.count; s++)
        if (prepared->failures[s])
            prepared->failures[s]->code = ERROR_NONE;
    for (int k = 0; k < prepared->plan.kernels.count; k++)
        prepared->codes[k]->work += prepared->schedule.work[k];
    const Action *actions = prepared->schedule.actions.at;
    for (int a = 0; a < prepared->schedule.actions.count; a++) {
        double began = profile_now(cx);
        profile_add(cx, actions[a].step, run_action(cx, prepared, &actions[a]), began);
    }
}
