/* Views that reorder, add, drop or reverse axes. */
#include "runtime/api/axes.h"

/* An entry of `order` that is negative makes a new axis. */
static shale_array arrange(shale_array a, const Shape *shape, int count, const int *order)
{
    ViewRequest view;
    view_clear(&view);
    for (int i = 0; i < count; i++)
        view_add(&view, order[i] < 0 ? 1 : shape->extent[order[i]], order[i], 1);
    return view_record(a, &view);
}

shale_array shale_transpose(shale_array a)
{
    const Shape *shape = array_shape(a);
    if (!shape)
        return failed_array(a.context);
    int order[MAX_DIMS];
    for (int d = 0; d < shape->ndim; d++)
        order[d] = shape->ndim - 1 - d;
    return arrange(a, shape, shape->ndim, order);
}

shale_array shale_permute_dims(shale_array a, int count, const int *axes)
{
    const Shape *shape = array_shape(a);
    int order[MAX_DIMS];
    DimSet named;
    if (shape && count != shape->ndim)
        return context_fail(a.context, ERROR_VALUE,
                            "axes don't match array: %d given for %d dimensions", count,
                            shape->ndim);
    if (!shape || axes_resolve(a.context, shape->ndim, count, axes, order, &named) < 0)
        return failed_array(a.context);
    return arrange(a, shape, count, order);
}

shale_array shale_swapaxes(shale_array a, int first, int second)
{
    const Shape *shape = array_shape(a);
    if (!shape || !axis_resolve(a.context, shape->ndim, &first) ||
        !axis_resolve(a.context, shape->ndim, &second))
        return failed_array(a.context);
    int order[MAX_DIMS];
    for (int d = 0; d < shape->ndim; d++)
        order[d] = d == first ? second : d == second ? first : d;
    return arrange(a, shape, shape->ndim, order);
}

shale_array shale_matrix_transpose(shale_array a)
{
    const Shape *shape = array_shape(a);
    if (shape && shape->ndim < 2)
        return context_fail(a.context, ERROR_VALUE,
                            "a matrix transpose needs at least 2 dimensions, not %d", shape->ndim);
    return shale_swapaxes(a, -1, -2);
}

shale_array shale_moveaxis(shale_array a, int count, const int *sources, const int *destinations)
{
    const Shape *shape = array_shape(a);
    int from[MAX_DIMS], to[MAX_DIMS], order[MAX_DIMS];
    DimSet moved, taken;
    if (!shape || axes_resolve(a.context, shape->ndim, count, sources, from, &moved) < count ||
        axes_resolve(a.context, shape->ndim, count, destinations, to, &taken) < count)
        return failed_array(a.context);
    for (int d = 0, next = 0; d < shape->ndim; d++) {
        while (moved >> next & 1)
            next++;
        order[d] = taken >> d & 1 ? d : next++;
    }
    for (int i = 0; i < count; i++)
        order[to[i]] = from[i];
    return arrange(a, shape, shape->ndim, order);
}

shale_array shale_squeeze(shale_array a, int count, const int *axes)
{
    const Shape *shape = array_shape(a);
    int order[MAX_DIMS], kept = 0;
    DimSet named;
    if (!shape || axes_resolve(a.context, shape->ndim, count, axes, order, &named) < 0)
        return failed_array(a.context);
    for (int d = 0; d < shape->ndim; d++) {
        bool is_named = named >> d & 1;
        if (axes && is_named && shape->extent[d] != 1)
            return context_fail(a.context, ERROR_VALUE,
                                "cannot squeeze out axis %d of shape %s: its size is not one", d,
                                shape_text(shape).text);
        if (!is_named || shape->extent[d] != 1)
            order[kept++] = d;
    }
    return arrange(a, shape, kept, order);
}

shale_array shale_expand_dims(shale_array a, int count, const int *axes)
{
    const Shape *shape = array_shape(a);
    int order[MAX_DIMS];
    DimSet added = 0;
    if (!shape || !ndim_fits(a.context, count) || !ndim_fits(a.context, shape->ndim + count) ||
        (count && axes_resolve(a.context, shape->ndim + count, count, axes, order, &added) < 0))
        return failed_array(a.context);
    for (int d = 0, next = 0; d < shape->ndim + count; d++)
        order[d] = added >> d & 1 ? -1 : next++;
    return arrange(a, shape, shape->ndim + count, order);
}

shale_array shale_atleast(shale_array a, int ndim)
{
    const Shape *shape = array_shape(a);
    if (!shape || !ndim_fits(a.context, ndim))
        return failed_array(a.context);
    int axes[MAX_DIMS], count = (int)max64(0, ndim - shape->ndim);
    for (int i = 0; i < count; i++)
        axes[i] = i;
    if (ndim == 3 && count > 0)
        axes[count - 1] = 2;
    return shale_expand_dims(a, count, axes);
}

shale_array shale_flip(shale_array a, int count, const int *axes)
{
    const Shape *shape = array_shape(a);
    int resolved[MAX_DIMS];
    DimSet flipped;
    if (!shape || axes_resolve(a.context, shape->ndim, count, axes, resolved, &flipped) < 0)
        return failed_array(a.context);
    ViewRequest view;
    view_clear(&view);
    for (int d = 0; d < shape->ndim; d++) {
        view.start[d] = flipped >> d & 1 ? max64(0, shape->extent[d] - 1) : 0;
        view_add(&view, shape->extent[d], d, flipped >> d & 1 ? -1 : 1);
    }
    return view_record(a, &view);
}

bool array_is_contiguous(shale_array a)
{
    const Shape *shape = array_shape(a);
    if (!shape)
        return false;
    const int64_t *strides = shale_strides(a);
    int64_t dense[MAX_DIMS];
    shape_strides(shape, dense);
    for (int d = 0; d < shape->ndim; d++)
        if (shape->extent[d] > 1 && strides[d] != dense[d])
            return shape_count(shape) == 0;
    return true;
}

shale_array shale_flatten(shale_array a)
{
    shale_scope scope = record_begin(a.context);
    return record_end(scope, shale_copy(shale_reshape(a, 1, &(int64_t){-1})));
}

shale_array shale_ravel(shale_array a)
{
    return array_is_contiguous(a) ? shale_reshape(a, 1, &(int64_t){-1}) : shale_flatten(a);
}
