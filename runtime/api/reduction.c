#include "runtime/api/reduction.h"

#include "runtime/api/axes.h"
#include "runtime/api/float_errors.h"
#include "runtime/context/settings.h"

static bool axes_from(shale_context *cx, int ndim, const shale_reduce_options *options,
                      DimSet *axes)
{
    /* NumPy lets a 0-d array be reduced along axis 0 or -1. */
    bool trivial = ndim == 0 && options->axes && options->axis_count == 1 &&
                   (options->axes[0] == 0 || options->axes[0] == -1);
    int list[MAX_DIMS];
    *axes = 0;
    return trivial || axes_resolve(cx, ndim, options->axis_count, options->axes, list, axes) >= 0;
}

/* The view of `a` with `shape` whose dimensions in `dims` are a's own, in order. */
static shale_array view_along(shale_array a, const Shape *shape, DimSet dims)
{
    shale_term terms[MAX_DIMS];
    int count = 0;
    for (int d = 0; d < shape->ndim; d++)
        if (dims >> d & 1) {
            terms[count] = (shale_term){.axis = count, .view_axis = d, .step = 1};
            count++;
        }
    return shale_view(a, shape->ndim, shape->extent, NULL, count, terms);
}

/* A selection's first axis stands for all those of its mask. If that axis is reduced, the mask
 * can serve as `where`, and the selection is never made. */
static bool begin_masked(Reduction *reduction, const shale_reduce_options *options)
{
    shale_array whole = reduction->a;
    shale_array mask = selection_lift(1, &whole).mask;
    if (!mask.context || options->where.context)
        return false;
    int masked = shale_ndim(mask);
    DimSet axes;
    if (masked < 1 || !axes_from(whole.context, shale_ndim(whole) - masked + 1, options, &axes) ||
        !(axes & 1))
        return false;
    DimSet leading = (1U << masked) - 1;
    reduction->a = whole;
    reduction->shape = *array_shape(whole);
    reduction->where = view_along(mask, &reduction->shape, leading);
    reduction->axes = axes << (masked - 1) | leading;
    reduction->kept = axes << (masked - 1);
    return true;
}

static void begin_plain(Reduction *reduction, const shale_reduce_options *options)
{
    shale_context *cx = reduction->a.context;
    const Shape *shape = array_shape(reduction->a);
    if (!shape || !axes_from(cx, shape->ndim, options, &reduction->axes))
        return;
    reduction->shape = *shape;
    reduction->kept = reduction->axes;
    if (!options->where.context)
        return;
    if (array_type(options->where) != TYPE_BOOL)
        context_fail(cx, ERROR_TYPE, "the `where` of %s must be of type bool", reduction->name);
    reduction->where = shale_broadcast_to(options->where, shape->ndim, shape->extent);
}

static int64_t count_along(const Shape *shape, DimSet axes)
{
    int64_t count = 1;
    for (int d = 0; d < shape->ndim; d++)
        if (axes >> d & 1)
            count = saturating_multiply(count, shape->extent[d]);
    return count;
}

bool reduction_begin(Reduction *reduction, const char *name, shale_array a,
                     const shale_reduce_options *options, SelectionUse use)
{
    static const shale_reduce_options defaults = {0};
    options = options ? options : &defaults;
    shale_context *cx = a.context;
    if (!operands_ready(name, 1, &a))
        return false;
    *reduction = (Reduction){.name = name,
                             .scope = record_begin(cx),
                             .a = a,
                             .initial = options->initial,
                             .requested = type_requested(options->dtype, options->has_dtype),
                             .ddof = options->ddof};
    if (use != SELECTION_MASKED || !begin_masked(reduction, options))
        begin_plain(reduction, options);
    if (array_is_weak(reduction->a))
        reduction->a = operand_convert(a, array_type(a));
    if (options->initial.context && shale_ndim(options->initial) != 0)
        context_fail(cx, ERROR_VALUE, "the `initial` of %s must be a scalar", name);
    if (!options->keepdims)
        reduction->kept = 0;
    reduction->count = count_along(&reduction->shape, reduction->axes);
    if (!context_active(cx))
        record_end_many(reduction->scope, 0, NULL);
    return context_active(cx);
}

static shale_array sum_part(shale_array part, const void *axes)
{
    const Shape *shape = array_shape(part);
    DimSet along = *(const DimSet *)axes;
    int64_t count = shape ? count_along(shape, along) : 0;
    if (count < 2)
        return record_reduce(OP_add, part, along);
    return array_sum_reproducibly(part, along, count);
}

shale_array array_reduce(Op op, shale_array a, DimSet axes)
{
    Type type = array_type(a);
    unsigned traps = float_traps(a.context);
    shale_scope scope = record_begin(a.context);
    shale_array wide = operand_convert(a, type_widened(type));
    bool is_exact =
        op == OP_add && type_is(type, KIND_INEXACT) && context_is_reproducible(a.context);
    shale_array result = operand_convert(
        is_exact ? array_by_parts(wide, sum_part, &axes) : record_reduce(op, wide, axes), type);
    if (traps)
        float_errors_raise(traps, "reduce", float_errors_of_fold(op, a, axes, result));
    return record_end(scope, result);
}

shale_array reduction_fold(const Reduction *reduction, Op op, shale_array values)
{
    Scalar identity;
    Type type = array_type(values);
    if (reduction->where.context && op_identity(op, type, &identity))
        values =
            shale_where(reduction->where, values, record_scalar(values.context, type, &identity));
    return array_reduce(op, values, reduction->axes);
}

/* Puts back those of the reduced axes that are in `shown`, with extent 1. */
static shale_array show_axes(const Reduction *reduction, shale_array folded, DimSet shown)
{
    Shape shape = {0};
    DimSet own = 0;
    for (int d = 0; d < reduction->shape.ndim; d++) {
        bool reduced = reduction->axes >> d & 1;
        if (!reduced)
            own |= 1U << shape.ndim;
        if (!reduced || shown >> d & 1)
            shape.extent[shape.ndim++] = reduced ? 1 : reduction->shape.extent[d];
    }
    return shown ? view_along(folded, &shape, own) : folded;
}

shale_array reduction_spread(const Reduction *reduction, shale_array folded)
{
    return show_axes(reduction, folded, reduction->axes);
}

void reduction_require_elements(const Reduction *reduction)
{
    if (reduction->count == 0)
        context_fail(reduction->scope.context, ERROR_VALUE,
                     "zero-size array to reduction operation %s which has no identity",
                     reduction->name);
}

shale_array reduction_end(const Reduction *reduction, shale_array folded)
{
    return record_end(reduction->scope, show_axes(reduction, folded, reduction->kept));
}
