/* ufunc.outer, .accumulate and .at. reduce.c has .reduce. */
#include "runtime/api/by_op.h"
#include "runtime/api/float_errors.h"
#include "runtime/api/ufunc.h"

static bool is_binary(shale_context *cx, const shale_ufunc *ufunc, const char *method)
{
    if (!ufunc || ufunc->arity != 2)
        context_fail(cx, ERROR_VALUE, "%s is only supported for binary functions", method);
    return context_active(cx);
}

bool ufunc_folds(shale_context *cx, const shale_ufunc *ufunc, const char *method)
{
    if (is_binary(cx, ufunc, method) && (ufunc->rule == RULE_COMPARE || ufunc->op == OP_complex))
        context_fail(cx, ERROR_TYPE, "%s.%s needs a result of the operands' type", ufunc->name,
                     method);
    return context_active(cx);
}

Type ufunc_fold_type(const shale_ufunc *ufunc, shale_array a, shale_type requested)
{
    Type type = array_type(a);
    if (requested == SHALE_AUTO && (ufunc->op == OP_add || ufunc->op == OP_multiply) &&
        type_is(type, KIND_EXACT))
        return type_is(type, KIND_UNSIGNED) ? TYPE_UINT64 : TYPE_INT64;
    return ufunc_type(ufunc, (shale_array[]){a, a}, requested);
}

/* As ufunc_op, but a power is a table operation too when no exponent is looked at. */
static Op step_op(shale_context *cx, const shale_ufunc *ufunc, Type type, const char *method)
{
    Op op = ufunc_op(ufunc, type);
    if (ufunc->formula == formula_power)
        op = type_is(type, KIND_INTEGER) ? OP_int_power : OP_power;
    if (op == OP_COUNT || ufunc->arity != 2)
        context_fail(cx, ERROR_UNSUPPORTED, "%s.%s is not supported", ufunc->name, method);
    return op;
}

shale_array shale_apply_outer(const shale_ufunc *ufunc, shale_array a, shale_array b,
                              const shale_ufunc_options *options)
{
    shale_array operands[] = {a, b};
    shale_context *cx = operands_context(2, operands);
    if (!operands_ready("outer", 2, operands) || !is_binary(cx, ufunc, "outer"))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    record_expose_steps(scope);
    int last[MAX_DIMS];
    int count = shale_ndim(b);
    for (int i = 0; i < count; i++)
        last[i] = -1 - i;
    /* NumPy makes arrays of scalars here, so they are not weak. */
    operands[0] = shale_expand_dims(operand_convert(a, array_type(a)), count, last);
    operands[1] = operand_convert(b, array_type(b));
    shale_array result = shale_apply(ufunc, operands, options);
    if (!options || !options->out.context)
        return record_end(scope, result);
    record_end_many(scope, 0, NULL);
    return result;
}

shale_array shale_apply_accumulate(const shale_ufunc *ufunc, shale_array a, int axis,
                                   shale_type type)
{
    shale_context *cx = a.context;
    if (!operands_ready("accumulate", 1, &a) || !ufunc_folds(cx, ufunc, "accumulate"))
        return failed_array(cx);
    Type working = ufunc_fold_type(ufunc, a, type);
    Op op = step_op(cx, ufunc, working, "accumulate");
    if (!context_active(cx))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    record_expose_steps(scope);
    if (op == OP_int_power)
        exponents_checked(shale_slice_axis(a, axis, 1, SHALE_OMITTED, 1));
    return record_end(scope, scan_by_op(op, operand_convert(a, working), axis));
}

static void update_at(const char *name, Op op, shale_array a, int count,
                      const shale_subscript *subscripts, shale_array b)
{
    if (op == OP_int_power)
        b = exponents_checked(b);
    bool is_checked = shale_geterr(a.context);
    shale_array operands[] = {is_checked ? shale_index(a, count, subscripts) : a, b};
    if (is_checked)
        operands[0] = shale_copy(operands[0]);
    scatter_by_op(op, a, count, subscripts, b);
    if (is_checked)
        float_check_mixed(name, op, 2, operands, shale_index(a, count, subscripts));
}

shale_status shale_apply_at(const shale_ufunc *ufunc, shale_array a, int count,
                            const shale_subscript *subscripts, shale_array b)
{
    shale_array operands[] = {a, b};
    shale_context *cx = operands_context(2, operands);
    if (!cx)
        return SHALE_ERROR_HANDLE;
    shale_scope scope = record_begin(cx);
    record_expose_steps(scope);
    if (ufunc && ufunc->arity == 1)
        context_fail(cx, ERROR_UNSUPPORTED, "%s.at is not supported", ufunc->name);
    if (operands_ready("at", 2, operands) && ufunc_folds(cx, ufunc, "at")) {
        /* Each step runs in a's type, which is right only if NumPy's would be of the same kind. */
        Type type = ufunc_type(ufunc, operands, SHALE_AUTO);
        Type own = array_type(a);
        bool alike = type == own || (type_is(type, KIND_INTEGER) && type_is(own, KIND_INTEGER)) ||
                     (type != TYPE_BOOL &&
                      shale_can_cast((shale_type)type, (shale_type)own, SHALE_CAST_SAME_KIND));
        if (!alike)
            context_fail(cx, ERROR_TYPE, "%s.at computes in %s, and cannot update an array of %s",
                         ufunc->name, type_info[type].name, type_info[own].name);
        Op op = step_op(cx, ufunc, own, "at");
        if (context_active(cx))
            update_at(ufunc->name, op, a, count, subscripts, operand_convert(b, own));
    }
    return record_end_many(scope, 0, NULL);
}
