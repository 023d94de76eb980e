/* How values follow the tiles of a TileGroup. */
#ifndef SHARDING_PLAN_TILE_GROUP_H
#define SHARDING_PLAN_TILE_GROUP_H

#include "sharding/plan/plan.h"

/* The group that a step is in, or NULL. */
const TileGroup *plan_tile_group_of(const Plan *plan, int step);

/* The dimension of the domain that `map` takes unchanged to `to`, and nowhere else; or NONE. */
int map_source_dim(const Map *map, const Shape *domain, const Shape *range, int to);

/* Finds the dimensions of a value that follow the tiles, when its producer is tiled along
 * `step_dims`. Returns for how many leading axes: along the next, a tile leaves it unfinished. */
int value_tile_dims(const Plan *plan, int value, const TileDims *step_dims, int axes,
                    TileDims *dims);

#endif
