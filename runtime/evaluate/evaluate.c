/* Evaluation: prepare, agree, run. All that can fail on one rank happens before the agreement. */
#include "runtime/context/state.h"

#include <stdlib.h>

/* Calls between evaluations. Longer windows fuse more steps of a loop, and take longer to plan. */
enum { WINDOW = 384 };

static Vertex *vertex_at(const shale_context *cx, const Plan *plan, int value)
{
    return vertex_of(cx->selection.graph.nodes[plan_value(plan, value)->node]);
}

/* Gives back what slots before `end` took. After a run, outputs have been taken out of them. */
static void release_buffers(shale_context *cx, Prepared *prepared, int end)
{
    for (int s = 0; s < end; s++) {
        const Slot *slot = &prepared->schedule.slots.at[s];
        if (slot->input == NONE && (slot->output == NONE || prepared->storages[s]))
            pool_release(cx, prepared->slots[s], slot->size);
        free(prepared->storages[s]);
        prepared->storages[s] = NULL;
    }
}

static int64_t bytes_needed(shale_context *cx, const Prepared *prepared)
{
    return saturating_add(schedule_bytes(&prepared->schedule),
                          calls_workspace(cx, &prepared->plan, prepared->graph));
}

static void describe_shortage(shale_context *cx, Text *text, const void *user)
{
    const Prepared *prepared = user;
    const Plan *plan = &prepared->plan;
    int largest = 0;
    int64_t most = -1;
    for (int v = 0; v < plan->program.values.count; v++) {
        int64_t bytes = saturating_multiply(prepared->schedule.stores[v].count,
                                            type_size(plan_value(plan, v)->type));
        if (plan->holdings.at[v].producer != NONE && bytes > most) {
            largest = v;
            most = bytes;
        }
    }
    const Step *step = &plan->steps.at[plan->holdings.at[largest].producer];
    location_print(cx->selection.graph.nodes[step->stage.node]->location, text);
    text_add(text, ": out of memory for ");
    plan_print_value(plan, largest, text);
    error_set(
        &cx->held, ERROR_MEMORY,
        "%s, %s on rank %d: the plan needs %s beside the %s in use, and the memory limit is %s",
        text->data, bytes_text((double)most).text, cx->rank,
        bytes_text((double)bytes_needed(cx, prepared)).text,
        bytes_text((double)cx->pool.live_bytes).text,
        bytes_text((double)cx->settings.memory_limit).text);
}

static bool acquire_buffers(shale_context *cx, Prepared *prepared)
{
    const Schedule *schedule = &prepared->schedule;
    bool fits = bytes_needed(cx, prepared) <= cx->settings.memory_limit - cx->pool.live_bytes &&
                (cx->is_planning || schedule_bytes(schedule) / 4 < cx->settings.memory_limit);
    int s = 0;
    for (; fits && s < schedule->slots.count; s++) {
        const Slot *slot = &schedule->slots.at[s];
        Vertex *input = slot->input == NONE ? NULL : vertex_at(cx, &prepared->plan, slot->input);
        void *data = !input                                            ? NULL
                     : prepared->plan.holdings.at[slot->input].is_twin ? input->twin->data
                                                                       : vertex_data(input);
        if (slot->output != NONE && !(prepared->storages[s] = context_malloc(cx, sizeof(Storage))))
            break;
        if (slot->input == NONE && (slot->size || slot->output != NONE) &&
            !pool_acquire(cx, slot->size, &data)) {
            free(prepared->storages[s]);
            prepared->storages[s] = NULL;
            break;
        }
        prepared->slots[s] = data;
    }
    if (s == schedule->slots.count)
        return true;
    release_buffers(cx, prepared, s);
    context_write(cx, describe_shortage, prepared);
    return false;
}

/* NULL if there is nothing to run, or an error is held. */
static Prepared *prepare(shale_context *cx, int count, Vertex *const *asked, SelectionMode mode)
{
    bool is_stored = count > 0 && !(mode == SELECT_FLUSH && cx->homes);
    for (int i = 0; i < count; i++)
        is_stored &= !vertex_is_pending(asked[i]);
    cx->selection.graph.count = 0;
    if (is_stored || !record_active(cx))
        return NULL;
    cx->recording.since_evaluation = 0;
    cells_tidy(cx);
    Prepared *prepared =
        selection_make(cx, count, asked, mode) && cx->selection.graph.count ? plans_find(cx) : NULL;
    return prepared && plans_reserve_scratch(cx, prepared) && profile_begin_plan(cx, prepared) &&
                   acquire_buffers(cx, prepared)
               ? prepared
               : NULL;
}

