#include "sharding/layout/from_blocks.h"

#include <inttypes.h>

/* The dimension in which blocks move with the factor. Empty blocks have no place, so failing that
 * it is the one in which the factor empties them. */
static int dim_of_factor(const Mesh *mesh, const Shape *shape, const Box *blocks, int factor,
                         bool *descends)
{
    int emptied = -1, stride = mesh->factors[factor].stride;
    for (int rank = 0; rank < mesh->size; rank++)
        for (int back = 1; back <= mesh_coordinate(mesh, rank, factor); back++) {
            const Box *a = &blocks[rank - back * stride], *b = &blocks[rank];
            for (int d = 0; d < shape->ndim; d++) {
                *descends = a->start[d] > b->start[d];
                if (!box_is_empty(a) && !box_is_empty(b) && a->start[d] != b->start[d])
                    return d;
                if (emptied < 0 && (box_extent(a, d) == 0) != (box_extent(b, d) == 0))
                    emptied = d;
            }
        }
    *descends = false;
    return emptied < 0 ? 0 : emptied;
}

static void fill_tables(Layout *layout, const Mesh *mesh, const Shape *shape, const Box *blocks,
                        int64_t *tables)
{
    for (int d = 0; d < shape->ndim; d++) {
        int parts = layout_parts(layout, mesh, d);
        int64_t *table = memset(tables + 1, 0, ((size_t)parts + 1) * sizeof *table);
        for (int rank = 0; rank < mesh->size; rank++)
            if (!box_is_empty(&blocks[rank]))
                table[layout_part(layout, mesh, d, rank) + 1] = box_extent(&blocks[rank], d);
        bool is_even = true;
        for (int part = 1; part <= parts; part++) {
            table[part] += table[part - 1];
            is_even &= table[part] == even_cut(shape->extent[d], parts, part);
        }
        Hash hash = {0};
        hash_bytes(&hash, table, ((size_t)parts + 1) * sizeof *table);
        table[-1] = (int64_t)hash.low;
        layout->cuts[d] = is_even || parts == 1 ? (Cuts){0} : (Cuts){.unit = 1, .table = table};
        tables += parts + 2;
    }
}

static bool matches(const Layout *layout, const Mesh *mesh, const Shape *shape, const Box *blocks)
{
    for (int rank = 0; rank < mesh->size; rank++) {
        Box box = layout_box(layout, mesh, shape, rank);
        if (!box_contains(&box, &blocks[rank]) || !box_contains(&blocks[rank], &box))
            return false;
    }
    return true;
}

static bool name_the_fault(const Mesh *mesh, const Shape *shape, const Box *blocks, Error *error)
{
    int64_t covered = 0;
    for (int rank = 0; rank < mesh->size; rank++) {
        covered += box_count(&blocks[rank]);
        for (int other = 0; other < rank; other++)
            if (box_overlaps(&blocks[rank], &blocks[other]))
                return error_set(error, ERROR_VALUE,
                                 "the blocks of ranks %d and %d of the mesh overlap", other, rank);
    }
    if (covered < shape_count(shape))
        return error_set(error, ERROR_VALUE,
                         "the blocks leave a gap: they have %" PRId64 " of the %" PRId64
                         " elements",
                         covered, shape_count(shape));
    return error_set(error, ERROR_VALUE,
                     "the blocks are not a grid on the mesh \"%s\"; open the context on a "
                     "Cartesian communicator of their grid",
                     mesh->text);
}

bool layout_from_blocks(Layout *layout, const Mesh *mesh, const Shape *shape, const Box *blocks,
                        int64_t *tables, Error *error)
{
    *layout = (Layout){0};
    bool descends = false;
    for (int f = 0; f < mesh->factor_count && shape->ndim > 0 && !descends; f++)
        layout_split(layout, dim_of_factor(mesh, shape, blocks, f, &descends), f);
    fill_tables(layout, mesh, shape, blocks, tables);
    return (!descends && layout_factors(layout) == mesh_all(mesh) &&
            matches(layout, mesh, shape, blocks)) ||
           name_the_fault(mesh, shape, blocks, error);
}
