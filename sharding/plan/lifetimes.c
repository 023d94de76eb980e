#include "sharding/plan/lifetimes.h"

void plan_find_lifetimes(Plan *plan)
{
    Allocation *allocations = plan->allocations.at;
    for (int v = 0; v < plan->allocations.count; v++)
        allocations[v].producer = allocations[v].last_use = NONE;
    for (int s = 0; s < plan->steps.count; s++) {
        const Stage *stage = &plan->steps.at[s].stage;
        for (int a = 0; a < stage_access_count(stage); a++)
            if (stage_access_value(stage, a) != NONE)
                allocations[stage_access_value(stage, a)].last_use = s;
        for (int w = 0; w < stage->writes.count; w++) {
            allocations[stage->writes.at[w].value].producer = s;
            if (stage->writes.at[w].base != NONE)
                allocations[stage->writes.at[w].base].last_use = s;
        }
    }
}

bool step_uses(const Step *step, int value)
{
    for (int a = 0; a < stage_access_count(&step->stage); a++)
        if (stage_access_value(&step->stage, a) == value)
            return true;
    for (int w = 0; w < step->stage.writes.count; w++)
        if (step->stage.writes.at[w].base == value)
            return true;
    return false;
}

/* A routine may start from its leader in place if no other port is that value. */
static bool call_reads_twice(const Stage *stage, int value)
{
    int count = 0;
    for (int r = 0; r < stage->reads.count; r++)
        count += stage->reads.at[r].value == value;
    return count > 1;
}

bool plan_may_overwrite(const Plan *plan, int s, int w, int old)
{
    const Step *step = &plan->steps.at[s];
    const Write *write = &step->stage.writes.at[w];
    const Value *before = plan_value(plan, old), *after = plan_value(plan, write->value);
    const Allocation *allocation = &plan->allocations.at[old];
    if (allocation->last_use > s || before->is_output ||
        (before->is_input && !allocation->is_donated) ||
        type_size(before->type) != type_size(after->type) ||
        !shape_equal(&before->shape, &after->shape) ||
        allocation->layout != plan_layout(plan, write->value) ||
        allocation->is_tile != plan->allocations.at[write->value].is_tile)
        return false;
    for (int other = 0; other < step->stage.writes.count; other++) {
        const Write *rival = &step->stage.writes.at[other];
        if (other != w &&
            (rival->base == old || plan->allocations.at[rival->value].overwrites == old))
            return false;
    }
    if (allocation->last_use < s)
        return true;
    if (write->base != NONE && write->base != old)
        return false;
    if (step->kind != STEP_LOOPS)
        return write->base == old && !call_reads_twice(&step->stage, old);
    if (write->reducer) /* a point may run before those that read its element */
        for (int r = 0; r < step->stage.reads.count; r++)
            if (step->stage.reads.at[r].value == old &&
                map_equal(&step->stage.reads.at[r].map, &write->map))
                return false;
    return !stage_reads_across(&step->stage, old, &write->map);
}

int write_choice_count(const Stage *stage, int write)
{
    if (stage->writes.at[write].base != NONE)
        return 1;
    return stage->writes.at[write].reducer || stage->signature ? 0 : stage->reads.count;
}

int write_choice(const Stage *stage, int write, int choice)
{
    int base = stage->writes.at[write].base;
    return base != NONE ? base : stage->reads.at[choice].value;
}
