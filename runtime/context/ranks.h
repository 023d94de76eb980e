/* The ranks of a job: where they run, the mesh that they form, and the network between them. */
#ifndef RUNTIME_CONTEXT_RANKS_H
#define RUNTIME_CONTEXT_RANKS_H

#include "collectives/network.h"
#include "sharding/machine/locations.h"

#include <shale.h>

typedef struct Ranks {
    bool is_planning; /* there is no job: it is only planned */
    int rank, size;   /* in the caller's communicator; network.rank is the place in the mesh */
    Network network;
    Mesh mesh;
    LoneNetwork alone;       /* for routines that run at once */
    RankLocation *locations; /* in the mesh's order; NULL while planning */

    /* What topology.c finds. Each is the least of any rank. */
    Machine machine; /* before any machine file */
    int target;      /* in `targets` */
    int cores;
    int64_t memory;
} Ranks;

Ranks *context_ranks(const shale_context *cx);
Network *context_network(const shale_context *cx);
Mesh *context_mesh(const shale_context *cx);
bool context_is_planning(const shale_context *cx);

/* The place in the mesh of a rank of the caller's communicator. */
int context_mesh_rank(const shale_context *cx, int rank);

#endif
