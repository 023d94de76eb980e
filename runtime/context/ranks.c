#include "runtime/context/ranks.h"

#include "runtime/context/state.h"

Ranks *context_ranks(const shale_context *cx)
{
    return cx->ranks;
}

Network *context_network(const shale_context *cx)
{
    return &cx->ranks->network;
}

Mesh *context_mesh(const shale_context *cx)
{
    return &cx->ranks->mesh;
}

bool context_is_planning(const shale_context *cx)
{
    return cx && cx->ranks->is_planning;
}

int context_mesh_rank(const shale_context *cx, int rank)
{
    const RankLocation *locations = cx->ranks->locations;
    if (!locations)
        return rank;
    int index = 0;
    while (locations[index].rank != rank)
        index++;
    return index;
}

int shale_rank(const shale_context *cx)
{
    return cx ? cx->ranks->rank : 0;
}

int shale_size(const shale_context *cx)
{
    return cx ? cx->ranks->size : 0;
}

const char *shale_mesh(const shale_context *cx)
{
    return cx ? cx->ranks->mesh.text : "";
}
