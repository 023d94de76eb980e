#include "sharding/plan/tile_group.h"

const TileGroup *plan_tile_group_of(const Plan *plan, int step)
{
    for (int g = plan->tile_groups.count; g--;) {
        const TileGroup *group = &plan->tile_groups.at[g];
        if (group->first <= step)
            return step < group->first + group->length ? group : NULL;
    }
    return NULL;
}

int map_source_dim(const Map *map, const Shape *domain, const Shape *range, int to)
{
    int t = map_sole_term(map, to);
    if (t < 0 || map->step[t] != 1 || map->offset[to] ||
        domain->extent[map->from[t]] != range->extent[to])
        return NONE;
    for (int other = 0; other < map->term_count; other++)
        if (other != t && map->from[other] == map->from[t])
            return NONE;
    return map->from[t];
}

int value_tile_dims(const Plan *plan, int value, const TileDims *step_dims, int axes,
                    TileDims *dims)
{
    const Stage *stage = &plan->steps.at[plan->allocations.at[value].producer].stage;
    const Shape *shape = &plan_value(plan, value)->shape;
    const Write *write = stage->writes.at;
    while (write->value != value)
        write++;
    if (write->base != NONE)
        return 0;
    for (int j = 0; j < axes; j++) {
        int d = 0;
        while (d < shape->ndim &&
               map_source_dim(&write->map, &stage->domain, shape, d) != step_dims->dim[j])
            d++;
        if (d == shape->ndim)
            return j;
        dims->dim[j] = (int8_t)d;
    }
    return axes;
}
