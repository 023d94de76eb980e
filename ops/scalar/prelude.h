/* What the expressions of ops/scalar/op_table.h are written in. The interpreter includes this file,
 * and its text begins every generated unit, so it includes nothing.
 *
 * Where an expression is used, T, U and BITS are declared, and TRUTH is what a comparison gives
 * when it holds: 1 on scalars, -1 on vectors. */
#ifndef OPS_SCALAR_PRELUDE_H
#define OPS_SCALAR_PRELUDE_H

typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;
typedef float _Complex c64;
typedef double _Complex c128;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PUN(To, From, x) ((union { From from; To to; }){.from = (x)}.to)
#define BITS_OF(x) PUN(U, T, x)
#define REAL_OF(x) PUN(T, U, x)
#define ZERO ((T){0})
#define SIGN (((U){0} + 1) << (BITS - 1))
#define NEGATIVE(x) ((x) < ZERO)
#define MASK(condition) ((U)((condition) * -TRUTH))
#define PICK_BITS(condition, x, y) ((MASK(condition) & (x)) | (~MASK(condition) & (y)))
#define PICK(condition, x, y) REAL_OF(PICK_BITS(condition, BITS_OF(x), BITS_OF(y)))

#define LIBM(name, ...) __builtin_choose_expr(BITS == 32, __builtin_##name##f(__VA_ARGS__), __builtin_##name(__VA_ARGS__))
#define RE(x) (__real__(x))
#define IM(x) (__imag__(x))
/* GCC vectorises the two parts together, and then fuses their products and sums though it is told
 * not to. Hiding one part from it keeps them apart. */
#if defined(__x86_64__)
#define FLOAT_REGISTER "+x"
#else
#define FLOAT_REGISTER "+w"
#endif
#define COMPLEX(real, imag) __extension__({ __typeof__((real) + 0) part = (real); __asm__("" : FLOAT_REGISTER(part)); __builtin_complex(part, imag); })
#define ORDERED(x, relation, y) ((RE(x) < RE(y) && IM(x) == IM(x) && IM(y) == IM(y)) || (RE(x) == RE(y) && IM(x) relation IM(y)))

/* GCC 12 turns a vectorised unsigned 1 / y into a comparison, which is -1 where it holds. */
#define OPAQUE(x) __extension__({ __typeof__(x) hidden = (x); __asm__("" : "+r"(hidden)); hidden; })

/* Dividing by 0 gives 0, and dividing the lowest value by -1 wraps. */
#define IS_MINUS_ONE(x) (NEGATIVE(x) && (x) == (T)-1)
#define QUOTIENT(x, y) ((y) == 0 ? ZERO : IS_MINUS_ONE(y) ? (T)-(x) : (T)(OPAQUE(x) / (y)))
#define REST(x, y) ((y) == 0 || IS_MINUS_ONE(y) ? ZERO : (T)((x) % (y)))
#define ROUNDED_UP(rest, y) ((rest) != 0 && NEGATIVE(rest) != NEGATIVE(y))

/* Python's % and // on floats. The quotient is whole up to rounding, so rint mends it. */
#define REMAINDER(x, y) __extension__({ T rest = LIBM(fmod, x, y); rest == 0 ? LIBM(copysign, ZERO, y) : ROUNDED_UP(rest, y) ? rest + (y) : rest; })
#define FLOOR_DIVIDE(x, y) __extension__({ T rest = LIBM(fmod, x, y), whole = LIBM(rint, ((x) - rest) / (y)) - (T)ROUNDED_UP(rest, y); (y) == 0 ? (x) / (y) : whole == 0 ? LIBM(copysign, ZERO, (x) / (y)) : whole; })

/* exp in float32, within 1 ulp. In line it takes half the time of a call, and softmax is little else.
 * x = n ln 2 + r, where adding 1.5 * 2^23 rounds to n; 2^n is two factors, for subnormals' sake. */
#define EXP_FLOAT32(x) __extension__({ \
    T shifted = (x) * 1.44269504f + 12582912.0f, n = shifted - 12582912.0f; \
    T r = (x) - n * 0.693359375f + n * 2.12194440e-4f, square = r * r; \
    T series = 1.0f + (r + square * (0.499999881f + 0.166665182f * r + square * (0.0416694134f + 0.0083689047f * r + 0.0013757667f * square))); \
    U biased = BITS_OF(shifted) - (0x4b400000u - 2 * 127); \
    T power = series * REAL_OF(biased >> 1 << 23) * REAL_OF((biased - (biased >> 1)) << 23); \
    T finite = PICK((x) < -104.0f, ZERO, power); \
    PICK((x) > 89.0f, ZERO + __builtin_inff(), finite); })

