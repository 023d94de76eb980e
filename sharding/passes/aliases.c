/* Makes outputs end in the buffers that they are assigned to: a caller's, or a compiled function's
 * arguments. An output gets there by a chain of steps in place if there is one, else by being
 * written after the old contents' last use, else by a last copy. */
#include "sharding/passes/passes.h"

#include "sharding/plan/lifetimes.h"

/* Only kernels and products take the strides of a caller's buffer. */
static bool takes_strides(const Plan *plan, int value)
{
    for (int s = plan->allocations.at[value].producer; s <= plan->allocations.at[value].last_use;
         s++) {
        const Step *step = &plan->steps.at[s];
        if (step->kind != STEP_LOOPS && step_uses(step, value))
            return false;
        for (int r = 0; r < step->stage.reads.count; r++)
            if (step->stage.reads.at[r].is_table && step->stage.reads.at[r].value == value)
                return false;
    }
    return true;
}

static bool chain_to(Plan *plan, int value, int input, bool *tried)
{
    Allocation *allocation = &plan->allocations.at[value];
    const ExternalBlock *external = plan->allocations.at[input].external;
    if (tried[value] || allocation->producer == NONE || allocation->is_aliased ||
        (external && !takes_strides(plan, value)))
        return false;
    tried[value] = true;
    const Stage *stage = &plan->steps.at[allocation->producer].stage;
    int w = 0;
    while (stage->writes.at[w].value != value)
        w++;
    for (int c = 0, choices = write_choice_count(stage, w); c <= choices; c++) {
        int old = c < choices ? write_choice(stage, w, c) : input;
        if (old != NONE && plan_may_overwrite(plan, allocation->producer, w, old) &&
            (old == input || chain_to(plan, old, input, tried))) {
            allocation->overwrites = old;
            allocation->is_aliased = true;
            plan->program.values.at[value].is_strided = plan_value(plan, input)->is_strided;
            return true;
        }
    }
    return false;
}

/* Lets a temporary stand in for the output, until a copy at the end. */
static void copy_at_end(Plan *plan, int output)
{
    int temporary = plan_add_value(plan, output, plan_layout(plan, output));
    int node = plan->steps.at[plan->allocations.at[output].producer].stage.node;
    for (int s = 0; s < plan->steps.count; s++) {
        Stage *stage = &plan->steps.at[s].stage;
        for (int r = 0; r < stage->reads.count; r++)
            stage->reads.at[r].value =
                stage->reads.at[r].value == output ? temporary : stage->reads.at[r].value;
        for (Write *write = stage->writes.at; write < stage->writes.at + stage->writes.count;
             write++) {
            write->value = write->value == output ? temporary : write->value;
            write->base = write->base == output ? temporary : write->base;
        }
    }
    plan_add_move(plan, output, temporary, node, "its buffer was still being read");
}

void plan_alias_outputs(Plan *plan, const NodeInfo *info)
{
    for (int v = 0; v < plan->allocations.count; v++) {
        int input = plan_alias_of(plan, info, v);
        if (input == NONE || plan->allocations.at[v].is_aliased)
            continue;
        if (!chain_to(plan, v, input, ARENA_NEW(plan->scratch, bool, plan->allocations.count))) {
            copy_at_end(plan, v);
            plan_find_lifetimes(plan);
            v--;
        }
    }
}
