#include "runtime/context/state.h"

#include "ops/cpu/interpret.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_PLANS = 128, MOST_PLAN_BYTES = 48 << 20, MOST_CODES = 4096 };

void prepared_free(Prepared *prepared)
{
    if (prepared)
        arena_free(&prepared->arena);
    free(prepared);
}

void plans_forget(Plans *plans)
{
    for (Prepared *next; plans->recent; plans->recent = next) {
        next = plans->recent->next;
        prepared_free(plans->recent);
    }
}

void plans_close(Plans *plans)
{
    plans_forget(plans);
    for (int b = 0; b < CODE_BUCKETS; b++)
        for (Code *code = plans->codes[b], *next; code; code = next) {
            next = code->next;
            free(code);
        }
    for (int u = 0; u < plans->unit_count; u++) {
        dlclose(plans->units[u].library);
        close(plans->units[u].file);
    }
    free(plans->scratch);
    *plans = (Plans){.cache_is_read_only = plans->cache_is_read_only};
}

static Code *find_code(shale_context *cx, const Kernel *kernel)
{
    Hash key = kernel_hash(kernel);
    Code **bucket = &cx->plans.codes[key.low % CODE_BUCKETS], *code = *bucket;
    while (code && !hash_equal(code->key, key))
        code = code->next;
    if (!code && (code = context_malloc(cx, sizeof *code))) {
        *code = (Code){.next = *bucket, .key = key};
        *bucket = code;
        cx->plans.code_count++;
    }
    return code;
}

/* The most that a run's buffers would take on any rank. The last has the largest even shares. */
static int64_t estimate_bytes(const shale_context *cx, const Plan *plan)
{
    Schedule schedule;
    schedule_estimate(&schedule, plan, cx->size - 1);
    return schedule_bytes(&schedule);
}

static int64_t predict_peak(shale_context *cx, const Plan *plan, int64_t buffer_bytes)
{
    int64_t workspace = calls_workspace(cx, plan, &cx->selection.graph);
    return saturating_add(saturating_add(cx->pool.live_bytes, buffer_bytes), workspace);
}

static bool equip(shale_context *cx, Prepared *prepared)
{
    const Plan *plan = &prepared->plan;
    const Schedule *schedule = &prepared->schedule;
    Arena *arena = &prepared->arena;
    prepared->codes = ARENA_NEW(arena, Code *, plan->kernels.count);
    prepared->wanted = ARENA_NEW(arena, unsigned char, plan->kernels.count);
    prepared->slots = ARENA_NEW(arena, char *, schedule->slots.count);
    prepared->storages = ARENA_NEW(arena, Storage *, schedule->slots.count);
    prepared->failures = ARENA_NEW(arena, Error *, plan->steps.count);
    prepared->spoiled = ARENA_NEW(arena, const Error *, plan->program.values.count);
    for (int k = 0; k < plan->kernels.count; k++) {
        size_t size = kernel_scratch_size(&plan->kernels.at[k]);
        prepared->scratch_size =
            size > prepared->scratch_size ? (size + 63) / 64 * 64 : prepared->scratch_size;
        if (!(prepared->codes[k] = find_code(cx, &plan->kernels.at[k])))
            return false;
    }
    for (int s = 0; s < plan->steps.count; s++)
        if (stage_can_fail(&plan->steps.at[s].stage)) {
            prepared->failures[s] = ARENA_NEW(arena, Error, 1);
            prepared->can_fail = true;
        }
    int64_t requests = 0;
    for (int a = 0; a < schedule->actions.count; a++)
        if (schedule->actions.at[a].kind == ACTION_START)
            requests = max64(
                requests, exchange_request_count(&cx->network, schedule->actions.at[a].exchange));
    prepared->flight.requests = ARENA_NEW(arena, MPI_Request, requests);
    return true;
}

typedef struct {
    shale_context *cx;
    Prepared *prepared;
    Arena scratch;
} Building;

