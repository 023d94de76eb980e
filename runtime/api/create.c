/* New arrays, as formulas in scalars and coordinates. */
#include "runtime/api/float_errors.h"
#include "runtime/api/formula.h"

#include <math.h>

/* An independent array of `type` and `shape` that repeats `value`. */
static shale_array filled(shale_array value, Type type, const Shape *shape)
{
    shale_array converted = operand_convert(value, type);
    return record_cast(shale_broadcast_to(converted, shape->ndim, shape->extent), type);
}

static shale_array filled_with(shale_context *cx, double value, shale_type given, int ndim,
                               const int64_t *extents)
{
    Shape shape;
    if (!shape_from(cx, ndim, extents, &shape))
        return failed_array(cx);
    Type type = type_from(cx, given, TYPE_FLOAT64);
    shale_scope scope = record_begin(cx);
    return record_end(scope, filled(record_constant(cx, type, value), type, &shape));
}

shale_array shale_empty(shale_context *cx, shale_type type, int ndim, const int64_t *shape)
{
    return filled_with(cx, 0, type, ndim, shape);
}

shale_array shale_zeros(shale_context *cx, shale_type type, int ndim, const int64_t *shape)
{
    return filled_with(cx, 0, type, ndim, shape);
}

shale_array shale_ones(shale_context *cx, shale_type type, int ndim, const int64_t *shape)
{
    return filled_with(cx, 1, type, ndim, shape);
}

shale_array shale_full(shale_array value, shale_type type, int ndim, const int64_t *shape)
{
    shale_context *cx = value.context;
    Shape checked;
    if (!shape_from(cx, ndim, shape, &checked))
        return failed_array(cx);
    Type result = type_from(cx, type, array_type(value));
    float_check_cast(value, result);
    shale_scope scope = record_begin(cx);
    return record_end(scope, filled(value, result, &checked));
}

/* `value` may be omitted, and then `fallback` stands for it. */
static shale_array filled_like(shale_array a, shale_array value, double fallback, shale_type given)
{
    shale_context *cx = a.context;
    if (!operands_ready("full_like", 1, &a))
        return failed_array(cx);
    Type type = type_from(cx, given, array_type(a));
    float_check_cast(value, type);
    shale_scope scope = record_begin(cx);
    value = value.context ? value : record_constant(cx, type, fallback);
    MaskSelection selection = shale_ndim(value) == 0 ? selection_lift(1, &a) : (MaskSelection){0};
    const Shape *shape = array_shape(a);
    if (!shape)
        return record_end(scope, failed_array(cx));
    shale_array result = filled(value, type, shape);
    if (shape->ndim > 1 && !selection.mask.context)
        result = shale_copy_in(result, SHALE_ORDER_K, a);
    return record_end(scope, selection_restore(selection, result));
}

shale_array shale_empty_like(shale_array a, shale_type type)
{
    return shale_zeros_like(a, type);
}

shale_array shale_zeros_like(shale_array a, shale_type type)
{
    return filled_like(a, (shale_array){0}, 0, type);
}

shale_array shale_ones_like(shale_array a, shale_type type)
{
    return filled_like(a, (shale_array){0}, 1, type);
}

shale_array shale_full_like(shale_array a, shale_array value, shale_type type)
{
    if (!operands_ready("full_like", 2, (shale_array[]){a, value}))
        return failed_array(a.context ? a.context : value.context);
    return filled_like(a, value, 0, type);
}

/* ---- Ranges ---- */

shale_array shale_iota(shale_context *cx, shale_type type, int ndim, const int64_t *shape, int axis)
{
    Shape checked;
    if (!shape_from(cx, ndim, shape, &checked) || !axis_resolve(cx, ndim, &axis))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    return record_end(
        scope, operand_convert(record_index(cx, &checked, axis), type_from(cx, type, TYPE_INT64)));
}

