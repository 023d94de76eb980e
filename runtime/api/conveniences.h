/* What the compositions of shale/conveniences.h share. */
#ifndef RUNTIME_API_CONVENIENCES_H
#define RUNTIME_API_CONVENIENCES_H

#include "runtime/api/formula.h"

/* Opens a scope if the operands are usable. Then they have shapes, whatever fails later. Either way
 * the scope names their context. */
static inline bool composition_begin(shale_scope *scope, const char *name, int count,
                                     const shale_array *operands, Shape *shapes)
{
    *scope = (shale_scope){.context = operands_context(count, operands)};
    if (!operands_ready(name, count, operands))
        return false;
    for (int i = 0; i < count; i++) {
        const Shape *shape = array_shape(operands[i]);
        if (!shape)
            return false;
        if (shapes)
            shapes[i] = *shape;
    }
    *scope = record_begin(scope->context);
    return true;
}

/* Ends the scope with a ValueError. */
#define composition_refuse(scope, ...) \
    record_end(scope, context_fail((scope).context, ERROR_VALUE, __VA_ARGS__))

/* a[..., start:stop, ...], and a[..., index] along the last axis. */
static inline shale_array array_range(shale_array a, int axis, int64_t start, int64_t stop)
{
    return shale_slice_axis(a, axis, start, stop, 1);
}

static inline shale_array array_component(shale_array a, int64_t index)
{
    return shale_index(a, 2,
                       (shale_subscript[]){{.kind = SHALE_SUBSCRIPT_ELLIPSIS},
                                           {.kind = SHALE_SUBSCRIPT_INTEGER, .start = index}});
}

/* `a` itself if it is inexact, and else as float64. */
static inline shale_array array_inexact(shale_array a)
{
    return operand_convert(a, type_is(array_type(a), KIND_INEXACT) ? array_type(a) : TYPE_FLOAT64);
}

#endif
