#include "runtime/api/float_errors.h"

#include "runtime/context/ranks.h"

#include <math.h>

/* In the order in which NumPy reports them. */
static const struct {
    shale_float_error bit;
    const char *name;
} kinds[] = {{SHALE_FLOAT_DIVIDE, "divide by zero"},
             {SHALE_FLOAT_OVER, "overflow"},
             {SHALE_FLOAT_UNDER, "underflow"},
             {SHALE_FLOAT_INVALID, "invalid value"}};

unsigned shale_geterr(const shale_context *cx)
{
    return cx ? context_errors(cx)->float_traps : 0;
}

unsigned shale_seterr(shale_context *cx, unsigned raised)
{
    unsigned old = shale_geterr(cx);
    if (raised & ~(unsigned)SHALE_FLOAT_ALL)
        context_fail(cx, ERROR_VALUE, "%u is not a set of shale_float_error", raised);
    else if (cx)
        context_errors(cx)->float_traps = raised;
    return old;
}

unsigned float_traps(const shale_context *cx)
{
    unsigned traps = shale_geterr(cx);
    return traps && record_is_exposed(cx) && !context_is_planning(cx) ? traps : 0;
}

/* ---- Conditions ---- */

static shale_array both(shale_array a, shale_array b)
{
    return shale_logical_and(a, b);
}

static shale_array unless(shale_array a, shale_array b)
{
    return both(a, shale_logical_not(b));
}

static shale_array is_zero(shale_array a)
{
    return shale_logical_not(a);
}

static shale_array is_tiny(shale_array a)
{
    shale_float_info info = {0};
    shale_finfo(shale_dtype(a), &info);
    return shale_less(shale_absolute(a), shale_scalar(a.context, info.smallest_normal));
}

static shale_array error_if(shale_array condition, shale_float_error error)
{
    return array_scaled(record_cast(condition, TYPE_UINT8), error);
}

/* What is true of the values that went into an element. */
typedef struct {
    shale_array has_nan, has_infinity, has_zero;
} Sources;

static Sources sources_of(shale_array a)
{
    return (Sources){shale_isnan(a), shale_isinf(a), is_zero(a)};
}

static Sources sources_along(shale_array a, DimSet axes)
{
    Sources each = sources_of(a);
    return (Sources){record_reduce(OP_bitwise_or, each.has_nan, axes),
                     record_reduce(OP_bitwise_or, each.has_infinity, axes),
                     record_reduce(OP_bitwise_or, each.has_zero, axes)};
}

static Sources sources_joined(Sources a, Sources b)
{
    return (Sources){shale_logical_or(a.has_nan, b.has_nan),
                     shale_logical_or(a.has_infinity, b.has_infinity),
                     shale_logical_or(a.has_zero, b.has_zero)};
}

/* A new infinity is a division by zero `at_pole`, and an overflow elsewhere. `underflows` holds
 * where a result of finite numbers that are not zero has lost precision. Either may be omitted. */
static shale_array classify(shale_array result, Sources sources, shale_array at_pole,
                            shale_array underflows)
{
    shale_array special = shale_logical_or(sources.has_nan, sources.has_infinity);
    shale_array infinite = unless(shale_isinf(result), special);
    shale_array errors = error_if(infinite, SHALE_FLOAT_OVER);
    if (at_pole.context)
        errors = shale_where(at_pole, error_if(infinite, SHALE_FLOAT_DIVIDE), errors);
    if (underflows.context)
        errors = shale_bitwise_or(
            errors, error_if(unless(underflows, shale_logical_or(special, sources.has_zero)),
                             SHALE_FLOAT_UNDER));
    return shale_bitwise_or(
        errors, error_if(unless(shale_isnan(result), sources.has_nan), SHALE_FLOAT_INVALID));
}

/* ---- Ufuncs ---- */

static bool divides(Op op)
{
    return op == OP_divide || op == OP_floor_divide || op == OP_quotient || op == OP_remainder ||
           op == OP_fmod;
}

static shale_array poles(const shale_ufunc *ufunc, shale_array a, shale_array b)
{
    Op op = ufunc->op;
    Formula *formula = ufunc->formula;
    if (divides(op))
        return is_zero(b);
    if (formula == formula_power || formula == formula_reciprocal || formula == formula_rsqrt)
        return is_zero(a);
    bool never_overflows =
        op == OP_log || op == OP_log2 || op == OP_log10 || op == OP_log1p || op == OP_arctanh;
    return shale_scalar_bool(a.context, never_overflows);
}

/* A tiny product or quotient is no underflow if it is exact. Then scaling changes none of its bits.
 */
static shale_array underflows(const shale_ufunc *ufunc, shale_array a, shale_array b,
                              shale_array result)
{
    Op op = ufunc->op;
    Formula *formula = ufunc->formula;
    if (op == OP_exp || op == OP_exp2 || formula == formula_power ||
        formula == formula_reciprocal || formula == formula_square)
        return is_tiny(result);
    if (op != OP_multiply && op != OP_divide)
        return (shale_array){0};
    Type wide = type_promote(array_type(result), TYPE_FLOAT64);
    shale_array scaled[] = {array_scaled(record_cast(a, wide), 0x1p54), b};
    shale_array differs = shale_not_equal(record_map(op, wide, 2, scaled),
                                          array_scaled(record_cast(result, wide), 0x1p54));
    return both(is_tiny(result), shale_logical_or(is_zero(result), differs));
}

