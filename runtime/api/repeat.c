/* Arrays made of shifted or repeated copies of one: pad, roll, tile and repeat. */
#include "runtime/api/axes.h"
#include "runtime/api/require.h"

static void copy_range(shale_array to, int64_t to_start, shale_array from, int64_t from_start,
                       int axis, int64_t count, int64_t step)
{
    if (count > 0)
        shale_assign(array_range(to, axis, to_start, count, 1),
                     array_range(from, axis, from_start, count, step));
}

/* Fills the `width` places of `a` that follow the `extent` given ones along `axis`. */
static void extend(shale_array a, int axis, int64_t extent, int64_t width, shale_pad_mode mode)
{
    if (mode == SHALE_PAD_EDGE || extent == 1) {
        copy_range(a, extent, a, extent - 1, axis, width, 0);
        return;
    }
    int64_t skipped = mode == SHALE_PAD_REFLECT, filled = extent, period = extent;
    if (mode != SHALE_PAD_WRAP) {
        int64_t mirrored = min64(width, extent - skipped);
        copy_range(a, extent, a, extent - 1 - skipped, axis, mirrored, -1);
        filled += mirrored;
        period = 2 * (extent - skipped);
    }
    /* From here on it is periodic, so each copy can double what there is. */
    while (filled < extent + width) {
        int64_t shift = filled / period * period, count = min64(shift, extent + width - filled);
        copy_range(a, filled, a, filled - shift, axis, count, 1);
        filled += count;
    }
}

static bool padded_shape(shale_context *cx, const Shape *shape, const int64_t *before,
                         const int64_t *after, shale_pad_mode mode, Shape *padded)
{
    *padded = *shape;
    if ((unsigned)mode > SHALE_PAD_SYMMETRIC)
        context_fail(cx, ERROR_VALUE, "%d is not a shale_pad_mode", (int)mode);
    for (int d = 0; d < shape->ndim; d++) {
        int64_t room = INT64_MAX - shape->extent[d];
        if (before[d] < 0 || after[d] < 0 || before[d] > room - after[d])
            context_fail(cx, ERROR_VALUE, "cannot pad axis %d by %lld and %lld", d,
                         (long long)before[d], (long long)after[d]);
        else if (shape->extent[d] == 0 && before[d] + after[d] > 0 && mode != SHALE_PAD_CONSTANT)
            context_fail(cx, ERROR_VALUE, "only a constant can extend the empty axis %d", d);
        else
            padded->extent[d] += before[d] + after[d];
    }
    return context_active(cx);
}

shale_array shale_pad(shale_array a, const int64_t *before, const int64_t *after,
                      shale_pad_mode mode, shale_array constants)
{
    shale_context *cx = a.context;
    const Shape *shape = array_shape(a);
    Shape padded;
    if (!shape || !padded_shape(cx, shape, before, after, mode, &padded))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    /* Level d is whole along the first d axes, and shows just `a`'s place along the others. */
    shale_array levels[MAX_DIMS + 1];
    levels[shape->ndim] = shale_zeros(cx, shale_dtype(a), padded.ndim, padded.extent);
    for (int d = shape->ndim - 1; d >= 0; d--)
        levels[d] = array_range(levels[d + 1], d, before[d], shape->extent[d], 1);
    shale_assign(levels[0], a);
    if (mode == SHALE_PAD_CONSTANT && constants.context)
        constants = shale_broadcast_to(constants, 2, (int64_t[]){shape->ndim, 2});
    for (int d = 0; d < shape->ndim; d++) {
        for (int side = 0; side < 2; side++) {
            int64_t extent = shape->extent[d], width = side ? after[d] : before[d];
            if (width == 0 || (mode == SHALE_PAD_CONSTANT && !constants.context))
                continue;
            /* The side before is the side after, seen backwards. */
            int64_t start = side ? before[d] : before[d] + extent - 1;
            shale_array half = array_range(levels[d + 1], d, start, extent + width, side ? 1 : -1);
            if (mode == SHALE_PAD_CONSTANT)
                shale_assign(array_range(half, d, extent, width, 1),
                             shale_view(constants, 0, NULL, (int64_t[]){d, side}, 0, NULL));
            else
                extend(half, d, extent, width, mode);
        }
    }
    return record_end(scope, levels[shape->ndim]);
}

