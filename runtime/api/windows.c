/* Views that show an element more than once, or that mix axes. */
#include "runtime/api/axes.h"

shale_array shale_broadcast_to(shale_array a, int ndim, const int64_t *shape)
{
    const Shape *from = array_shape(a);
    if (!from || !ndim_fits(a.context, ndim))
        return failed_array(a.context);
    ViewRequest view;
    view_clear(&view);
    bool fits = ndim >= from->ndim;
    for (int d = 0; d < ndim; d++) {
        int axis = d - (ndim - from->ndim);
        bool repeats = axis < 0 || from->extent[axis] == 1;
        fits &= shape[d] >= 0 && (repeats || from->extent[axis] == shape[d]);
        view_add(&view, shape[d], axis, !repeats);
    }
    if (!fits)
        return context_fail(a.context, ERROR_VALUE, "cannot broadcast shape %s to shape %s",
                            shape_text(from).text, shape_text(&view.shape).text);
    return array_read_only(view_record(a, &view));
}

shale_array shale_diagonal(shale_array a, int64_t offset, int first, int second)
{
    const Shape *shape = array_shape(a);
    int axes[MAX_DIMS];
    DimSet named;
    if (shape && shape->ndim < 2)
        return context_fail(a.context, ERROR_VALUE, "a diagonal needs at least two dimensions");
    if (!shape || axes_resolve(a.context, shape->ndim, 2, (int[]){first, second}, axes, &named) < 0)
        return failed_array(a.context);
    ViewRequest view;
    view_clear(&view);
    for (int d = 0; d < shape->ndim; d++)
        if (!(named >> d & 1))
            view_add(&view, shape->extent[d], d, 1);
    int64_t rows = shape->extent[axes[0]], columns = shape->extent[axes[1]];
    offset = clamp64(offset, -rows, columns);
    int64_t row = max64(0, -offset), column = max64(0, offset);
    int64_t length = min64(rows - row, columns - column);
    view_add(&view, length, axes[0], 1);
    if (length > 0) {
        view_step(&view, axes[1], 1);
        view.start[axes[0]] = row;
        view.start[axes[1]] = column;
    }
    return array_read_only(view_record(a, &view));
}

shale_status shale_fill_diagonal(shale_array a, shale_array value)
{
    shale_context *cx = a.context;
    const Shape *shape = array_shape(a), *value_shape = array_shape(value);
    if (!shape || !value_shape)
        return shale_error(cx);
    bool fits = shape->ndim >= 2;
    for (int d = 1; d < shape->ndim && shape->ndim > 2; d++)
        fits &= shape->extent[d] == shape->extent[0];
    if (!fits) {
        context_fail(cx, ERROR_VALUE, "shape %s is neither a matrix nor a cube",
                     shape_text(shape).text);
        return shale_error(cx);
    }
    ViewRequest view;
    view_clear(&view);
    view_add(&view, min64(shape->extent[0], shape->extent[1]), 0, 1);
    for (int d = 1; d < shape->ndim; d++)
        view_step(&view, d, 1);
    shale_scope scope = record_begin(cx);
    if (value_shape->ndim > 0 && !shape_equal(value_shape, &view.shape))
        value = shale_take(value, record_index(cx, &view.shape, 0), SHALE_FLAT, SHALE_BOUNDS_WRAP);
    shale_assign(view_record(a, &view), value);
    return record_end_many(scope, 0, NULL);
}

shale_array shale_sliding_window_view(shale_array a, int count, const int64_t *window,
                                      const int *axes)
{
    shale_context *cx = a.context;
    const Shape *shape = array_shape(a);
    if (!shape || !ndim_fits(cx, count) || !ndim_fits(cx, shape->ndim + count))
        return failed_array(cx);
    if (!axes && count != shape->ndim)
        return context_fail(cx, ERROR_VALUE, "a window of %d extents needs as many axes, not %d",
                            count, shape->ndim);
    ViewRequest view;
    view_clear(&view);
    for (int d = 0; d < shape->ndim; d++)
        view_add(&view, shape->extent[d], d, 1);
    for (int i = 0; i < count; i++) {
        int axis = axes ? axes[i] : i;
        if (!axis_resolve(cx, shape->ndim, &axis))
            return failed_array(cx);
        if (window[i] < 0 || window[i] > view.shape.extent[axis])
            return context_fail(cx, ERROR_VALUE,
                                "a window of %lld does not fit axis %d of shape %s",
                                (long long)window[i], axis, shape_text(shape).text);
        view.shape.extent[axis] -= window[i] - 1;
        view_add(&view, window[i], axis, 1);
    }
    return array_read_only(view_record(a, &view));
}

/* The axes of `a`, from the longest stride to the shortest. */
static void order_by_stride(shale_array a, int ndim, int *order)
{
    const int64_t *strides = shale_strides(a);
    for (int d = 0; d < ndim; d++) {
        int at = d;
        for (; at > 0 && abs64(strides[order[at - 1]]) < abs64(strides[d]); at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
}

/* Spells each stride in steps along the axes of `a`, longest first. False if one cannot be, or if
 * the steps run off an axis. */
static bool view_of_strides(ViewRequest *view, shale_array a, const Shape *shape,
                            const int64_t *strides)
{
    const Shape *from = array_shape(a);
    if (!from)
        return false;
    const int64_t *own = shale_strides(a);
    int64_t reach[MAX_DIMS] = {0};
    view_clear(view);
    for (int d = 0; d < shape->ndim; d++) {
        view_add(view, shape->extent[d], 0, 0);
        int64_t rest = shape->extent[d] > 1 && shape_count(shape) > 0 ? strides[d] : 0;
        for (int axis = 0; axis < from->ndim && rest != 0 && rest != INT64_MIN; axis++) {
            int64_t step = from->extent[axis] > 1 && own[axis] ? rest / own[axis] : 0;
            if (step == 0)
                continue;
            int64_t span = saturating_multiply(abs64(step), shape->extent[d] - 1);
            if (step < 0 || span >= from->extent[axis] - reach[axis] ||
                view->term_count == MAX_TERMS)
                return false;
            reach[axis] += span;
            rest -= step * own[axis];
            view_step(view, axis, step);
        }
        if (rest != 0)
            return false;
    }
    return shape_count(from) > 0 || shape_count(shape) == 0;
}

shale_array shale_as_strided(shale_array a, int ndim, const int64_t *shape, const int64_t *strides)
{
    shale_context *cx = a.context;
    const Shape *from = array_shape(a);
    if (!from || !ndim_fits(cx, ndim))
        return failed_array(cx);
    Shape to = {.ndim = ndim};
    for (int d = 0; d < ndim; d++)
        if ((to.extent[d] = shape[d]) < 0)
            return context_fail(cx, ERROR_VALUE, "negative dimensions are not allowed");
    shale_scope scope = record_begin(cx);
    int order[MAX_DIMS];
    order_by_stride(a, from->ndim, order);
    a = shale_permute_dims(a, from->ndim, order);
    /* A view that keeps to the axes needs only halos. One that wraps round needs the flat array. */
    ViewRequest view;
    bool fits = view_of_strides(&view, a, &to, strides);
    if (!fits && array_is_contiguous(a)) {
        a = shale_ravel(a);
        fits = view_of_strides(&view, a, &to, strides);
    }
    if (!fits)
        return record_end(scope, context_fail(cx, ERROR_VALUE,
                                              "the strides of shape %s reach outside the array",
                                              shape_text(&to).text));
    return record_end(scope, array_read_only(view_record(a, &view)));
}
