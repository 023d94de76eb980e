/* Finds the hardware with hwloc and MPI's node groups. */
#ifndef RUNTIME_CONTEXT_TOPOLOGY_H
#define RUNTIME_CONTEXT_TOPOLOGY_H

#include <shale.h>

/* Collective. Fills in where the ranks are and what they have, and numbers them so that neighbours
 * in the mesh are neighbours in the hardware; or as they are, if `keeps_order`. */
void topology_discover(shale_context *cx, bool keeps_order);

/* Collective, while no array exists. Gives the mesh the caller's order; false if it had it. */
bool topology_keep_rank_order(shale_context *cx);

const char *topology_library(void);

#endif
