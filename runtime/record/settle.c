/* Settles the values that small work keeps missing, so that it can run at once. */
#include "runtime/context/heap.h"
#include "runtime/context/ranks.h"
#include "runtime/record/pace.h"

enum {
    /* Elements in a tile: more serve a longer sweep, and cost a scattered read more. */
    TILE_ELEMENTS = 8192,
    TILE_MARGIN = 2 /* on each side of what was wanted, for a stencil's other points */
};

static void widen(Box *box, int dim, int64_t before, int64_t after, const Shape *shape)
{
    box->start[dim] = max64(0, box->start[dim] - before);
    box->stop[dim] = min64(shape->extent[dim], box->stop[dim] + after);
}

/* Reaches furthest along the last dimensions, and forwards, as most sweeps do. */
static Box tile_round(const Box *wanted, const Shape *shape)
{
    Box tile = *wanted;
    for (int d = shape->ndim; d--;)
        if (box_count(&tile) * (1 + 2 * TILE_MARGIN) <= TILE_ELEMENTS)
            widen(&tile, d, TILE_MARGIN, TILE_MARGIN, shape);
    for (int d = shape->ndim; d--;) {
        int64_t spare = max64(0, TILE_ELEMENTS - box_count(&tile));
        int64_t layers = spare / (box_count(&tile) / box_extent(&tile, d));
        int64_t after = min64(layers - layers / 4, shape->extent[d] - tile.stop[d]);
        widen(&tile, d, layers - after, after, shape);
    }
    return tile;
}

static void fetch_tile(shale_context *cx, Vertex *value, const Box *wanted,
                       const Placement *replicated)
{
    if (box_is_empty(wanted) || box_count(wanted) > TILE_ELEMENTS)
        return;
    vertex_drop_tile(cx, value);
    Box box = tile_round(wanted, &value->node.shape);
    View view = {.shape = box_shape(&box)};
    view.map = map_identity(&view.shape);
    memcpy(view.map.offset, box.start, (size_t)box.ndim * sizeof *box.start);
    Vertex *values = vertex_copy(cx, value, &view, value->node.type, replicated);
    if (!values || !(value->tile = context_malloc(cx, sizeof *value->tile))) {
        vertex_release(cx, values);
        return;
    }
    *value->tile = (KeptTile){values, box};
    values->names++;
    values->usage.is_wanted = true;
}

static void settle_cell(shale_context *cx, Cell *cell, const Box *wanted)
{
    /* A parent that has outlived one settling is in use, and takes each write too. */
    if (cell->reshaped && cell->value && cell->value->usage.is_piecewise)
        settle_cell(cx, cell->reshaped->parent, &BOX_NOTHING);
    Vertex *value = cell->is_mapped || cell->is_fixed ? NULL : cell_value(cx, cell);
    const Placement *replicated = placement_intern(cx, &(Spec){0}, "");
    if (!value || value->error)
        return;
    if (vertex_is_pending(value) && !pace_has_room(cx, vertex_bytes(value) / shale_size(cx))) {
        value->usage.debt = 0;
        return;
    }
    if (shale_size(cx) == 1 || vertex_is_known(value)) {
        value->usage.debt = 0;
    } else if (pace_may_replicate(cx, cell)) {
        const Shape *shape = &value->node.shape;
        View whole = {*shape, map_identity(shape)};
        if (!(value = vertex_of_view(cx, value, &whole, value->node.type, replicated)))
            return;
        cell_bind(cx, cell, value);
        value->usage.debt = 0;
    } else {
        /* Its debt stands, so the next miss fetches the next tile. */
        fetch_tile(cx, value, wanted, replicated);
    }
    value->usage.is_wanted = value->usage.is_piecewise = true;
}

void pace_release_debtors(shale_context *cx)
{
    Pace *pace = context_pace(cx);
    while (pace->debtor_count > 0) {
        Cell *cell = pace->debtors[--pace->debtor_count].cell;
        /* A tile that is still pending would keep its own owner alive. */
        if (cell->value && cell->value->tile && !vertex_is_known(cell->value->tile->values))
            vertex_drop_tile(cx, cell->value);
        cell->children--;
        cell_collect(cx, cell);
    }
}

void pace_settle(shale_context *cx)
{
    Pace *pace = context_pace(cx);
    /* What is recorded here is no work of the caller's. */
    int64_t limit = pace_suspend(cx);
    for (int d = 0; d < pace->debtor_count && context_active(cx); d++)
        settle_cell(cx, pace->debtors[d].cell, &pace->debtors[d].wanted);
    pace_resume(cx, limit);
    pace->must_settle = false;
    pace->is_settling = true;
    if (context_active(cx))
        context_recording(cx)->flush(cx);
    pace->is_settling = false;
    pace_release_debtors(cx);
}
