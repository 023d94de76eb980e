/* Reading and writing by arrays of indices. Element-wise work, which fuses, checks them and makes
 * them one flat index over neighbouring axes; a gather or a scatter does the rest. */
#include "runtime/api/by_op.h"
#include "runtime/api/require.h"
#include "runtime/api/subscripts.h"
#include "runtime/routines/routines.h"

/* The rows of `table` that flat `indices` over `run` name. */
typedef struct {
    shale_array table;
    DimRun run;
    shale_array indices;
} Pick;

/* ---- Indices ---- */

static shale_array on_int64(Op op, shale_array a, int64_t b)
{
    return record_map(op, TYPE_INT64, 2, (shale_array[]){a, record_int64(a.context, b)});
}

/* A negative index is a huge unsigned one. */
static shale_array is_within(shale_array indices, int64_t extent)
{
    shale_array limit = record_scalar(indices.context, TYPE_UINT64, &extent);
    return record_map(OP_less, TYPE_UINT64, 2,
                      (shale_array[]){record_bitcast(indices, TYPE_UINT64), limit});
}

static shale_array indices_checked(shale_array given, int axis, int64_t extent)
{
    static const DataCheck check = {ERROR_INDEX, "an index is out of bounds for its axis"};
    /* As in NumPy, unsigned indices past int64 wrap. */
    shale_array indices = operand_convert(given, TYPE_INT64);
    ValueRange found;
    bool is_known = array_bound(given, (ValueRange){-extent, extent - 1}, &found);
    if (is_known && found.high > INT64_MAX)
        is_known = array_bound(indices, (ValueRange){-extent, extent - 1}, &found);
    if (!is_known || found.low < 0)
        indices =
            shale_where(on_int64(OP_less, indices, 0), on_int64(OP_add, indices, extent), indices);
    if (!is_known)
        return record_check(indices, is_within(indices, extent), &check);
    bool fits = shale_element_count(given) == 0 ||
                (index_fits(given.context, (int64_t)found.high, axis, extent) &&
                 index_fits(given.context, (int64_t)found.low, axis, extent));
    return fits ? indices : failed_array(given.context);
}

/* Indices from 0 up to `extent`, but for those that are to be dropped. */
static shale_array indices_bounded(shale_array indices, int axis, int64_t extent,
                                   shale_bounds bounds)
{
    shale_context *cx = indices.context;
    if (!type_is(array_type(indices), KIND_EXACT))
        return context_fail(cx, ERROR_TYPE, "indices must be integers, not %s",
                            type_info[array_type(indices)].name);
    if (extent == 0 && bounds != SHALE_BOUNDS_DROP && shale_element_count(indices) > 0)
        return context_fail(cx, ERROR_INDEX, "axis %d has size 0, so every index is out of bounds",
                            axis);
    switch (bounds) {
    case SHALE_BOUNDS_RAISE:
        return indices_checked(indices, axis, extent);
    case SHALE_BOUNDS_WRAP:
        return on_int64(OP_remainder, indices, extent);
    case SHALE_BOUNDS_CLIP:
        return on_int64(OP_maximum, on_int64(OP_minimum, indices, extent - 1), 0);
    case SHALE_BOUNDS_DROP:
        return record_cast(indices, TYPE_INT64);
    }
    return context_fail(cx, ERROR_VALUE, "%d is not a shale_bounds", (int)bounds);
}

/* high * radix + low, where shapes that do not broadcast are the indices' fault. */
static shale_array indices_join(shale_array high, int64_t radix, shale_array low)
{
    const Shape *left = array_shape(high), *right = array_shape(low);
    for (int back = 1; left && right && back <= min64(left->ndim, right->ndim); back++) {
        int64_t a = left->extent[left->ndim - back], b = right->extent[right->ndim - back];
        if (a != b && a != 1 && b != 1)
            return context_fail(low.context, ERROR_INDEX,
                                "shape mismatch: indexing arrays could not be broadcast together "
                                "with shapes %s %s",
                                shape_text(left).text, shape_text(right).text);
    }
    return shale_add(on_int64(OP_multiply, high, radix), low);
}