/* A float as the integer type To. C leaves it undefined out of range, so this spells out what NumPy
 * gives on x86-64: it goes through i32 or i64, whose least value stands for all that they lack. */
#define TRUNCATE_TO(Signed, limit, x) ((x) >= -(limit) && (x) < (limit) ? (Signed)(x) : (Signed)-(limit))
#define TRUNCATE(To, x) (sizeof(To) + ((To)-1 > 0) <= 4 ? (To)TRUNCATE_TO(i32, 0x1p31, x) \
    : sizeof(To) == 8 && (To)-1 > 0 && (x) >= 0x1p63 ? (To)((u64)TRUNCATE_TO(i64, 0x1p63, (x) - 0x1p63) ^ (u64)1 << 63) \
    : (To)TRUNCATE_TO(i64, 0x1p63, x))

/* Its three routes for vectors, which have no branches. */
#define LANES_TO(Signed, limit, x) __builtin_convertvector(PICK(((x) >= -(limit)) & ((x) < (limit)), x, ZERO - (limit)), Signed)
#define LANES_TO_i32(x) LANES_TO(vi32, 0x1p31f, x)
#define LANES_TO_i64(x) LANES_TO(vi64, 0x1p63f, x)
#define LANES_TO_u64(x) __extension__({ T lowered = PICK((x) >= 0x1p63f, (x) - 0x1p63f, x); \
    (vu64)LANES_TO_i64(lowered) ^ __builtin_convertvector((x) >= 0x1p63f, vu64) << 63; })

/* Between T and the 16-bit float that has `fraction` bits after the point, whose bits are in a U.
 * There are no branches: they would keep a compiler busy for seconds, and the code scalar. */
#define T_FRACTION (BITS == 32 ? 23 : 52)
#define T_BIAS (BITS == 32 ? 127 : 1023)
#define HALF_BIAS(fraction) ((1 << (14 - (fraction))) - 1)
#define HALF_INFINITY(fraction) ((2 * HALF_BIAS(fraction) + 1) << (fraction))
#define POWER_OF_TWO(exponent) REAL_OF(((U){0} + (T_BIAS + (exponent))) << T_FRACTION)
#define REBIAS(fraction) BITS_OF(POWER_OF_TWO(-HALF_BIAS(fraction)))

/* A normal result is rounded to even as an integer. A subnormal one is rounded by adding a power of
 * two whose last place is the result's. */
#define HALF_PACK(x, fraction) __extension__({ \
    enum { DROPPED = T_FRACTION - (fraction), LEAST = 1 - HALF_BIAS(fraction) }; \
    U size_bits = BITS_OF(x) & ~SIGN, infinity = (U){0} + HALF_INFINITY(fraction); \
    T size = REAL_OF(size_bits), rounder = POWER_OF_TWO(LEAST + DROPPED); \
    U normal = (size_bits - REBIAS(fraction) + (((U){0} + 1) << (DROPPED - 1)) - 1 + (size_bits >> DROPPED & 1)) >> DROPPED; \
    U finite = PICK_BITS(size < POWER_OF_TWO(LEAST), BITS_OF(size + rounder) - BITS_OF(rounder), normal); \
    U beyond = infinity | (MASK(size != size) & 1 << ((fraction) - 1)); \
    PICK_BITS(size < POWER_OF_TWO(HALF_BIAS(fraction) + 1), finite, beyond) | (BITS_OF(x) >> (BITS - 16) & 0x8000); })

/* A subnormal is read as if it had a leading 1, which is then subtracted. */
#define HALF_UNPACK(bits, fraction) __extension__({ \
    U size_bits = (bits) & 0x7fff, normal = (size_bits << (T_FRACTION - (fraction))) + REBIAS(fraction); \
    T subnormal = REAL_OF(normal + (((U){0} + 1) << T_FRACTION)) - POWER_OF_TWO(1 - HALF_BIAS(fraction)); \
    U finite = PICK_BITS(size_bits < 1 << (fraction), BITS_OF(subnormal), normal); \
    U beyond = BITS_OF(POWER_OF_TWO(T_BIAS + 1)) | (MASK(size_bits > HALF_INFINITY(fraction)) & ((U){0} + 1) << (T_FRACTION - 1)); \
    REAL_OF(PICK_BITS(size_bits < HALF_INFINITY(fraction), finite, beyond) | ((bits) & 0x8000) << (BITS - 16)); })
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* With a negative exponent, what truncating 1 / base^n gives. */
static inline u64 integer_power(u64 base, u64 exponent, int is_negative)
{
    if (is_negative)
        return base != 1 && base != (u64)-1 ? 0 : exponent & 1 ? base : 1;
    u64 power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

enum { FRACTION_float16 = 10, FRACTION_bfloat16 = 7 };

#endif