/* A result that wrapped is off by at least 2^bits, which the rounding of float64 cannot hide. */
static shale_array has_wrapped(Op op, shale_array a, shale_array b, shale_array result, int bits)
{
    shale_array rounded = record_map(op, TYPE_FLOAT64, op_info[op].arity, (shale_array[]){a, b});
    shale_array gap = shale_absolute(shale_subtract(rounded, result));
    return shale_greater(gap, constant_like(gap, ldexp(1, bits - 1)));
}

static shale_array integer_errors(const shale_ufunc *ufunc, shale_array a, shale_array b,
                                  shale_array result)
{
    shale_integer_info info = {0};
    shale_iinfo(shale_dtype(a), &info);
    Op op = ufunc->op;
    /* As in NumPy, arrays wrap and scalars overflow. */
    if (shale_ndim(result) == 0 &&
        (op == OP_add || op == OP_subtract || op == OP_multiply || op == OP_negative))
        return error_if(has_wrapped(op, a, b, result, info.bits), SHALE_FLOAT_OVER);
    if (ufunc->formula == formula_reciprocal)
        return error_if(is_zero(a), SHALE_FLOAT_DIVIDE);
    if (!divides(op))
        return (shale_array){0};
    shale_array errors = error_if(is_zero(b), SHALE_FLOAT_DIVIDE);
    if (info.min == 0 || op == OP_remainder || op == OP_fmod)
        return errors;
    shale_array wraps = both(array_equals(a, (double)info.min), array_equals(b, -1));
    return shale_bitwise_or(errors, error_if(wraps, SHALE_FLOAT_OVER));
}

shale_array float_errors_of_ufunc(const shale_ufunc *ufunc, Type type, const shale_array *operands,
                                  shale_array result)
{
    if (!type_is(array_type(result), KIND_NUMBER))
        return (shale_array){0};
    shale_array last = operands[ufunc->arity - 1];
    shale_array a = operand_convert(operands[0], type), b = operand_convert(last, type);
    if (type_is(array_type(result), KIND_INTEGER))
        return integer_errors(ufunc, a, b, result);
    shale_array errors = classify(result, sources_joined(sources_of(a), sources_of(b)),
                                  poles(ufunc, a, b), underflows(ufunc, a, b, result));
    for (int i = 0; i < ufunc->arity; i++) {
        shale_array narrowed = unless(shale_isinf(i ? b : a), shale_isinf(operands[i]));
        if (array_type(operands[i]) != type)
            errors = shale_bitwise_or(errors, error_if(narrowed, SHALE_FLOAT_OVER));
    }
    return errors;
}

/* ---- Casts, folds and the rest ---- */

shale_array float_errors_of_cast(shale_array a, Type type)
{
    Type from = array_type(a);
    shale_integer_info info;
    if (type_is(from, KIND_INEXACT) && shale_iinfo((shale_type)type, &info)) {
        shale_array whole = shale_trunc(record_cast(a, TYPE_FLOAT64));
        shale_array fits = both(shale_less_equal(constant_like(whole, (double)info.min), whole),
                                shale_less(whole, constant_like(whole, (double)info.max + 1)));
        return error_if(shale_logical_not(fits), SHALE_FLOAT_INVALID);
    }
    if (!type_is(type, KIND_INEXACT) ||
        shale_can_cast((shale_type)from, (shale_type)type, SHALE_CAST_SAFE))
        return (shale_array){0};
    shale_array result = record_cast(a, type), lost = {0};
    if (!array_is_weak(a))
        lost = both(is_tiny(result), shale_not_equal(result, a));
    return classify(result, sources_of(a), (shale_array){0}, lost);
}

static shale_array fold_errors(Op op, Sources sources, shale_array result)
{
    return classify(result, sources, divides(op) ? sources.has_zero : (shale_array){0},
                    op == OP_multiply ? is_tiny(result) : (shale_array){0});
}

shale_array float_errors_of_fold(Op op, shale_array a, DimSet axes, shale_array result)
{
    if (!type_is(array_type(a), KIND_INEXACT) || (op != OP_add && op != OP_multiply))
        return (shale_array){0};
    return fold_errors(op, sources_along(a, axes), result);
}

void float_errors_raise(unsigned traps, const char *operation, shale_array errors)
{
    if (!errors.context)
        return;
    int64_t found = shale_item_int(record_reduce(OP_bitwise_or, errors, ALL_DIMS));
    for (int k = 0; k < COUNT_OF(kinds); k++)
        if (found & traps & kinds[k].bit)
            context_fail(errors.context, ERROR_FLOATING_POINT, "%s encountered in %s",
                         kinds[k].name, operation);
}

void float_check_cast(shale_array a, Type type)
{
    unsigned traps = float_traps(a.context);
    if (!traps)
        return;
    shale_scope scope = record_begin(a.context);
    float_errors_raise(traps, "cast", float_errors_of_cast(a, type));
    record_end_many(scope, 0, NULL);
}

shale_array float_check_mixed(const char *operation, Op op, int count, const shale_array *operands,
                              shale_array result)
{
    unsigned traps = float_traps(result.context);
    if (!traps || !type_is(array_type(result), KIND_INEXACT))
        return result;
    shale_scope scope = record_begin(result.context);
    Sources sources = sources_along(operands[0], ALL_DIMS);
    for (int i = 1; i < count; i++)
        sources = sources_joined(sources, sources_along(operands[i], ALL_DIMS));
    float_errors_raise(traps, operation, fold_errors(op, sources, result));
    record_end_many(scope, 0, NULL);
    if (context_active(result.context))
        return result;
    shale_release(result);
    return failed_array(result.context);
}
