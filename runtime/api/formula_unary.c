#include "runtime/api/formula.h"

#include <math.h>

#define FORMULA(name) \
    shale_array formula_##name(shale_array a, shale_array b __attribute__((unused)))

static bool is_kind(shale_array a, unsigned kinds)
{
    return type_is(array_type(a), kinds);
}

shale_array array_by_parts(shale_array a, PartFunction *function, const void *argument)
{
    if (!is_kind(a, KIND_COMPLEX))
        return function(a, argument);
    shale_array real = function(shale_real(a), argument);
    return shale_make_complex(real, function(shale_imag(a), argument));
}

shale_array array_squared_size(shale_array a)
{
    if (!is_kind(a, KIND_COMPLEX))
        return shale_multiply(a, a);
    shale_array real = shale_square(shale_real(a));
    return shale_add(real, shale_square(shale_imag(a)));
}

/* A complex product would make NaN of an infinite part, so real factors go part by part. */
static shale_array scale_part(shale_array part, const void *factor)
{
    return array_scaled(part, *(const double *)factor);
}

FORMULA(copy)
{
    return record_cast(a, array_type(a));
}

FORMULA(zero)
{
    return shale_zeros_like(a, SHALE_AUTO);
}

/* One part of z / |z|. An infinite part points along its axis; two point nowhere. */
static shale_array direction_part(shale_array part, shale_array other, shale_array size)
{
    shale_array overwhelmed = shale_isinf(other);
    shale_array finite = array_replace(shale_divide(part, size),
                                       shale_logical_or(overwhelmed, array_equals(size, 0)), 0);
    shale_array infinite = array_replace(shale_sign(part), overwhelmed, NAN);
    return shale_where(shale_isinf(part), infinite, finite);
}

FORMULA(sign)
{
    if (is_kind(a, KIND_COMPLEX)) {
        shale_array x = shale_real(a);
        shale_array y = shale_imag(a);
        shale_array size = shale_absolute(a);
        shale_array real = direction_part(x, y, size);
        return shale_make_complex(real, direction_part(y, x, size));
    }
    shale_array zero = constant_like(a, 0);
    shale_array unit = array_replace(shale_absolute(a), shale_less(zero, a), 1);
    return is_kind(a, KIND_UNSIGNED) ? unit : array_replace(unit, shale_less(a, zero), -1);
}

FORMULA(reciprocal)
{
    if (is_kind(a, KIND_INTEGER))
        return shale_where(array_equals(shale_absolute(a), 1), a, constant_like(a, 0));
    return shale_divide(constant_like(a, 1), a);
}

FORMULA(square)
{
    return shale_multiply(a, a);
}

FORMULA(rsqrt)
{
    return shale_reciprocal(shale_sqrt(a));
}

/* The table has the next six for real numbers, so these are for complex ones. */

FORMULA(exp2)
{
    return shale_exp(array_by_parts(a, scale_part, &(double){M_LN2}));
}

/* exp(x) cos(y) - 1 is expm1(x) cos(y) - 2 sin(y / 2)^2, which does not cancel near 0. */
FORMULA(expm1)
{
    shale_array x = shale_real(a);
    shale_array y = shale_imag(a);
    shale_array versine = array_scaled(shale_square(shale_sin(array_scaled(y, 0.5))), 2);
    shale_array real = shale_subtract(shale_multiply(shale_expm1(x), shale_cos(y)), versine);
    return shale_make_complex(real, shale_multiply(shale_exp(x), shale_sin(y)));
}

FORMULA(log2)
{
    return array_by_parts(shale_log(a), scale_part, &(double){M_LOG2E});
}

FORMULA(log10)
{
    return array_by_parts(shale_log(a), scale_part, &(double){M_LOG10E});
}

/* Adding a complex 1 would turn an imaginary -0 into 0, on the wrong side of the cut. */
FORMULA(log1p)
{
    shale_array x = shale_real(a);
    return shale_log(shale_make_complex(shale_add(x, constant_like(x, 1)), shale_imag(a)));
}

FORMULA(rint)
{
    return shale_round(a, 0);
}

FORMULA(deg2rad)
{
    return array_scaled(a, M_PI / 180);
}

FORMULA(rad2deg)
{
    return array_scaled(a, 180 / M_PI);
}

FORMULA(isfinite)
{
    if (is_kind(a, KIND_EXACT))
        return shale_equal(a, a);
    if (is_kind(a, KIND_COMPLEX))
        return shale_logical_and(shale_isfinite(shale_real(a)), shale_isfinite(shale_imag(a)));
    return shale_less(shale_absolute(a), constant_like(a, INFINITY));
}

FORMULA(isnan)
{
    return shale_not_equal(a, a);
}

FORMULA(isinf)
{
    if (is_kind(a, KIND_EXACT))
        return shale_not_equal(a, a);
    if (is_kind(a, KIND_COMPLEX))
        return shale_logical_or(shale_isinf(shale_real(a)), shale_isinf(shale_imag(a)));
    return array_equals(shale_absolute(a), INFINITY);
}

FORMULA(invert)
{
    if (is_kind(a, KIND_BOOL))
        return shale_bitwise_xor(a, constant_like(a, 1));
    return shale_bitwise_xor(a, shale_negative(constant_like(a, 1)));
}

FORMULA(conjugate)
{
    if (!is_kind(a, KIND_COMPLEX))
        return formula_copy(a, a);
    return shale_make_complex(shale_real(a), shale_negative(shale_imag(a)));
}

FORMULA(angle)
{
    if (!is_kind(a, KIND_COMPLEX))
        return shale_arctan2(shale_scalar_int(a.context, 0), a);
    return shale_arctan2(shale_imag(a), shale_real(a));
}

FORMULA(bitwise_count)
{
    return record_cast(shale_popcount(shale_absolute(a)), TYPE_UINT8);
}

FORMULA(relu)
{
    return shale_maximum(a, constant_like(a, 0));
}

/* exp(-|a|) cannot overflow, so the lower tail keeps its digits. */
FORMULA(sigmoid)
{
    shale_array decay = shale_exp(shale_negative(shale_absolute(a)));
    shale_array above = array_replace(decay, shale_less(constant_like(a, 0), a), 1);
    return shale_divide(above, shale_add(decay, constant_like(a, 1)));
}

FORMULA(silu)
{
    return shale_multiply(a, shale_sigmoid(a));
}

FORMULA(gelu)
{
    shale_array twice_cdf = shale_add(shale_erf(array_scaled(a, M_SQRT1_2)), constant_like(a, 1));
    return shale_multiply(array_scaled(a, 0.5), twice_cdf);
}