/* As in NumPy, the first two values of a range must fit its type. */
static void check_arange(shale_context *cx, shale_type given, int64_t count, Wide first,
                         Wide second)
{
    Type type = type_from(cx, given, TYPE_FLOAT64);
    if (type == TYPE_BOOL && count > 2)
        context_fail(cx, ERROR_TYPE, "an arange of booleans has at most 2 elements");
    for (int i = 0; type_is(type, KIND_INTEGER) && i < min64(count, 2); i++)
        if (!type_holds(type, i ? second : first))
            context_fail(cx, ERROR_OVERFLOW, "the value %.0f of arange is out of bounds for %s",
                         (double)(i ? second : first), type_info[type].name);
}

static Wide truncated(double value)
{
    return (Wide)fmax(-0x1p100, fmin(value, 0x1p100));
}

shale_array shale_arange(shale_context *cx, shale_type type, int64_t start, int64_t stop,
                         int64_t step)
{
    if (!cx)
        return failed_array(cx);
    if (step == 0)
        return context_fail(cx, ERROR_VALUE, "the step of arange must not be zero");
    Wide span = step > 0 ? (Wide)stop - start : (Wide)start - stop;
    Wide length = span > 0 ? (span - 1) / (step > 0 ? (Wide)step : -(Wide)step) + 1 : 0;
    int64_t count = length > INT64_MAX ? INT64_MAX : (int64_t)length;
    check_arange(cx, type, count, start, (Wide)start + step);
    shale_scope scope = record_begin(cx);
    shale_array values = shale_iota(cx, SHALE_INT64, 1, &count, 0);
    if (step != 1)
        values = shale_multiply(values, shale_scalar_int(cx, step));
    if (start != 0)
        values = shale_add(values, shale_scalar_int(cx, start));
    return record_end(scope, operand_convert(values, type_from(cx, type, TYPE_INT64)));
}

shale_array shale_arange_real(shale_context *cx, shale_type type, double start, double stop,
                              double step)
{
    if (!cx)
        return failed_array(cx);
    double length = ceil((stop - start) / step);
    if (step == 0 || !(length < 0x1p63))
        return context_fail(cx, ERROR_VALUE, "arange cannot go from %g to %g in steps of %g", start,
                            stop, step);
    int64_t count = length > 0 ? (int64_t)length : 0;
    check_arange(cx, type, count, truncated(start), truncated(start + step));
    Type result = type_from(cx, type, TYPE_FLOAT64);
    Type working = type_widened(result);
    shale_scope scope = record_begin(cx);
    /* As in NumPy, the step is the difference of the first two values once they have the type. */
    shale_array ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = operand_convert(
            operand_convert(shale_scalar(cx, i ? start + step : start), result), working);
    shale_array steps = shale_multiply(shale_iota(cx, (shale_type)working, 1, &count, 0),
                                       shale_subtract(ends[1], ends[0]));
    return record_end(scope, operand_convert(shale_add(steps, ends[0]), result));
}

shale_array shale_linspace(shale_array start, shale_array stop, int64_t count, bool endpoint,
                           shale_type type)
{
    shale_array ends[] = {start, stop};
    shale_context *cx = operands_context(2, ends);
    if (!operands_ready("linspace", 2, ends))
        return failed_array(cx);
    if (count < 0)
        return context_fail(cx, ERROR_VALUE, "the number of samples, %lld, must not be negative",
                            (long long)count);
    Type working = operands_type(2, ends);
    working = type_is(working, KIND_EXACT) ? TYPE_FLOAT64 : working;
    Type result = type_from(cx, type, working);
    shale_scope scope = record_begin(cx);
    record_expose_steps(scope);
    start = operand_convert(start, working);
    stop = operand_convert(stop, working);
    int64_t gaps = max64(count - endpoint, 1);
    shale_array step = shale_divide(shale_subtract(stop, start), shale_scalar_int(cx, gaps));

    int64_t column[MAX_DIMS + 1] = {count};
    for (int d = 1; d <= MAX_DIMS; d++)
        column[d] = 1;
    shale_array index = shale_iota(cx, SHALE_INT64, shale_ndim(step) + 1, column, 0);
    shale_array values = shale_add(shale_multiply(record_cast(index, working), step), start);
    if (endpoint)
        values = shale_where(shale_equal(index, shale_scalar_int(cx, gaps)), stop, values);
    if (type_is(result, KIND_INTEGER))
        values = shale_floor(values);
    return record_end(scope, operand_convert(values, result));
}

