#include "sharding/passes/passes.h"

static bool refuse(Error *error, int step, int value, const char *problem)
{
    return error_set(error, ERROR_INTERNAL, "plan step %d: value %d %s", step, value, problem);
}

static bool verify_step(const Plan *plan, int s, bool *available, Error *error)
{
    const Step *step = &plan->steps.at[s];
    const Stage *stage = &step->stage;
    if (!body_verify(&stage->body, error))
        return false;
    for (int r = 0; r < stage->reads.count; r++)
        if (stage->reads.at[r].value != NONE && !available[stage->reads.at[r].value])
            return refuse(error, s, stage->reads.at[r].value, "is read while it does not exist");
    for (int w = 0; w < stage->writes.count; w++) {
        const Write *write = &stage->writes.at[w];
        const Holding *holding = &plan->holdings.at[write->value];
        if (write->base != NONE &&
            (!available[write->base] || plan_layout(plan, write->base) != holding->layout))
            return refuse(error, s, write->base, "is not there to start from");
        if (holding->producer != s || plan_value(plan, write->value)->is_input)
            return refuse(error, s, write->value, "is written twice");
        if (holding->overwrites != NONE && !plan_may_overwrite(plan, s, w, holding->overwrites))
            return refuse(error, s, holding->overwrites, "is overwritten while it is needed");
        const Spec *spec = plan_value(plan, write->value)->placement;
        Layout fixed = spec ? layout_keep(holding->layout, ~spec->open) : (Layout){0};
        if (spec && !layout_equal(&fixed, &spec->layout))
            return refuse(error, s, write->value, "does not lie as its spec says");
    }
    for (int w = 0; w < stage->writes.count; w++) {
        int value = stage->writes.at[w].value;
        available[value] = true;
        if (plan->holdings.at[value].overwrites != NONE)
            available[plan->holdings.at[value].overwrites] = false;
    }
    return true;
}

bool plan_verify(const Plan *plan, Error *error)
{
    int values = plan->program.values.count;
    bool *available = ARENA_NEW(plan->scratch, bool, values);
    for (int v = 0; v < values; v++)
        available[v] = plan_value(plan, v)->is_input;
    for (int s = 0; s < plan->steps.count; s++)
        if (!verify_step(plan, s, available, error))
            return false;
    for (int v = 0; v < values; v++)
        if (plan_value(plan, v)->is_output && !available[v])
            return refuse(error, plan->steps.count, v, "is an output that does not exist");
    return true;
}
