/* Sums whose bits do not depend on the order of their terms.
 *
 * One pass finds the largest size. A second scales the terms by that size's power of two, and cuts
 * each, without error, into a few digits on a grid that all terms share. Digits are integers, so
 * their sums are exact in any order. Only what lies below the last digit is lost.
 */
#include "runtime/api/reduction.h"

#include <float.h>
#include <math.h>

enum {
    TOP_BIT = 2,         /* scaled terms are below 2^2 */
    WIDEST = 50,         /* adding 1.5 * 2^52 rounds anything up to 2^50 to an integer */
    SUM_BITS = 62,       /* what a sum of digits may reach */
    MAX_LOG2_TERMS = 56, /* as a power of two */
    FRACTION_BITS = DBL_MANT_DIG - 1
};

/* The largest power of two up to `size`, kept where it and its reciprocal are normal. */
static shale_array binade(shale_array size)
{
    shale_array bits = record_bitcast(size, TYPE_INT64);
    shale_array exponent = shale_bitwise_and(bits, constant_like(bits, -ldexp(1, FRACTION_BITS)));
    return shale_clip(record_bitcast(exponent, TYPE_FLOAT64), constant_like(size, DBL_MIN),
                      constant_like(size, 1 / DBL_MIN));
}

/* Sums the terms' digits of `width` bits below 2^top, and those after them, down to 2^bottom. */
static shale_array sum_digits(shale_array terms, DimSet axes, int top, int width, int bottom)
{
    double grid = ldexp(1, top - width);
    /* In this binade floats are `grid` apart, so their bits count grid steps. */
    shale_array offset = constant_like(terms, 1.5 * ldexp(grid, FRACTION_BITS));
    shale_array rounded = shale_add(terms, offset);
    shale_array digits =
        shale_subtract(record_bitcast(rounded, TYPE_INT64), record_bitcast(offset, TYPE_INT64));
    shale_array sum =
        array_scaled(record_cast(record_reduce(OP_add, digits, axes), TYPE_FLOAT64), grid);
    if (top - width <= bottom)
        return sum;
    shale_array rest = shale_subtract(terms, shale_subtract(rounded, offset));
    return shale_add(sum, sum_digits(rest, axes, top - width, width, bottom));
}

shale_array array_sum_reproducibly(shale_array a, DimSet axes, int64_t count)
{
    shale_context *cx = a.context;
    int count_bits = 64 - __builtin_clzll((uint64_t)count - 1);
    if (count_bits > MAX_LOG2_TERMS)
        return context_fail(cx, ERROR_VALUE, "a reproducible sum has at most 2^%d terms",
                            MAX_LOG2_TERMS);
    Type type = array_type(a);
    shale_array high = operand_convert(record_reduce(OP_maximum, a, axes), TYPE_FLOAT64);
    shale_array low = operand_convert(record_reduce(OP_minimum, a, axes), TYPE_FLOAT64);
    shale_array size = shale_maximum(shale_absolute(high), shale_absolute(low));
    shale_array unit = binade(size);

    const Shape *shape = array_shape(a);
    if (!shape)
        return failed_array(cx);
    shale_array scale =
        reduction_spread(&(Reduction){.shape = *shape, .axes = axes}, shale_reciprocal(unit));
    /* All that is lost must add up to less than one rounding of the largest term. */
    int bottom = 1 - count_bits - (type == TYPE_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG);
    int width = (int)min64(WIDEST, SUM_BITS - count_bits);
    shale_array sum = sum_digits(shale_multiply(a, scale), axes, TOP_BIT, width, bottom);

    /* With an infinity or NaN the extremes have the answer, but which NaN depends on the order. */
    shale_array special = shale_add(high, low);
    special = array_replace(special, shale_isnan(special), NAN);
    return operand_convert(shale_where(shale_isfinite(size), shale_multiply(sum, unit), special),
                           type);
}
