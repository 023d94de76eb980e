/* The planner's passes, in order. */
#include "sharding/passes/passes.h"

/* `strict` lets smaller gathers than this pass. */
enum { LARGE_GATHER = 1 << 20 };

static int add_kernel(Plan *plan, Kernel kernel, Hash *hashes)
{
    int k = 0;
    hashes[plan->kernels.count] = kernel_hash(&kernel);
    while (!hash_equal(hashes[k], hashes[plan->kernels.count]))
        k++;
    if (k == plan->kernels.count)
        *LIST_PUSH(plan->arena, plan->kernels) = kernel_copy(&kernel, plan->arena);
    return k;
}

static bool lower(Plan *plan, Error *error)
{
    int most = 1;
    for (int s = 0; s < plan->steps.count; s++)
        most += 1 + plan->steps.at[s].stage.writes.count;
    Hash *hashes = ARENA_NEW(plan->scratch, Hash, most);
    for (int s = 0; s < plan->steps.count; s++) {
        Step *step = &plan->steps.at[s];
        if (step->kind == STEP_LOOPS)
            step->kernel =
                add_kernel(plan, kernel_lower(&plan->program, &step->stage, plan->scratch), hashes);
        step->combiners = ARENA_NEW(plan->arena, int, step->stage.writes.count);
        for (int w = 0; w < step->stage.writes.count; w++) {
            const Write *write = &step->stage.writes.at[w];
            bool combines = step->kind == STEP_REDUCE || plan->settings->threads > 1;
            step->combiners[w] =
                combines && write->reducer && write->component == 0
                    ? add_kernel(plan, kernel_combiner(write->reducer, plan->scratch), hashes)
                    : NONE;
        }
    }
    for (int k = 0; k < plan->kernels.count; k++)
        if (!kernel_verify(&plan->kernels.at[k], plan->scratch, error))
            return false;
    return true;
}

static bool check_strict(const Plan *plan, const Graph *graph, Error *error)
{
    for (int s = 0; plan->settings->strict && s < plan->steps.count; s++) {
        const Step *step = &plan->steps.at[s];
        for (int t = 0; t < step->traffic.count; t++) {
            const Traffic *traffic = &step->traffic.at[t];
            int64_t whole = value_bytes(plan_value(plan, traffic->value));
            if (traffic->pattern != ALL_GATHER || traffic->bytes < whole / 3 ||
                whole < LARGE_GATHER ||
                (plan_value(plan, step->stage.writes.at[0].value)->placement &&
                 !step->stage.reduced))
                continue;
            Text text = {.arena = plan->scratch};
            location_print(graph->nodes[step->stage.node]->location, &text);
            text_add(&text, ": the option strict forbids this all-gather of ");
            plan_print_value(plan, traffic->value, &text);
            return error_set(error, ERROR_STRICT,
                             "%s, %s for each rank; shard it as \"-\" to ask for it", text.data,
                             bytes_text((double)traffic->bytes).text);
        }
    }
    return true;
}

bool plan_start(Plan *plan, const Graph *graph, const Given *given, Error *error)
{
    plan->program.arena = plan->arena;
    if (!graph_verify(graph, error) || !program_fuse(&plan->program, graph, plan->scratch, error))
        return false;
    for (int v = 0; v < plan->program.values.count; v++) {
        const Value *value = plan_value(plan, v);
        const Given *input = value->is_input ? &given[value->node] : &(Given){0};
        *LIST_PUSH(plan->arena, plan->holdings) = (Holding){.layout = input->layout,
                                                            .is_donated = input->is_donated,
                                                            .home = NONE,
                                                            .overwrites = NONE};
        plan->holdings.at[v].is_gathered = input->was_gathered;
        plan->holdings.at[v].twin = input->twin;
        plan->holdings.at[v].keeps_twin = input->may_have_twin && !input->twin;
        if (input->berth) {
            plan->holdings.at[v].berth = arena_copy(plan->arena, input->berth, sizeof(Berth));
            plan->program.values.at[v].is_strided = input->berth->is_strided;
        }
    }
    for (int v = 0; v < plan->program.values.count; v++) {
        const Node *home =
            plan_value(plan, v)->is_output ? given[plan_value(plan, v)->node].home : NULL;
        for (int input = 0; home && input < plan->program.values.count; input++)
            if (plan_value(plan, input)->node == home->number) {
                plan->holdings.at[v].home = input;
                plan->holdings.at[input].is_donated = plan->holdings.at[input].is_settled = true;
            }
    }
    return true;
}

bool plan_build(Plan *plan, const Graph *graph, const Given *given, const Settings *settings,
                Arena *arena, Arena *scratch, Error *error)
{
    *plan = (Plan){.settings = settings, .arena = arena, .scratch = scratch};
    if (!plan_start(plan, graph, given, error))
        return false;
    Chooser chooser = chooser_start(plan);
    plan_partition(plan, &chooser, chooser_search(&chooser));
    plan_fold_products(plan);
    plan_merge(plan);
    plan_find_lifetimes(plan);
    plan_settle_homes(plan);
    plan_find_traffic(plan);
    plan_find_bands(plan);
    plan_reuse_buffers(plan);
    return plan_verify(plan, error) && check_strict(plan, graph, error) && lower(plan, error);
}
