/* Makes outputs end in the buffers that they are assigned to: a caller's, or a compiled function's
 * arguments. An output gets there by a chain of steps in place if there is one, else by being
 * written after the old contents' last use, else by a last copy. */
#include "sharding/passes/passes.h"

/* Only kernels and products take the strides of a caller's buffer. */
static bool takes_strides(const Plan *plan, int value)
{
    for (int s = plan->holdings.at[value].producer; s <= plan->holdings.at[value].last_use; s++) {
        const Step *step = &plan->steps.at[s];
        if (step->kind != STEP_LOOPS && step_uses(step, value))
            return false;
        for (int r = 0; r < step->stage.reads.count; r++)
            if (step->stage.reads.at[r].is_table && step->stage.reads.at[r].value == value)
                return false;
    }
    return true;
}

static bool settle(Plan *plan, int value, int home, bool *tried)
{
    Holding *holding = &plan->holdings.at[value];
    const Berth *berth = plan->holdings.at[home].berth;
    if (tried[value] || holding->producer == NONE || holding->is_settled ||
        (berth && !takes_strides(plan, value)))
        return false;
    tried[value] = true;
    const Stage *stage = &plan->steps.at[holding->producer].stage;
    int w = 0;
    while (stage->writes.at[w].value != value)
        w++;
    for (int c = 0, choices = write_choice_count(stage, w); c <= choices; c++) {
        int old = c < choices ? write_choice(stage, w, c) : home;
        if (old != NONE && plan_may_overwrite(plan, holding->producer, w, old) &&
            (old == home || settle(plan, old, home, tried))) {
            holding->overwrites = old;
            holding->is_settled = true;
            plan->program.values.at[value].is_strided = plan_value(plan, home)->is_strided;
            return true;
        }
    }
    return false;
}

/* Lets a temporary stand in for the output, until a copy at the end. */
static void copy_home_last(Plan *plan, int output)
{
    int temporary = plan_add_value(plan, output, plan_layout(plan, output));
    int node = plan->steps.at[plan->holdings.at[output].producer].stage.node;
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

void plan_settle_homes(Plan *plan)
{
    for (int v = 0; v < plan->holdings.count; v++) {
        int home = plan->holdings.at[v].home;
        if (home == NONE || plan->holdings.at[v].is_settled)
            continue;
        if (!settle(plan, v, home, ARENA_NEW(plan->scratch, bool, plan->holdings.count))) {
            copy_home_last(plan, v);
            plan_find_lifetimes(plan);
            v--;
        }
    }
}
