/* A layout says which box of an array each rank holds. */
#ifndef SHARDING_LAYOUT_LAYOUT_H
#define SHARDING_LAYOUT_LAYOUT_H

#include "ops/graph/space.h"
#include "sharding/layout/mesh.h"

/* Where a dimension is cut. All zeros is the even rule, floor(i * extent / parts). Otherwise cut
 * i is at unit * (table ? table[i] : floor(i * span / parts)) - shift, kept within the extent. */
typedef struct {
    int64_t span, unit, shift;
    const int64_t *table; /* entries 0 to parts, with their hash at -1; owned by the context */
} Cuts;

/* Factor `factor[s]` splits dimension `dim[s]`. Entries are sorted by dimension, major first.
 * Factors that are left out replicate, so a zeroed layout is the whole array on every rank. */
typedef struct {
    int count;
    uint8_t factor[MAX_FACTORS], dim[MAX_FACTORS];
    Cuts cuts[MAX_DIMS];
} Layout;

/* Splits `dim` further, by a factor that the layout does not use yet. */
void layout_split(Layout *layout, int dim, int factor);

/* The factors that split any of `dims`, and those that split anything. */
FactorSet layout_factors_of(const Layout *layout, DimSet dims);
FactorSet layout_factors(const Layout *layout);

/* The layout with only `dims` still split. */
Layout layout_keep(const Layout *layout, DimSet dims);

/* How many parts `dim` is cut into, which of them `rank` holds, and where a part begins. */
int layout_parts(const Layout *layout, const Mesh *mesh, int dim);
int layout_part(const Layout *layout, const Mesh *mesh, int dim, int rank);
int64_t layout_cut(const Layout *layout, int dim, int64_t extent, int parts, int part);

/* In each dimension, the extent of the longest part. */
Shape layout_largest(const Layout *layout, const Mesh *mesh, const Shape *shape);

/* The rank that holds `part` of `dim`, and is like `rank` in every other factor. */
int layout_rank_with(const Layout *layout, const Mesh *mesh, int dim, int part, int rank);

Box layout_box(const Layout *layout, const Mesh *mesh, const Shape *shape, int rank);

/* Whether dimension `a_dim` of one layout has the factors, in order, of `b_dim` of another. */
bool layout_same_factors(const Layout *a, int a_dim, const Layout *b, int b_dim);
bool cuts_equal(const Cuts *a, const Cuts *b);
bool layout_equal(const Layout *a, const Layout *b);
void layout_hash(const Layout *layout, Hash *hash);

/* Gives `dim` the factors of `from_dim` of another layout, but for those that it uses already. */
void layout_take(Layout *layout, int dim, const Layout *from, int from_dim);

/* The cuts that fall at the same elements, for `extent` of them from `offset` on. */
Cuts cuts_of_slice(const Cuts *cuts, int64_t whole_extent, int64_t offset, int64_t extent);

/* Gives each factor that `layout` does not use to one of `dims`: the first with room for it. */
void layout_fill(Layout *layout, const Mesh *mesh, const Shape *shape, DimSet dims);

/* As layout_fill for `factors` alone. If `square`, each goes to the longest side of the block. */
void layout_spread(Layout *layout, const Mesh *mesh, const Shape *shape, DimSet dims,
                   FactorSet factors, bool square);

/* A walk over the ranks whose boxes matter, which skips whole branches of the mesh. */
typedef struct {
    bool (*matters)(const Box *box, void *user); /* must hold of any box round one that matters */
    void (*visit)(int rank, const Box *box, void *user);
    void *user;
} LayoutWalk;

/* Walks the ranks that differ from `rank` only in `factors`. */
void layout_walk(const Layout *layout, const Mesh *mesh, const Shape *shape, int rank,
                 FactorSet factors, const LayoutWalk *walk);

#endif
