/* The element-wise functions that are not ufuncs. */
#include "runtime/api/formula.h"

#include <math.h>

shale_array shale_where(shale_array condition, shale_array a, shale_array b)
{
    shale_array operands[] = {condition, a, b};
    shale_context *cx = operands_context(3, operands);
    if (!operands_ready("where", 3, operands))
        return failed_array(cx);
    Type type = operands_type(2, operands + 1);
    MaskSelection selection = selection_lift(3, operands);
    shale_scope scope = record_begin(cx);
    return record_end(scope,
                      selection_restore(selection, record_map(OP_select, type, 3, operands)));
}

/* A weak integer bound beyond the range of an integer array, on its own side, clips nothing. */
static bool bound_matters(shale_array a, shale_array bound, int side)
{
    Type type = array_type(a);
    Wide value;
    return bound.context &&
           !(type_is(type, KIND_INTEGER) && array_is_weak(bound) &&
             operand_integer(bound, &value) && !type_holds(type, value) && value * side > 0);
}

shale_array shale_clip(shale_array a, shale_array low, shale_array high)
{
    shale_context *cx = a.context;
    if (!operands_ready("clip", 1, &a))
        return failed_array(cx);
    bool raises = bound_matters(a, low, -1);
    bool lowers = bound_matters(a, high, 1);
    shale_scope scope = record_begin(cx);
    shale_type type = shale_result_type(3, (shale_array[]){a, raises ? low : a, lowers ? high : a});
    shale_array result = shale_astype(a, type);
    result = raises ? shale_maximum(result, low) : result;
    return record_end(scope, lowers ? shale_minimum(result, high) : result);
}

static shale_array round_real(shale_array a, const void *decimals)
{
    double places = *(const int *)decimals;
    if (places == 0)
        return shale_rint(a);
    shale_array unit = shale_scalar(a.context, pow(10, fabs(places)));
    if (places > 0)
        return shale_divide(shale_rint(shale_multiply(a, unit)), unit);
    return shale_multiply(shale_rint(shale_divide(a, unit)), unit);
}

/* To a multiple of 10^-decimals, in 64 bits so that a narrow type need not hold that. */
static shale_array round_integer(shale_array a, int decimals)
{
    Type type = array_type(a);
    Type wide = type == TYPE_UINT64 ? TYPE_UINT64 : TYPE_INT64;
    Wide power = 1;
    for (; decimals < 0 && type_holds(wide, power); decimals++)
        power *= 10;
    if (!type_holds(wide, power))
        return array_scaled(a, 0);
    shale_array unit = record_scalar(a.context, wide, &(uint64_t){(uint64_t)power});
    shale_array half = record_scalar(a.context, wide, &(uint64_t){(uint64_t)power / 2});
    shale_array below = shale_floor_divide(a, unit);
    shale_array odd = shale_bitwise_and(below, constant_like(below, 1));
    shale_array up = shale_less(half, shale_add(shale_remainder(a, unit), odd));
    return shale_astype(shale_multiply(shale_add(below, up), unit), (shale_type)type);
}

shale_array shale_round(shale_array a, int decimals)
{
    if (!operands_ready("round", 1, &a))
        return failed_array(a.context);
    shale_scope scope = record_begin(a.context);
    record_expose_steps(scope);
    if (!type_is(array_type(a), KIND_INTEGER))
        return record_end(scope, array_by_parts(a, round_real, &decimals));
    return record_end(scope, decimals < 0 ? round_integer(a, decimals) : shale_positive(a));
}

static shale_array both_nan(shale_array a, shale_array b)
{
    return shale_logical_and(shale_isnan(a), shale_isnan(b));
}

shale_array shale_isclose(shale_array a, shale_array b, double rtol, double atol, bool equal_nan)
{
    shale_array operands[] = {a, b};
    shale_context *cx = operands_context(2, operands);
    if (!operands_ready("isclose", 2, operands))
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    /* Differences of integers could wrap. */
    Scalar host;
    if (type_is(array_type(b), KIND_EXACT))
        b = array_is_weak(b) && array_host_value(b, TYPE_FLOAT64, &host)
                ? shale_scalar(cx, host.float64)
                : shale_astype(b, SHALE_FLOAT64);
    shale_array slack = shale_multiply(shale_absolute(b), shale_scalar(cx, rtol));
    shale_array near = shale_less_equal(shale_absolute(shale_subtract(a, b)),
                                        shale_add(slack, shale_scalar(cx, atol)));
    near = shale_logical_or(shale_logical_and(near, shale_isfinite(b)), shale_equal(a, b));
    return record_end(scope, equal_nan ? shale_logical_or(near, both_nan(a, b)) : near);
}

shale_array shale_allclose(shale_array a, shale_array b, double rtol, double atol, bool equal_nan)
{
    shale_context *cx = a.context ? a.context : b.context;
    if (!cx)
        return failed_array(cx);
    shale_scope scope = record_begin(cx);
    return record_end(scope, shale_all(shale_isclose(a, b, rtol, atol, equal_nan), NULL));
}

shale_array shale_array_equal(shale_array a, shale_array b, bool equal_nan)
{
    shale_array operands[] = {a, b};
    shale_context *cx = operands_context(2, operands);
    if (!operands_ready("array_equal", 2, operands) || !array_shape(a) || !array_shape(b))
        return failed_array(cx);
    if (!shape_equal(array_shape(a), array_shape(b)))
        return shale_scalar_bool(cx, false);
    shale_scope scope = record_begin(cx);
    shale_array same = shale_equal(a, b);
    same = equal_nan ? shale_logical_or(same, both_nan(a, b)) : same;
    return record_end(scope, shale_all(same, NULL));
}
