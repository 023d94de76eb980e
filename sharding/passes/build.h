/* From a graph to a plan. */
#ifndef SHARDING_PASSES_BUILD_H
#define SHARDING_PASSES_BUILD_H

#include "sharding/plan/plan.h"

/* `info` is by node. The plan lives in `arena`; both arenas must be guarded. */
bool plan_build(Plan *plan, const Graph *graph, const NodeInfo *info, const Settings *settings,
                Arena *arena, Arena *scratch, Error *error);

#endif