/* The pickers in the order in which their axes lie, so that picking from a transposed array reads
 * the array itself and no copy. */
static void pickers_sort(shale_array view, const Subscripts *resolved, const Picker **sorted)
{
    const int64_t *strides = shale_strides(view);
    for (int i = 0; i < resolved->picker_count; i++) {
        const Picker *picker = &resolved->pickers[i];
        int at = i;
        for (; strides && at > 0 && strides[sorted[at - 1]->run.first] < strides[picker->run.first];
             at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = picker;
    }
}

static Pick pick_of(shale_array view, const Subscripts *resolved)
{
    Pick pick = {.table = view, .run = {resolved->is_apart ? 0 : resolved->pickers[0].run.first}};
    const Picker *sorted[MAX_DIMS];
    pickers_sort(view, resolved, sorted);
    int sources[MAX_DIMS], places[MAX_DIMS];
    for (int i = 0; i < resolved->picker_count; i++) {
        const Picker *picker = sorted[i];
        int64_t extent = shape_count_of(&resolved->view.shape, picker->run);
        shale_array own =
            array_type(picker->array) == TYPE_BOOL
                ? shale_flatnonzero(picker->array)
                : indices_bounded(picker->array, picker->axis, extent, SHALE_BOUNDS_RAISE);
        pick.indices = i == 0 ? own : indices_join(pick.indices, extent, own);
        for (int d = 0; d < picker->run.count; d++, pick.run.count++) {
            sources[pick.run.count] = picker->run.first + d;
            places[pick.run.count] = pick.run.first + pick.run.count;
        }
    }
    if (resolved->is_apart || resolved->picker_count > 1)
        pick.table = shale_moveaxis(view, pick.run.count, sources, places);
    return pick;
}

/* ---- Reading and writing rows ---- */

static bool pick_shape(const Pick *pick, Shape *shape)
{
    const Shape *table = array_shape(pick->table), *indices = array_shape(pick->indices);
    if (!table || !indices ||
        !ndim_fits(pick->table.context, table->ndim - pick->run.count + indices->ndim))
        return false;
    *shape = shape_splice(table, pick->run, indices, false);
    return true;
}

/* For a table that every rank can hold: a read of it that fuses with its neighbours. */
static shale_array look_up(const Pick *pick, const Shape *shape, bool may_miss)
{
    shale_context *cx = pick->table.context;
    const Shape *table = array_shape(pick->table), *lead = array_shape(pick->indices);
    Shape spread = shape_splice(table, pick->run, lead, true);
    shale_array rows = shale_reshape(pick->indices, spread.ndim, spread.extent), found = {0};
    if (may_miss) {
        found = is_within(rows, shape_count_of(table, pick->run));
        rows = shale_multiply(rows, found);
    }
    int64_t strides[MAX_DIMS];
    shape_strides(table, strides);
    int last = pick->run.first + pick->run.count - 1;
    shale_array flat = strides[last] == 1 ? rows : on_int64(OP_multiply, rows, strides[last]);
    for (int d = 0; d < table->ndim; d++) {
        if (dims_of(pick->run) >> d & 1)
            continue;
        int axis = d < last ? d : d - pick->run.count + lead->ndim;
        flat = shale_add(flat, on_int64(OP_multiply, record_index(cx, shape, axis), strides[d]));
    }
    shale_array values = record_lookup(pick->table, flat);
    return may_miss ? shale_where(found, values, record_constant(cx, array_type(values), 0))
                    : values;
}

static shale_array pick_read(const Pick *pick, bool may_miss)
{
    shale_array table = pick->table;
    Shape shape;
    if (!pick_shape(pick, &shape))
        return failed_array(table.context);
    if (shape_count(&shape) == 0 || shale_element_count(table) == 0)
        return shale_zeros(table.context, shale_dtype(table), shape.ndim, shape.extent);
    if (record_can_lookup(table, shape_count(&shape)))
        return look_up(pick, &shape, may_miss);
    return record_gather(table, pick->run, pick->indices);
}

/* Whether `values`, broadcast to `ndim` dimensions, has extent 1 in those of `run`. */
static bool is_same_along(const Shape *values, int ndim, DimRun run)
{
    for (int d = run.first; d < run.first + run.count; d++) {
        int own = d - ndim + values->ndim;
        if (own >= 0 && values->extent[own] != 1)
            return false;
    }
    return true;
}

/* `values` as an assignment to an array of `shape` would convert and broadcast them. */
static shale_array as_assigned(shale_array values, shale_array like, const Shape *shape)
{
    shale_array result = shale_zeros(like.context, shale_dtype(like), shape->ndim, shape->extent);
    shale_assign(result, values);
    return result;
}

static void pick_write(Op op, const Pick *pick, shale_array values)
{
    shale_array table = pick->table;
    Shape shape;
    const Shape *given = array_shape(values);
    if (!given || !pick_shape(pick, &shape) ||
        (op != OP_REPLACE && !op_combines(table.context, op, array_type(table))))
        return;
    bool is_empty = shape_count(&shape) == 0 || shale_element_count(table) == 0;
    DimRun lead = {pick->run.first, shale_ndim(pick->indices)};
    if (is_same_along(given, shape.ndim, lead))
        for (int d = lead.first; d < lead.first + lead.count; d++)
            shape.extent[d] = 1;
    values = as_assigned(values, table, &shape);
    shale_assign(table,
                 is_empty ? table : record_scatter(op, table, pick->run, pick->indices, values));
}

/* ---- Subscripts ---- */

static const Picker *lone_mask(const Subscripts *resolved)
{
    const Picker *picker = &resolved->pickers[0];
    bool is_lone = resolved->picker_count == 1 && array_type(picker->array) == TYPE_BOOL &&
                   shale_ndim(picker->array) > 0 && !(resolved->is_apart && picker->run.first > 0);
    return is_lone ? picker : NULL;
}

/* values[mask], where the mask covers the leading axes. */
static shale_array resolve_selection(shale_array values, shale_array mask)
{
    shale_scope scope = record_begin(values.context);
    DimRun run = {0, shale_ndim(mask)};
    if (run.count == shale_ndim(values))
        return record_end(scope, array_compress(values, mask));
    return record_end(scope, pick_read(&(Pick){values, run, shale_flatnonzero(mask)}, false));
}

shale_array pickers_read(shale_array a, const Subscripts *resolved)
{
    shale_scope scope = record_begin(a.context);
    shale_array view = view_record(a, &resolved->view);
    const Picker *mask = lone_mask(resolved);
    if (mask && mask->run.first == 0)
        return record_end(
            scope, record_selection(shale_copy(view), shale_copy(mask->array), resolve_selection));
    Pick pick = pick_of(view, resolved);
    return record_end(scope, pick_read(&pick, false));
}

/* If view[mask] = values needs no positions, what to select where the mask is true. */
static bool values_in_place(const Shape *view, const Picker *mask, shale_array like,
                            shale_array *values)
{
    shale_array source, source_mask;
    SelectionResolver *resolve;
    if (array_selection(*values, &source, &source_mask, &resolve) && mask->run.first == 0 &&
        array_same_values(source_mask, mask->array) && array_shape(source) &&
        shape_equal(array_shape(source), view)) {
        *values = as_assigned(source, like, view);
        return true;
    }
    const Shape *given = array_shape(*values);
    Shape row = shape_splice(view, mask->run, &(Shape){1, {1}}, false);
    if (!given || !is_same_along(given, row.ndim, (DimRun){mask->run.first, 1}))
        return false;
    Shape ones = shape_flat(1, mask->run.count),
          spread = shape_splice(view, mask->run, &ones, false);
    *values = shale_reshape(as_assigned(*values, like, &row), spread.ndim, spread.extent);
    return true;
}

shale_status pickers_write(Op op, shale_array a, const Subscripts *resolved, shale_array values)
{
    shale_scope scope = record_begin(a.context);
    shale_array view = view_record(a, &resolved->view);
    const Shape *shape = &resolved->view.shape;
    const Picker *mask = op == OP_REPLACE ? lone_mask(resolved) : NULL;
    if (mask && values_in_place(shape, mask, view, &values)) {
        const Shape *own = array_shape(mask->array);
        Shape spread = own ? shape_splice(shape, mask->run, own, true) : *shape;
        shale_array where = shale_reshape(mask->array, spread.ndim, spread.extent);
        shale_assign(view, shale_where(where, values, view));
    } else {
        Pick pick = pick_of(view, resolved);
        pick_write(op, &pick, values);
    }
    return record_end_many(scope, 0, NULL);
}

/* ---- take and put ---- */

static Pick pick_along(shale_array a, shale_array indices, int axis, shale_bounds bounds)
{
    Pick pick = {shale_atleast(a, 1), {0, 1}, failed_array(a.context)};
    const Shape *shape = array_shape(pick.table);
    if (!shape || (axis != SHALE_FLAT && !axis_resolve(a.context, shape->ndim, &axis)))
        return pick;
    pick.run = axis == SHALE_FLAT ? (DimRun){0, shape->ndim} : (DimRun){axis, 1};
    if (indices.context != a.context)
        context_fail(a.context, ERROR_HANDLE, "the indices are not an array of this context");
    else
        pick.indices =
            indices_bounded(indices, pick.run.first, shape_count_of(shape, pick.run), bounds);
    return pick;
}

shale_array shale_take(shale_array a, shale_array indices, int axis, shale_bounds bounds)
{
    shale_scope scope = record_begin(a.context);
    Pick pick = pick_along(a, indices, axis, bounds);
    return record_end(scope, pick_read(&pick, bounds == SHALE_BOUNDS_DROP));
}

shale_status shale_put(shale_array a, shale_array indices, shale_array values, shale_update update,
                       shale_bounds bounds)
{
    static const Op ops[] = {OP_REPLACE, OP_add, OP_multiply, OP_minimum, OP_maximum};
    shale_scope scope = record_begin(a.context);
    Pick pick = pick_along(a, indices, SHALE_FLAT, bounds);
    if ((unsigned)update < (unsigned)COUNT_OF(ops))
        pick_write(ops[update], &pick, values);
    else
        context_fail(a.context, ERROR_VALUE, "%d is not a shale_update", (int)update);
    return record_end_many(scope, 0, NULL);
}

/* The subscripts that name every line along `axis`, and `indices` within it. Returns their number.
 */
static int subscripts_along(shale_array *a, shale_array indices, int axis, shale_subscript *list)
{
    shale_context *cx = a->context;
    const Shape *shape = array_along(a, &axis), *given = array_shape(indices);
    if (!shape || !given)
        return 0;
    if (given->ndim != shape->ndim)
        context_fail(cx, ERROR_VALUE, "the indices have %d dimensions, but the array has %d",
                     given->ndim, shape->ndim);
    if (!type_is(array_type(indices), KIND_INTEGER))
        context_fail(cx, ERROR_INDEX, "the indices must be an integer array");
    for (int d = 0; d < shape->ndim; d++) {
        Shape line = shape_flat(1, shape->ndim);
        line.extent[d] = shape->extent[d];
        list[d] = (shale_subscript){.kind = SHALE_SUBSCRIPT_ARRAY,
                                    .array = d == axis ? indices : record_index(cx, &line, d)};
    }
    return shape->ndim;
}

shale_array shale_take_along_axis(shale_array a, shale_array indices, int axis)
{
    shale_scope scope = record_begin(a.context);
    shale_subscript list[MAX_DIMS];
    int count = subscripts_along(&a, indices, axis, list);
    return record_end(scope, shale_index(a, count, list));
}

shale_status shale_put_along_axis(shale_array a, shale_array indices, shale_array values, int axis)
{
    if (axis == SHALE_FLAT)
        return shale_put(a, indices, values, SHALE_UPDATE_SET, SHALE_BOUNDS_RAISE);
    shale_scope scope = record_begin(a.context);
    shale_subscript list[MAX_DIMS];
    int count = subscripts_along(&a, indices, axis, list);
    shale_assign_index(a, count, list, values);
    return record_end_many(scope, 0, NULL);
}