/* ---- Grids ---- */

/* Stacks grids of one shape along a new first axis, as a formula, so that nothing is stored. */
static shale_array stack_grids(shale_context *cx, Type type, const Shape *shape,
                               const shale_array *grids)
{
    int64_t extents[MAX_DIMS + 1] = {shape->ndim};
    memcpy(extents + 1, shape->extent, sizeof shape->extent);
    shale_array layer = shale_iota(cx, SHALE_INT64, shape->ndim + 1, extents, 0);
    shale_array stack = shale_zeros_like(layer, (shale_type)type);
    for (int d = 0; d < shape->ndim; d++)
        stack = shale_where(array_equals(layer, d), operand_convert(grids[d], type), stack);
    return stack;
}

shale_array shale_indices(shale_context *cx, shale_type type, int ndim, const int64_t *shape)
{
    Shape checked;
    if (!shape_from(cx, ndim, shape, &checked))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    shale_array grids[MAX_DIMS];
    for (int d = 0; d < ndim; d++)
        grids[d] = record_index(cx, &checked, d);
    return record_end(scope, stack_grids(cx, type_from(cx, type, TYPE_INT64), &checked, grids));
}

shale_array shale_fromfunction(shale_context *cx, shale_type type, int ndim, const int64_t *shape,
                               shale_coordinate_function *function, void *user)
{
    Shape checked;
    if (!shape_from(cx, ndim, shape, &checked))
        return failed_array(cx);
    if (!function)
        return context_fail(cx, ERROR_VALUE, "fromfunction needs a function");
    shale_scope scope = record_begin(cx);
    shale_array coordinates[MAX_DIMS];
    for (int d = 0; d < ndim; d++)
        coordinates[d] = shale_iota(cx, type == SHALE_AUTO ? SHALE_FLOAT64 : type, ndim, shape, d);
    return record_end(scope, context_active(cx) ? function(coordinates, user) : failed_array(cx));
}

shale_status shale_meshgrid(int count, const shale_array *vectors, bool cartesian, bool sparse,
                            shale_array *grids)
{
    shale_context *cx = operands_context(count, vectors);
    if (!cx)
        return count ? SHALE_ERROR_HANDLE : SHALE_OK;
    shale_scope scope = record_begin(cx);
    if (count > MAX_DIMS)
        context_fail(cx, ERROR_VALUE, "meshgrid takes at most %d vectors", MAX_DIMS);
    bool ready = operands_ready("meshgrid", count, vectors);
    int swap = cartesian && count > 1;
    int64_t dense[MAX_DIMS];
    for (int i = 0; ready && i < count; i++)
        dense[i < 2 ? i ^ swap : i] = shale_element_count(vectors[i]);
    for (int i = 0; i < count; i++) {
        shale_term along = {.view_axis = i < 2 ? i ^ swap : i, .step = 1};
        int64_t extents[MAX_DIMS];
        for (int d = 0; ready && d < count; d++)
            extents[d] = sparse && d != along.view_axis ? 1 : dense[d];
        grids[i] =
            ready
                ? record_cast(shale_view(shale_ravel(vectors[i]), count, extents, NULL, 1, &along),
                              array_type(vectors[i]))
                : failed_array(cx);
    }
    return record_end_many(scope, count, grids);
}

