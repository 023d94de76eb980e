#include "runtime/api/axes.h"

bool ndim_fits(shale_context *cx, int64_t ndim)
{
    if (ndim >= 0 && ndim <= MAX_DIMS)
        return true;
    context_fail(cx, ERROR_VALUE, "an array has 0 to %d dimensions, not %lld", MAX_DIMS,
                 (long long)ndim);
    return false;
}

int axes_resolve(shale_context *cx, int ndim, int count, const int *axes, int *resolved,
                 DimSet *set)
{
    count = axes ? count : ndim;
    *set = 0;
    for (int i = 0; i < count; i++) {
        int axis = axes ? axes[i] : i;
        if (!axis_resolve(cx, ndim, &axis))
            return -1;
        if (*set >> axis & 1) {
            context_fail(cx, ERROR_VALUE, "repeated axis %d", axis);
            return -1;
        }
        *set |= 1U << axis;
        resolved[i] = axis;
    }
    return count < 0 ? 0 : count;
}

const Shape *array_along(shale_array *a, int *axis)
{
    if (*axis == SHALE_FLAT) {
        *a = shale_reshape(*a, 1, &(int64_t){-1});
        *axis = 0;
    }
    const Shape *shape = array_shape(*a);
    return shape && axis_resolve(a->context, shape->ndim, axis) ? shape : NULL;
}

shale_array array_range(shale_array a, int axis, int64_t start, int64_t count, int64_t step)
{
    const Shape *shape = array_shape(a);
    if (!shape)
        return failed_array(a.context);
    ViewRequest view;
    view_clear(&view);
    view.start[axis] = count > 0 ? start : 0;
    for (int d = 0; d < shape->ndim; d++)
        view_add(&view, d == axis ? count : shape->extent[d], d, d == axis ? step : 1);
    return view_record(a, &view);
}
