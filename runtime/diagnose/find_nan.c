#include "runtime/diagnose/find_nan.h"

#include "runtime/context/ranks.h"
#include "runtime/context/texts.h"
#include "runtime/record/record.h"

static shale_array is_nan(shale_array a)
{
    return record_map(OP_not_equal, array_type(a), 2, (shale_array[]){a, a});
}

static shale_array flat_index(shale_context *cx, const Shape *shape)
{
    return shale_reshape(record_index(cx, &(Shape){1, {shape_count(shape)}}, 0), shape->ndim,
                         shape->extent);
}

shale_array find_nan(shale_array result, const char *operation, int count,
                     const shale_array *operands)
{
    shale_context *cx = result.context;
    const Shape *shape = array_shape(result);
    if (!shape || context_is_planning(cx) ||
        !type_is(array_type(result), KIND_FLOAT | KIND_COMPLEX))
        return result;
    context_recording(cx)->check = NULL;
    shale_scope scope = record_begin(cx);
    shale_array fresh = is_nan(result);
    for (int i = 0; i < count; i++) {
        shale_array old = is_nan(operands[i]);
        if (shale_ndim(old) > shape->ndim)
            old = record_reduce(OP_bitwise_or, old, ALL_DIMS);
        fresh = record_map(OP_less, TYPE_BOOL, 2, (shale_array[]){old, fresh});
    }
    shale_array places =
        record_map(OP_select, TYPE_INT64, 3,
                   (shale_array[]){fresh, flat_index(cx, shape), shale_scalar_int(cx, INT64_MAX)});
    int64_t first = shale_item_int(record_reduce(OP_minimum, places, ALL_DIMS));
    if (shale_ok(cx) && first != INT64_MAX) {
        Shape index = *shape;
        for (int d = shape->ndim; d--; first /= shape->extent[d])
            index.extent[d] = first % shape->extent[d];
        Location at = *context_location(cx);
        context_fail(cx, ERROR_STRICT, "%s:%d: %s made the first NaN, at index %s of %s",
                     at.file ? at.file : "(no location)", at.line, operation,
                     shape_text(&index).text, shape_text(shape).text);
    }
    record_end_many(scope, 1, &result);
    context_recording(cx)->check = find_nan;
    return context_active(cx) ? result : failed_array(cx);
}