/* Gives each value the first failure that it depends on, and returns the first of all. */
static const Error *spread_failures(shale_context *cx, const Prepared *prepared,
                                    const Error **spoiled)
{
    const Plan *plan = &prepared->plan;
    const Error *first = NULL;
    for (int s = 0; s < plan->steps.count; s++) {
        const Stage *stage = &plan->steps.at[s].stage;
        const Error *error = NULL;
        for (int r = 0; r < stage->reads.count && !error; r++)
            error = stage->reads.at[r].value == NONE ? NULL : spoiled[stage->reads.at[r].value];
        for (int w = 0; w < stage->writes.count && !error; w++)
            error = stage->writes.at[w].base == NONE ? NULL : spoiled[stage->writes.at[w].base];
        Error *own = prepared->failures[s];
        if (own && !network_agree(&cx->network, own) && !error) {
            Location location = prepared->graph->nodes[stage->node]->location;
            Error plain = *own;
            own->code = location.file ? ERROR_NONE : own->code;
            error_set(own, plain.code, "%s (recorded at %s:%d)", plain.message,
                      location.file ? location.file : "", location.line);
            error = own;
        }
        first = first ? first : error;
        for (int w = 0; w < stage->writes.count; w++)
            spoiled[stage->writes.at[w].value] = error;
    }
    return first;
}

const Error *prepared_run(shale_context *cx, Prepared *prepared)
{
    if (!cx->is_planning)
        execute(cx, prepared);
    if (cx->is_planning || !prepared->can_fail)
        return NULL;
    int failed = 0;
    for (int s = 0; s < prepared->plan.steps.count; s++)
        failed |= prepared->failures[s] && prepared->failures[s]->code;
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, cx->network.comm);
    return failed ? spread_failures(cx, prepared, prepared->spoiled) : NULL;
}

/* Hands the outputs' buffers to their vertices, which frees the graph behind them. */
static void commit(shale_context *cx, Prepared *prepared, bool some_failed)
{
    const Plan *plan = &prepared->plan;
    const Schedule *schedule = &prepared->schedule;
    const Graph *graph = &cx->selection.graph;
    for (int n = 0; n < graph->count; n++)
        vertex_retain(vertex_of(graph->nodes[n]))->uses++;
    for (int s = 0; s < schedule->slots.count; s++) {
        const Slot *slot = &schedule->slots.at[s];
        if (slot->input != NONE && plan->holdings.at[slot->input].is_gathered)
            vertex_at(cx, plan, slot->input)->was_gathered = true;
        if (slot->output == NONE)
            continue;
        Vertex *vertex = vertex_at(cx, plan, slot->output);
        if (some_failed && prepared->spoiled[slot->output]) {
            vertex_spoil(cx, vertex, prepared->spoiled[slot->output]);
            continue;
        }
        Storage *storage = prepared->storages[s];
        *storage = (Storage){.data = prepared->slots[s], .size = slot->size};
        if (slot->input != NONE) {
            Storage *donor = vertex_at(cx, plan, slot->input)->storage;
            *storage = *donor;
            vertex_drop_twin(cx, vertex_at(cx, plan, slot->input));
            donor->data = NULL;
            donor->size = 0;
        }
        storage->layout = *plan_layout(plan, slot->output);
        prepared->storages[s] = NULL;
        if (plan->holdings.at[slot->output].is_twin)
            vertex->twin = storage;
        else
            vertex_store(cx, vertex, storage);
    }
    release_buffers(cx, prepared, schedule->slots.count);
    for (int n = graph->count; n--;)
        vertex_release(cx, vertex_of(graph->nodes[n]));
}

static void run(shale_context *cx, Prepared *prepared, bool raises)
{
    const Error *failure = prepared_run(cx, prepared);
    commit(cx, prepared, failure);
    if (failure)
        recording_spoil(cx, NULL);
    if (failure && raises)
        cx->error = *failure;
    cx->totals.evaluations++;
}

