#include "sharding/layout/layout.h"

/* From this many elements in a part, one more or fewer hardly unbalances the ranks. */
enum { BALANCED_EXTENT = 8 };

void layout_split(Layout *layout, int dim, int factor)
{
    int at = layout->count++;
    for (; at > 0 && layout->dim[at - 1] > dim; at--) {
        layout->dim[at] = layout->dim[at - 1];
        layout->factor[at] = layout->factor[at - 1];
    }
    layout->dim[at] = (uint8_t)dim;
    layout->factor[at] = (uint8_t)factor;
}

FactorSet layout_factors_of(const Layout *layout, DimSet dims)
{
    FactorSet factors = 0;
    for (int s = 0; s < layout->count; s++)
        factors |= (dims >> layout->dim[s] & 1) << layout->factor[s];
    return factors;
}

FactorSet layout_factors(const Layout *layout)
{
    return layout_factors_of(layout, ~0U);
}

void layout_take(Layout *layout, int dim, const Layout *from, int from_dim)
{
    FactorSet used = layout_factors(layout);
    for (int s = 0; s < from->count; s++)
        if (from->dim[s] == from_dim && !(used >> from->factor[s] & 1))
            layout_split(layout, dim, from->factor[s]);
}

Layout layout_keep(const Layout *layout, DimSet dims)
{
    Layout kept = {0};
    for (int s = 0; s < layout->count; s++)
        if (dims >> layout->dim[s] & 1) {
            layout_split(&kept, layout->dim[s], layout->factor[s]);
            kept.cuts[layout->dim[s]] = layout->cuts[layout->dim[s]];
        }
    return kept;
}

int layout_parts(const Layout *layout, const Mesh *mesh, int dim)
{
    int parts = 1;
    for (int s = 0; s < layout->count; s++)
        parts *= layout->dim[s] == dim ? mesh->factors[layout->factor[s]].size : 1;
    return parts;
}

int layout_part(const Layout *layout, const Mesh *mesh, int dim, int rank)
{
    int part = 0;
    for (int s = 0; s < layout->count; s++)
        if (layout->dim[s] == dim)
            part = part * mesh->factors[layout->factor[s]].size +
                   mesh_coordinate(mesh, rank, layout->factor[s]);
    return part;
}

int64_t layout_cut(const Layout *layout, int dim, int64_t extent, int parts, int part)
{
    const Cuts *cuts = &layout->cuts[dim];
    if (part == 0 || part == parts)
        return part ? extent : 0;
    if (cuts->unit == 0)
        return even_cut(extent, parts, part);
    int64_t units = cuts->table ? cuts->table[part] : even_cut(cuts->span, parts, part);
    return clamp64(units * cuts->unit - cuts->shift, 0, extent);
}

Shape layout_largest(const Layout *layout, const Mesh *mesh, const Shape *shape)
{
    Shape largest = {shape->ndim, {0}};
    for (int d = 0; d < shape->ndim; d++) {
        int parts = layout_parts(layout, mesh, d);
        /* The even rule makes no part longer than the last. */
        for (int part = cuts_equal(&layout->cuts[d], &(Cuts){0}) ? parts - 1 : 0; part < parts;
             part++)
            largest.extent[d] =
                max64(largest.extent[d], layout_cut(layout, d, shape->extent[d], parts, part + 1) -
                                             layout_cut(layout, d, shape->extent[d], parts, part));
    }
    return largest;
}

int layout_rank_with(const Layout *layout, const Mesh *mesh, int dim, int part, int rank)
{
    for (int s = layout->count; s--;)
        if (layout->dim[s] == dim) {
            const MeshFactor *factor = &mesh->factors[layout->factor[s]];
            rank += (part % factor->size - mesh_coordinate(mesh, rank, layout->factor[s])) *
                    factor->stride;
            part /= factor->size;
        }
    return rank;
}

Box layout_box(const Layout *layout, const Mesh *mesh, const Shape *shape, int rank)
{
    Box box = box_whole(shape);
    for (int s = 0; s < layout->count; s++) {
        int dim = layout->dim[s];
        if (s > 0 && layout->dim[s - 1] == dim)
            continue;
        int parts = layout_parts(layout, mesh, dim), part = layout_part(layout, mesh, dim, rank);
        box.start[dim] = layout_cut(layout, dim, shape->extent[dim], parts, part);
        box.stop[dim] = layout_cut(layout, dim, shape->extent[dim], parts, part + 1);
    }
    return box;
}

bool layout_same_factors(const Layout *a, int a_dim, const Layout *b, int b_dim)
{
    for (int s = 0, t = 0;; s++, t++) {
        while (s < a->count && a->dim[s] != a_dim)
            s++;
        while (t < b->count && b->dim[t] != b_dim)
            t++;
        if (s == a->count || t == b->count)
            return s == a->count && t == b->count;
        if (a->factor[s] != b->factor[t])
            return false;
    }
}

