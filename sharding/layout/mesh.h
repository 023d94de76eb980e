/* A mesh: the ranks as a grid of named axes. Each axis is kept as its prime factors, so that the
 * planner can give parts of one axis to different dimensions. */
#ifndef SHARDING_LAYOUT_MESH_H
#define SHARDING_LAYOUT_MESH_H

#include "ops/base/error.h"

#include <stdint.h>

enum { MAX_AXES = 8, MAX_AXIS_NAME = 32, MAX_FACTORS = 24, MAX_RANKS = 1 << MAX_FACTORS };

/* A set of a mesh's factors, one bit each. */
typedef uint32_t FactorSet;
_Static_assert(MAX_FACTORS < 32, "a set has a bit for each factor");

typedef struct {
    char name[MAX_AXIS_NAME];
    int size;
    int first_factor, factor_count;
} MeshAxis;

typedef struct {
    int size;
    int stride; /* between ranks that differ by one in this factor */
    int axis;
} MeshFactor;

/* Ranks are numbered in C order over the factors, so later ones are closer together. */
typedef struct {
    int size, axis_count, factor_count;
    MeshAxis axes[MAX_AXES];
    MeshFactor factors[MAX_FACTORS];
    char text[MAX_AXES * (MAX_AXIS_NAME + 12)];
} Mesh;

/* Reads text such as "data=2, model=*" for a job of `ranks` ranks. */
bool mesh_parse(Mesh *mesh, const char *text, int ranks, Error *error);

/* The axis of that name, or -1. */
int mesh_find_axis(const Mesh *mesh, const char *name, int length);

/* What the readers of meshes and of specs share. */
const char *after_spaces(const char *text);
int name_length(const char *text);

static inline FactorSet mesh_all(const Mesh *mesh)
{
    return ((FactorSet)1 << mesh->factor_count) - 1;
}

static inline int mesh_coordinate(const Mesh *mesh, int rank, int factor)
{
    return rank / mesh->factors[factor].stride % mesh->factors[factor].size;
}

/* A group is the ranks that differ only in `factors`. Its members are numbered in rank order. */
int mesh_group_size(const Mesh *mesh, FactorSet factors);
int mesh_group_index(const Mesh *mesh, FactorSet factors, int rank);

/* The rank of member `index` of the group that `rank` is in. */
int mesh_group_member(const Mesh *mesh, FactorSet factors, int rank, int index);

#endif