shale_array shale_roll(shale_array a, int count, const int64_t *shifts, const int *axes)
{
    shale_context *cx = a.context;
    shale_scope scope = record_begin(cx);
    shale_array rolled = axes ? shale_copy(a) : shale_flatten(a);
    const Shape *shape = array_shape(rolled), *original = array_shape(a);
    for (int i = 0; shape && i < count; i++) {
        int axis = axes ? axes[i] : 0;
        if (!axis_resolve(cx, shape->ndim, &axis) || shape->extent[axis] == 0)
            continue;
        int64_t extent = shape->extent[axis], shift = shifts[i] % extent;
        if (shift == 0)
            continue;
        shift += shift < 0 ? extent : 0;
        shale_array next = shale_empty_like(rolled, SHALE_AUTO);
        copy_range(next, shift, rolled, 0, axis, extent - shift, 1);
        copy_range(next, 0, rolled, extent - shift, axis, shift, 1);
        rolled = next;
    }
    if (!axes && original)
        rolled = shale_reshape(rolled, original->ndim, original->extent);
    return record_end(scope, rolled);
}

/* Repeats `axis` as a whole, or else each of its elements. The result may be a view. */
static shale_array repeat_axis(shale_array a, int axis, int64_t repeats, bool as_whole)
{
    const Shape *shape = array_shape(a);
    if (shape && repeats < 0)
        return context_fail(a.context, ERROR_VALUE, "cannot repeat %lld times", (long long)repeats);
    if (!shape || repeats == 1 || !ndim_fits(a.context, shape->ndim + 1))
        return a;
    ViewRequest view;
    view_clear(&view);
    for (int d = 0; d < shape->ndim; d++) {
        if (d == axis && as_whole)
            view_add(&view, repeats, 0, 0);
        view_add(&view, shape->extent[d], d, 1);
        if (d == axis && !as_whole)
            view_add(&view, repeats, 0, 0);
    }
    Shape merged = *shape;
    merged.extent[axis] = saturating_multiply(merged.extent[axis], repeats);
    return shale_reshape(view_record(a, &view), merged.ndim, merged.extent);
}

shale_array shale_tile(shale_array a, int count, const int64_t *repeats)
{
    if (!ndim_fits(a.context, count))
        return failed_array(a.context);
    shale_scope scope = record_begin(a.context);
    for (int ndim = shale_ndim(a); ndim < count; ndim++)
        a = shale_expand_dims(a, 1, &(int){0});
    for (int i = count - 1, axis = shale_ndim(a) - 1; i >= 0; i--, axis--)
        a = repeat_axis(a, axis, repeats[i], true);
    return record_end(scope, shale_copy(a));
}

shale_array shale_repeat(shale_array a, int64_t repeats, int axis)
{
    shale_scope scope = record_begin(a.context);
    a = shale_atleast(a, 1);
    array_along(&a, &axis);
    return record_end(scope, shale_copy(repeat_axis(a, axis, repeats, false)));
}

shale_array shale_repeat_by(shale_array a, shale_array repeats, int axis)
{
    static const DataCheck check = {ERROR_VALUE, "repeats may not contain negative values"};
    shale_context *cx = a.context;
    if (!type_is(array_type(repeats), KIND_EXACT))
        return context_fail(cx, ERROR_TYPE, "repeats must be integers");
    shale_scope scope = record_begin(cx);
    a = shale_atleast(a, 1);
    const Shape *shape = array_along(&a, &axis);
    if (!shape)
        return record_end(scope, failed_array(cx));
    repeats = shale_broadcast_to(record_cast(repeats, TYPE_INT64), 1, &shape->extent[axis]);
    repeats = array_require_range(repeats, (ValueRange){0, INT64_MAX}, &check);
    int64_t total = shale_item_int(shale_sum(repeats, NULL));
    shale_array sources = shale_searchsorted(shale_cumsum(repeats, 0, SHALE_AUTO),
                                             shale_arange(cx, SHALE_INT64, 0, total, 1), true);
    return record_end(scope, shale_take(a, sources, axis, SHALE_BOUNDS_CLIP));
}