bool cuts_equal(const Cuts *a, const Cuts *b)
{
    return a->span == b->span && a->unit == b->unit && a->shift == b->shift && a->table == b->table;
}

bool layout_equal(const Layout *a, const Layout *b)
{
    bool equal = a->count == b->count;
    for (int s = 0; equal && s < a->count; s++)
        equal = a->dim[s] == b->dim[s] && a->factor[s] == b->factor[s] &&
                cuts_equal(&a->cuts[a->dim[s]], &b->cuts[a->dim[s]]);
    return equal;
}

/* It depends on no address, so that ranks can compare it. */
void layout_hash(const Layout *layout, Hash *hash)
{
    hash_word(hash, (uint64_t)layout->count);
    for (int s = 0; s < layout->count; s++) {
        const Cuts *cuts = &layout->cuts[layout->dim[s]];
        hash_word(hash, (uint64_t)(layout->dim[s] << 8 | layout->factor[s]));
        if (cuts->unit)
            hash_bytes(hash, cuts, offsetof(Cuts, table));
        if (cuts->table)
            hash_word(hash, (uint64_t)cuts->table[-1]);
    }
}

Cuts cuts_of_slice(const Cuts *cuts, int64_t whole_extent, int64_t offset, int64_t extent)
{
    Cuts slice = cuts->unit ? *cuts : (Cuts){.span = whole_extent, .unit = 1};
    slice.shift += offset;
    bool is_even = !slice.table && slice.unit == 1 && slice.shift == 0 && slice.span == extent;
    return is_even ? (Cuts){0} : slice;
}

void layout_spread(Layout *layout, const Mesh *mesh, const Shape *shape, DimSet dims,
                   FactorSet factors, bool square)
{
    factors &= ~layout_factors(layout);
    for (int f = 0; f < mesh->factor_count; f++) {
        int chosen = -1;
        double longest = 0;
        for (int d = 0; factors >> f & 1 && d < shape->ndim; d++) {
            int64_t extent = shape->extent[d];
            if (!(dims >> d & 1) || extent < 2 || layout->cuts[d].table)
                continue;
            int64_t parts = (int64_t)layout_parts(layout, mesh, d) * mesh->factors[f].size;
            bool has_room = !square && (extent % parts == 0 || extent >= BALANCED_EXTENT * parts);
            if (has_room || (double)extent / (double)parts > longest) {
                chosen = d;
                longest = (double)extent / (double)parts;
            }
            if (has_room)
                break;
        }
        if (chosen >= 0)
            layout_split(layout, chosen, f);
    }
}

void layout_fill(Layout *layout, const Mesh *mesh, const Shape *shape, DimSet dims)
{
    layout_spread(layout, mesh, shape, dims, mesh_all(mesh), false);
}

typedef struct {
    const Layout *layout;
    const Mesh *mesh;
    const Shape *shape;
    FactorSet factors;
    const LayoutWalk *walk;
    Box box;
} Walker;

/* Entry `s` picks among the `count` parts of its dimension from `first` on. */
static void walk_from(Walker *w, int s, int first, int count, int rank)
{
    const Layout *layout = w->layout;
    if (!w->walk->matters(&w->box, w->walk->user))
        return;
    if (s == layout->count) {
        /* Replicas hold the same box. */
        FactorSet replicas = w->factors & ~layout_factors(layout);
        for (int i = 0, size = mesh_group_size(w->mesh, replicas); i < size; i++)
            w->walk->visit(mesh_group_member(w->mesh, replicas, rank, i), &w->box, w->walk->user);
        return;
    }
    int dim = layout->dim[s], parts = layout_parts(layout, w->mesh, dim);
    if (s == 0 || layout->dim[s - 1] != dim) {
        first = 0;
        count = parts;
    }
    const MeshFactor *factor = &w->mesh->factors[layout->factor[s]];
    int own = mesh_coordinate(w->mesh, rank, layout->factor[s]), each = count / factor->size;
    int64_t start = w->box.start[dim], stop = w->box.stop[dim], extent = w->shape->extent[dim];
    for (int c = 0; c < factor->size; c++) {
        if (c != own && !(w->factors >> layout->factor[s] & 1))
            continue;
        w->box.start[dim] = layout_cut(layout, dim, extent, parts, first + c * each);
        w->box.stop[dim] = layout_cut(layout, dim, extent, parts, first + (c + 1) * each);
        walk_from(w, s + 1, first + c * each, each, rank + (c - own) * factor->stride);
    }
    w->box.start[dim] = start;
    w->box.stop[dim] = stop;
}

void layout_walk(const Layout *layout, const Mesh *mesh, const Shape *shape, int rank,
                 FactorSet factors, const LayoutWalk *walk)
{
    Walker walker = {layout, mesh, shape, factors, walk, box_whole(shape)};
    walk_from(&walker, 0, 0, 1, rank);
}