bool evaluate(shale_context *cx, int count, Vertex *const *asked, SelectionMode mode)
{
    if (cx && cx->recording.traced_from)
        record_fail(cx, ERROR_VALUE,
                    "a function that is being compiled cannot ask for a value or evaluate");
    if (!shale_ok(cx) || cx->recording.traced_from)
        return false;
    Verdict verdict;
    do {
        Prepared *prepared = prepare(cx, count, asked, mode);
        uint64_t purpose = (uint64_t)count;
        for (int i = 0; i < count; i++)
            purpose = purpose * 1000003 + asked[i]->serial;
        double began = profile_now(cx);
        verdict =
            agree(cx, purpose,
                  prepared && compile_is_due(cx, prepared, (double)cx->options.compile_threshold));
        if (prepared && verdict <= VERDICT_COMPILE)
            profile_add(cx, 0, PHASE_WAITING, began);
        if (prepared && verdict == VERDICT_COMPILE && !compile_wanted(cx, prepared))
            verdict = VERDICT_FAILED;
        if (prepared && verdict <= VERDICT_COMPILE)
            run(cx, prepared, count == 0);
        else if (prepared)
            release_buffers(cx, prepared, prepared->schedule.slots.count);
    } while (verdict == VERDICT_PREPARE_AGAIN);

    /* What could not be stored must not fail every later evaluation too. */
    for (Vertex *vertex = cx->recording.first; verdict == VERDICT_FAILED && vertex;
         vertex = vertex->next)
        vertex->is_shunned = true;
    homes_collect(cx, false);
    cx->recording.is_dirty &= mode != SELECT_FLUSH || verdict == VERDICT_FAILED;
    for (int i = 0; i < count; i++)
        if (asked[i]->spoiled)
            record_fail(cx, asked[i]->spoiled->code, "%s", asked[i]->spoiled->message);
    return shale_ok(cx);
}

bool evaluate_if_dirty(shale_context *cx)
{
    return shale_ok(cx) &&
           ((!cx->recording.is_dirty && record_active(cx)) || evaluate(cx, 0, NULL, SELECT_FLUSH));
}

void evaluate_if_due(shale_context *cx, bool at_assignment)
{
    if (cx && cx->recording.since_evaluation >= (at_assignment ? WINDOW : 2 * WINDOW) &&
        cx->handles.inner_depth == 0 && record_active(cx))
        evaluate(cx, 0, NULL, SELECT_WORTHWHILE);
}

/* Fills in the arrays' values, retained. Returns how many it has. */
static int gather_values(shale_context *cx, int count, const shale_array *arrays, Vertex **values)
{
    int found = 0;
    for (int i = 0; values && i < count; i++) {
        if (arrays[i].context != cx)
            record_fail(cx, ERROR_HANDLE, "an array is missing, or belongs to another context");
        const Array *array = record_active(cx) ? array_get(arrays[i]) : NULL;
        Vertex *value = array ? cell_value(cx, array->cell) : NULL;
        /* Asking for a slice of a file must not read the file. */
        Operand part = {value ? &value->node : NULL, array ? array->view.map : (Map){0}};
        if (value && operand_narrow(cx, &part, &array->view.shape))
            values[found++] = vertex_of(part.node);
        else if (value)
            values[found++] = vertex_retain(value);
    }
    return found;
}

static void explain_selection(shale_context *cx, Text *text, const void *user)
{
    (void)user;
    if (cx->selection.graph.count)
        plans_explain(cx, text);
    else
        text_add(text, "nothing to compute\n");
}

static const char *evaluate_or_explain(shale_context *cx, int count, const shale_array *arrays,
                                       bool explains)
{
    const char *text = "";
    Vertex **values = record_active(cx) && count > 0
                          ? context_malloc(cx, (size_t)count * sizeof(Vertex *))
                          : NULL;
    int found = gather_values(cx, count, arrays, values);
    if (!explains) {
        evaluate(cx, found, values, SELECT_FLUSH);
    } else if (record_active(cx)) {
        cells_tidy(cx);
        text = selection_make(cx, found, values, SELECT_FLUSH)
                   ? context_write(cx, explain_selection, NULL)
                   : text;
    }
    while (found)
        vertex_release(cx, values[--found]);
    free(values);
    return text;
}

shale_status shale_eval(shale_context *cx, int count, const shale_array *arrays)
{
    evaluate_or_explain(cx, count, arrays, false);
    return shale_error(cx);
}

const char *shale_explain(shale_context *cx, int count, const shale_array *arrays)
{
    return evaluate_or_explain(cx, count, arrays, true);
}