shale_array shale_mgrid(int count, const shale_array *vectors)
{
    shale_context *cx = operands_context(count, vectors);
    if (!operands_ready("mgrid", count, vectors))
        return failed_array(cx);
    if (count >= MAX_DIMS)
        return context_fail(cx, ERROR_VALUE, "mgrid takes at most %d vectors", MAX_DIMS - 1);
    shale_scope scope = record_begin(cx);
    shale_array grids[MAX_DIMS] = {0};
    shale_meshgrid(count, vectors, false, false, grids);
    const Shape *shape = array_shape(grids[0]);
    return record_end(scope, shape ? stack_grids(cx, operands_type(count, grids), shape, grids)
                                   : failed_array(cx));
}

/* ---- Diagonals and triangles ---- */

typedef shale_array Predicate(shale_array a, shale_array b);

/* Where the number of an element's diagonal compares so with `k`. */
static shale_array band(shale_context *cx, int64_t rows, int64_t columns, Predicate *compare,
                        int64_t k)
{
    int64_t shape[] = {rows, columns};
    shale_array row = shale_iota(cx, SHALE_INT64, 2, shape, 0);
    shale_array diagonal = shale_subtract(shale_iota(cx, SHALE_INT64, 2, shape, 1), row);
    return compare(diagonal, shale_scalar_int(cx, k));
}

static shale_array ones_in_band(shale_context *cx, shale_type type, int64_t rows, int64_t columns,
                                Predicate *compare, int64_t k)
{
    if (!cx)
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    return record_end(
        scope, record_cast(band(cx, rows, columns, compare, k), type_from(cx, type, TYPE_FLOAT64)));
}

shale_array shale_eye(shale_context *cx, shale_type type, int64_t rows, int64_t columns, int64_t k)
{
    return ones_in_band(cx, type, rows, columns, shale_equal, k);
}

shale_array shale_identity(shale_context *cx, shale_type type, int64_t order)
{
    return shale_eye(cx, type, order, order, 0);
}

shale_array shale_tri(shale_context *cx, shale_type type, int64_t rows, int64_t columns, int64_t k)
{
    return ones_in_band(cx, type, rows, columns, shale_less_equal, k);
}

/* As in NumPy, a vector stands for the square matrix that has it in every row. */
static shale_array keep_band(shale_array a, Predicate *compare, int64_t k)
{
    shale_context *cx = a.context;
    const Shape *shape = cx ? array_shape(a) : NULL;
    if (!shape)
        return failed_array(cx);
    if (shape->ndim == 0)
        return context_fail(cx, ERROR_TYPE, "a 0-d array has no triangle");
    shale_scope scope = record_begin(cx);
    const int64_t *last = &shape->extent[shape->ndim - 1];
    shale_array kept = band(cx, shape->ndim > 1 ? last[-1] : *last, *last, compare, k);
    return record_end(scope, shale_where(kept, a, constant_like(a, 0)));
}

shale_array shale_tril(shale_array a, int64_t k)
{
    return keep_band(a, shale_less_equal, k);
}

shale_array shale_triu(shale_array a, int64_t k)
{
    return keep_band(a, shale_greater_equal, k);
}

shale_array shale_diag(shale_array a, int64_t k)
{
    shale_context *cx = a.context;
    const Shape *shape = cx ? array_shape(a) : NULL;
    if (!shape)
        return failed_array(cx);
    if (shape->ndim == 2)
        return shale_diagonal(a, k, 0, 1);
    if (shape->ndim != 1)
        return context_fail(cx, ERROR_VALUE, "diag takes 1 or 2 dimensions, not %d", shape->ndim);
    shale_scope scope = record_begin(cx);
    /* Line the vector up with the columns. An offset too large to add is too large anyway. */
    int64_t offset = clamp64(k, -INT32_MAX, INT32_MAX);
    if (k != 0)
        a = shale_pad(a, &(int64_t){max64(offset, 0)}, &(int64_t){max64(-offset, 0)},
                      SHALE_PAD_CONSTANT, (shale_array){0});
    return record_end(scope, keep_band(a, shale_equal, k));
}
