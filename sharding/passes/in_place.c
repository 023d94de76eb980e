/* Decides which values are written over others. */
#include "sharding/passes/passes.h"

#include "sharding/plan/lifetimes.h"
#include "sharding/plan/tile_group.h"

/* In a tile group, earlier steps have later tiles still to run. */
static bool is_free_in_group(const Plan *plan, int first, int s, int old)
{
    if (plan->allocations.at[old].producer >= first)
        return true;
    for (int earlier = first; earlier < s; earlier++)
        if (step_uses(&plan->steps.at[earlier], old))
            return false;
    return true;
}

void plan_reuse_buffers(Plan *plan)
{
    for (int s = 0; s < plan->steps.count; s++) {
        const TileGroup *group = plan_tile_group_of(plan, s);
        int first = group ? group->first : s;
        const Stage *stage = &plan->steps.at[s].stage;
        for (int w = 0; w < stage->writes.count; w++) {
            int *overwrites = &plan->allocations.at[stage->writes.at[w].value].overwrites;
            for (int c = 0; c < write_choice_count(stage, w) && *overwrites == NONE; c++) {
                int old = write_choice(stage, w, c);
                if (old != NONE && !plan->allocations.at[old].is_aliased &&
                    plan_may_overwrite(plan, s, w, old) && is_free_in_group(plan, first, s, old))
                    *overwrites = old;
            }
        }
    }
}
