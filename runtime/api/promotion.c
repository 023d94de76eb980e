/* NumPy 2's rules for types: promotion, casting and limits. */
#include "runtime/api/float_errors.h"
#include "runtime/api/operand.h"

#include <math.h>

static bool is_type(shale_type type)
{
    return type >= SHALE_BOOL && type <= SHALE_COMPLEX128;
}

/* bool, unsigned, signed, float and complex, in the order that "same_kind" lets casts go. */
static int kind_order(Type type)
{
    return type_is(type, KIND_BOOL)       ? 0
           : type_is(type, KIND_UNSIGNED) ? 1
           : type_is(type, KIND_SIGNED)   ? 2
           : type_is(type, KIND_FLOAT)    ? 3
                                          : 4;
}

static bool casts_safely(Type from, Type to)
{
    if (from == to || from == TYPE_BOOL)
        return true;
    if (kind_order(from) > kind_order(to))
        return false;
    int from_size = type_size(type_part(from));
    int to_size = type_size(type_part(to));
    /* By NumPy's convention float64 holds the 64-bit integers. */
    if (type_is(from, KIND_INTEGER) && type_part(to) == TYPE_FLOAT64)
        return true;
    return from_size < to_size || (type_is(from, KIND_REAL) && from_size == to_size);
}

Type type_promote(Type a, Type b)
{
    if (a == b)
        return a;
    if (casts_safely(a, b) || casts_safely(b, a))
        return casts_safely(a, b) ? b : a;
    Type type = TYPE_BOOL;
    while (!casts_safely(a, type) || !casts_safely(b, type))
        type++;
    return type;
}

Type type_inexact(Type type)
{
    return type_is(type, KIND_EXACT) ? type_promote(type, TYPE_FLOAT16) : type;
}

Type operands_type(int count, const shale_array *operands)
{
    Type exact = TYPE_BOOL;
    Type inexact = TYPE_BOOL;
    Type weak = TYPE_BOOL;
    int weak_count = 0;
    bool has_big_integer = false;
    for (int i = 0; i < count; i++) {
        Type type = array_type(operands[i]);
        if (array_is_weak(operands[i])) {
            weak_count++;
            if (type == TYPE_FLOAT64 && array_is_big_integer(operands[i])) {
                has_big_integer = true;
                type = TYPE_INT64;
            }
            weak = type > weak ? type : weak;
        } else if (type_is(type, KIND_INEXACT))
            inexact = type_promote(inexact, type);
        else
            exact = type_promote(exact, type);
    }
    if (has_big_integer && weak_count == count)
        return type_promote(weak, TYPE_FLOAT64);
    /* Promotion is not associative: float16 holds int8 and uint8, though not their int16. */
    Type strong = inexact == TYPE_BOOL ? exact : inexact;
    for (int i = 0; inexact != TYPE_BOOL && exact != TYPE_BOOL && i < count; i++)
        if (!array_is_weak(operands[i]))
            strong = type_promote(strong, array_type(operands[i]));

    if (type_is(weak, KIND_COMPLEX) && type_is(strong, KIND_INEXACT))
        return type_promote(strong, TYPE_COMPLEX64);
    if (strong == TYPE_BOOL || (type_is(weak, KIND_INEXACT) && type_is(strong, KIND_EXACT)))
        return weak;
    return strong;
}

Type type_from(shale_context *cx, shale_type given, Type fallback)
{
    if (is_type(given))
        return (Type)given;
    if (given != SHALE_AUTO && cx)
        context_fail(cx, ERROR_TYPE, "%d is not an element type", (int)given);
    return fallback;
}

bool type_holds(Type type, Wide value)
{
    shale_integer_info info;
    return shale_iinfo((shale_type)type, &info) && value >= info.min && value <= info.max;
}

shale_type shale_promote_types(shale_type a, shale_type b)
{
    return is_type(a) && is_type(b) ? (shale_type)type_promote((Type)a, (Type)b) : SHALE_AUTO;
}

shale_type shale_result_type(int count, const shale_array *arrays)
{
    if (!operands_ready("result_type", count, arrays))
        return SHALE_AUTO;
    return (shale_type)operands_type(count, arrays);
}

bool shale_can_cast(shale_type from, shale_type to, shale_casting casting)
{
    if (!is_type(from) || !is_type(to))
        return false;
    switch (casting) {
    case SHALE_CAST_SAME_KIND:
        return kind_order((Type)from) <= kind_order((Type)to);
    case SHALE_CAST_SAFE:
        return casts_safely((Type)from, (Type)to);
    case SHALE_CAST_UNSAFE:
        return true;
    default:
        return from == to;
    }
}

bool shale_finfo(shale_type type, shale_float_info *info)
{
    static const int fraction_bits[TYPE_COUNT] = {
        [TYPE_FLOAT16] = 10, [TYPE_BFLOAT16] = 7, [TYPE_FLOAT32] = 23, [TYPE_FLOAT64] = 52};
    if (!is_type(type) || !type_is((Type)type, KIND_INEXACT))
        return false;
    Type part = type_part((Type)type);
    int bits = 8 * type_size(part);
    int fraction = fraction_bits[part];
    int top = 1 << (bits - fraction - 2);
    int digits = (int)(fraction * log10(2));
    double eps = ldexp(1, -fraction);
    double largest = ldexp(2 - eps, top - 1);
    *info = (shale_float_info){.dtype = (shale_type)part,
                               .bits = bits,
                               .nmant = fraction,
                               .nexp = bits - fraction - 1,
                               .minexp = 2 - top,
                               .maxexp = top,
                               .precision = digits,
                               .eps = eps,
                               .epsneg = eps / 2,
                               .max = largest,
                               .min = -largest,
                               .smallest_normal = ldexp(1, 2 - top),
                               .smallest_subnormal = ldexp(eps, 2 - top),
                               .resolution = 1 / pow(10, digits)};
    return true;
}

bool shale_iinfo(shale_type type, shale_integer_info *info)
{
    if (!is_type(type) || !type_is((Type)type, KIND_INTEGER))
        return false;
    bool is_signed = type_is((Type)type, KIND_SIGNED);
    info->bits = 8 * type_size((Type)type);
    info->max = UINT64_MAX >> (64 - info->bits + is_signed);
    info->min = is_signed ? -(int64_t)info->max - 1 : 0;
    return true;
}

static shale_array retype(const char *name, shale_array a, shale_type given,
                          shale_array (*convert)(shale_array, Type))
{
    if (!operands_ready(name, 1, &a))
        return failed_array(a.context);
    Type type = type_from(a.context, given, array_type(a));
    shale_scope scope = record_begin(a.context);
    MaskSelection selection = selection_lift(1, &a);
    return record_end(scope, selection_restore(selection, convert(a, type)));
}

shale_array shale_astype(shale_array a, shale_type type)
{
    if (is_type(type))
        float_check_cast(a, (Type)type);
    return retype("astype", a, type, record_cast);
}

shale_array shale_bitcast(shale_array a, shale_type type)
{
    return retype("bitcast", a, type, record_bitcast);
}

shale_array shale_scalar_bool(shale_context *cx, bool value)
{
    return record_scalar(cx, TYPE_BOOL, &value);
}