static bool build(void *user)
{
    Building *building = user;
    shale_context *cx = building->cx;
    Prepared *prepared = building->prepared;
    Plan *plan = &prepared->plan;
    const Graph *graph = &cx->selection.graph;
    prepared->arena.escape = building->scratch.escape;
    if (!plan_build(plan, graph, cx->selection.given, &cx->settings, &prepared->arena,
                    &building->scratch, &cx->held))
        return false;
    /* What cannot fit is refused by its estimate, before anything is spent on binding it. */
    schedule_estimate(&prepared->schedule, plan, cx->network.rank);
    bool fits = schedule_bytes(&prepared->schedule) / 4 < cx->settings.memory_limit;
    if (!cx->is_planning && fits &&
        !schedule_bind(&prepared->schedule, plan, cx->network.rank, &cx->held))
        return false;
    if (cx->is_planning || (cx->options.explain && cx->rank == 0)) {
        Text text = {.arena = &building->scratch};
        int64_t peak = predict_peak(
            cx, plan, max64(estimate_bytes(cx, plan), schedule_bytes(&prepared->schedule)));
        plan_print(plan, graph, peak, &text);
        if (cx->is_planning) {
            Text json = {.arena = &building->scratch};
            plan_print_json(plan, graph, peak, &json);
            profile_keep_plan(cx, text.data, json.data);
        } else {
            fputs(text.data, stderr);
        }
    }
    return equip(cx, prepared);
}

static void evict(Plans *plans)
{
    size_t bytes = 0;
    int count = 0;
    for (Prepared **link = &plans->recent; *link;) {
        Prepared *prepared = *link;
        bytes += prepared->arena.total;
        if (count++ > 0 && (count > MOST_PLANS || bytes > MOST_PLAN_BYTES)) {
            *link = prepared->next;
            prepared_free(prepared);
        } else {
            link = &prepared->next;
        }
    }
}

Prepared *plans_build(shale_context *cx)
{
    Prepared *prepared = context_malloc(cx, sizeof *prepared);
    if (!prepared)
        return NULL;
    *prepared = (Prepared){.key = cx->selection.key, .graph = &cx->selection.graph};
    Building building = {.cx = cx, .prepared = prepared};
    bool built = arena_guard(&building.scratch, build, &building, &cx->held);
    arena_free(&building.scratch);
    cx->totals.plans_built += built;
    if (!built)
        prepared_free(prepared);
    return built ? prepared : NULL;
}

bool plans_reserve_scratch(shale_context *cx, const Prepared *prepared)
{
    Plans *plans = &cx->plans;
    size_t threads = (size_t)cx->settings.threads;
    size_t size = threads * (prepared->scratch_size + (threads > 1 ? PRIVATE_BYTES : 0));
    char *scratch = size > plans->scratch_size ? aligned_alloc(64, size) : NULL;
    if (scratch) {
        free(plans->scratch);
        plans->scratch = scratch;
        plans->scratch_size = size;
    }
    if (size > plans->scratch_size)
        context_out_of_memory(cx);
    return size <= plans->scratch_size;
}

Prepared *plans_find(shale_context *cx)
{
    Plans *plans = &cx->plans;
    if (!cx->functions && (plans->code_count > MOST_CODES || plans->unit_count > MOST_UNITS / 2))
        plans_close(plans);
    Prepared **link = &plans->recent;
    while (*link && !hash_equal((*link)->key, cx->selection.key))
        link = &(*link)->next;
    Prepared *prepared = *link;
    bool is_new = !prepared;
    if (!is_new)
        *link = prepared->next;
    else if (!(prepared = plans_build(cx)))
        return NULL;
    prepared->next = plans->recent;
    plans->recent = prepared;
    if (is_new)
        evict(plans);
    return prepared;
}

void plans_explain(shale_context *cx, Text *text)
{
    Plan plan;
    Schedule own;
    if (!plan_build(&plan, &cx->selection.graph, cx->selection.given, &cx->settings, text->arena,
                    text->arena, &cx->error))
        return;
    int64_t bytes = estimate_bytes(cx, &plan);
    if (!cx->is_planning && bytes < cx->settings.memory_limit &&
        schedule_bind(&own, &plan, cx->network.rank, &cx->held))
        bytes = max64(bytes, schedule_bytes(&own));
    plan_print(&plan, &cx->selection.graph, predict_peak(cx, &plan, bytes), text);
}
