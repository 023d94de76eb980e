/* Compiles each row of the table of operations, for each of its types, as a loop over a block. */
#include "ops/scalar/blocks.h"

#include "ops/base/target.h"
#include "ops/scalar/prelude.h"

#include <string.h>

/* One expression serves signed and unsigned types, and need not use all that is declared. */
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

/* clang-format off */
/* NOLINTBEGIN */
#define FOR_INTEGERS(X, ...) \
    X(INT8, SIGNED, i8, u8, i8, i8, __VA_ARGS__) X(UINT8, UNSIGNED, u8, u8, u8, u8, __VA_ARGS__) \
    X(INT16, SIGNED, i16, u16, i16, i16, __VA_ARGS__) X(UINT16, UNSIGNED, u16, u16, u16, u16, __VA_ARGS__) \
    X(INT32, SIGNED, i32, u32, i32, i32, __VA_ARGS__) X(UINT32, UNSIGNED, u32, u32, u32, u32, __VA_ARGS__) \
    X(INT64, SIGNED, i64, u64, i64, i64, __VA_ARGS__) X(UINT64, UNSIGNED, u64, u64, u64, u64, __VA_ARGS__)
#define FOR_REALS(X, ...) \
    X(FLOAT32, REAL, f32, u32, f32, c64, __VA_ARGS__) X(FLOAT64, REAL, f64, u64, f64, c128, __VA_ARGS__)
#define FOR_COMPLEX(X, ...) \
    X(COMPLEX64, COMPLEX, c64, u32, f32, c64, __VA_ARGS__) X(COMPLEX128, COMPLEX, c128, u64, f64, c128, __VA_ARGS__)

#define OUT_SAME(Type, Part, Pair) Type
#define OUT_BOOL(Type, Part, Pair) u8
#define OUT_PART(Type, Part, Pair) Part
#define OUT_PAIR(Type, Part, Pair) Pair

/* Each loop is compiled for the baseline and, on x86-64, for AVX2. Neither fuses a multiply with an
 * add, and SLEEF's routines give the same bits at any width. */
#if defined(__x86_64__)
#define FOR_LEVELS(X, ...) X(baseline, __VA_ARGS__) X(avx2, __VA_ARGS__)
#define ROUTINE_baseline_f32(routine, bound) MATH_UNFUSED(routine##f4_##bound##sse2)
#define ROUTINE_baseline_f64(routine, bound) MATH_UNFUSED(routine##d2_##bound##sse2)
#define ROUTINE_avx2_f32(routine, bound) MATH_FUSED(routine##f8_##bound##avx2)
#define ROUTINE_avx2_f64(routine, bound) MATH_FUSED(routine##d4_##bound##avx2)
#else
#define FOR_LEVELS(X, ...) X(baseline, __VA_ARGS__)
#define ROUTINE_baseline_f32(routine, bound) MATH_FUSED(routine##f4_##bound##advsimd)
#define ROUTINE_baseline_f64(routine, bound) MATH_FUSED(routine##d2_##bound##advsimd)
#endif
#define TARGET_baseline
#define TARGET_avx2 __attribute__((target("avx2")))
enum { BYTES_baseline = 16, BYTES_avx2 = 32 };

#define DEFINE(TYPE, KIND, Type, Unsigned, Part, Pair, level, name, arity, result, expression) \
    TARGET_##level static inline void name##_##Type##_##level(int64_t count, void *out, const void *left, const void *right) \
    { \
        typedef Type T; \
        typedef Unsigned U; \
        typedef OUT_##result(Type, Part, Pair) Out; \
        enum { BITS = 8 * sizeof(U), TRUTH = 1 }; \
        for (int64_t i = 0; i < count; i++) { \
            T a = ((const T *)left)[i], b = arity == 2 ? ((const T *)right)[i] : a; \
            ((Out *)out)[i] = (Out)(expression); \
        } \
    }

#define FIRST_1(a, b) a
#define FIRST_2(a, b) a, b

#define DEFINE_VECTOR(Type, level, name, arity, routine, bound) \
    typedef Type Vector_##Type##_##level __attribute__((vector_size(BYTES_##level))); \
    TARGET_##level Vector_##Type##_##level ROUTINE_##level##_##Type(routine, bound)(FIRST_##arity(Vector_##Type##_##level, Vector_##Type##_##level)); \
    TARGET_##level static void name##_##Type##_##level(int64_t count, void *out, const void *left, const void *right) \
    { \
        enum { LANES = BYTES_##level / sizeof(Type) }; \
        const Type *in[2] = {left, arity == 2 ? right : left}; \
        Vector_##Type##_##level a = {0}, b = {0}; \
        int64_t i = 0; \
        for (; i + LANES <= count; i += LANES) { \
            memcpy(&a, in[0] + i, sizeof a); \
            memcpy(&b, in[1] + i, sizeof b); \
            a = ROUTINE_##level##_##Type(routine, bound)(FIRST_##arity(a, b)); \
            memcpy((Type *)out + i, &a, sizeof a); \
        } \
        if (i == count) \
            return; \
        for (int lane = 0; lane < LANES; lane++) { \
            int64_t at = i + lane < count ? i + lane : i; \
            a[lane] = in[0][at], b[lane] = in[1][at]; \
        } \
        a = ROUTINE_##level##_##Type(routine, bound)(FIRST_##arity(a, b)); \
        for (int lane = 0; i + lane < count; lane++) \
            ((Type *)out)[i + lane] = a[lane]; \
    }

#define DEFINE_OP_FOR(level, name, arity, result, kinds, form, integers, reals, complex) \
    FOR_INTEGERS(DEFINE, level, name, arity, result, integers) \
    FOR_REALS(DEFINE, level, name, arity, result, reals) \
    FOR_COMPLEX(DEFINE, level, name, arity, result, complex)
#define DEFINE_MATH_FOR(level, name, arity, routine, bound, kinds, complex) \
    DEFINE_VECTOR(f32, level, name, arity, routine, bound) \
    DEFINE_VECTOR(f64, level, name, arity, routine, bound) \
    FOR_COMPLEX(DEFINE, level, name, arity, SAME, complex)
#define DEFINE_OP(...) FOR_LEVELS(DEFINE_OP_FOR, __VA_ARGS__)
#define DEFINE_MATH(...) FOR_LEVELS(DEFINE_MATH_FOR, __VA_ARGS__)
SCALAR_OPS(DEFINE_OP, DEFINE_MATH)

#define AT_LEVEL(level, name, Type, has) (has) ? name##_##Type##_##level : NULL,
#define ENTRY(TYPE, KIND, Type, Unsigned, Part, Pair, name, kinds) \
    [TYPE_##TYPE] = {FOR_LEVELS(AT_LEVEL, name, Type, (kinds) & KIND_##KIND)},
#define OP_ENTRIES(name, arity, result, kinds, ...) \
    [OP_##name] = {ENTRY(BOOL, BOOL, u8, , , , name, kinds) FOR_INTEGERS(ENTRY, name, kinds) \
                   FOR_REALS(ENTRY, name, kinds) FOR_COMPLEX(ENTRY, name, kinds)},
#define MATH_ENTRIES(name, arity, routine, bound, kinds, complex) \
    [OP_##name] = {FOR_REALS(ENTRY, name, kinds) FOR_COMPLEX(ENTRY, name, kinds)},
static BlockFunction *const functions[OP_COUNT][TYPE_COUNT][2] = {SCALAR_OPS(OP_ENTRIES, MATH_ENTRIES)};

/* The lanes are fixed, so the bits do not depend on the level. */
#define DEFINE_DOT(level, T) \
    TARGET_##level static void dot_##T##_##level(int64_t count, void *out, const void *left, const void *right) \
    { \
        enum { LANES = 16 }; \
        const T *a = left, *b = right; \
        T sums[LANES] = {0}, rest = 0; \
        int64_t i = 0; \
        for (; i + LANES <= count; i += LANES) \
            for (int lane = 0; lane < LANES; lane++) \
                sums[lane] += a[i + lane] * b[i + lane]; \
        for (; i < count; i++) \
            rest += a[i] * b[i]; \
        for (int half = LANES / 2; half > 0; half /= 2) \
            for (int lane = 0; lane < half; lane++) \
                sums[lane] += sums[lane + half]; \
        *(T *)out = sums[0] + rest; \
    }
FOR_LEVELS(DEFINE_DOT, f32)
FOR_LEVELS(DEFINE_DOT, f64)
static BlockFunction *const dots[TYPE_COUNT][2] = {FOR_REALS(ENTRY, dot, KIND_REAL)};

/* Both sides are read first, so that the loop has no branch. */
#define SELECT(T) \
    for (int64_t i = 0; i < count; i++) { \
        T yes = ((const T *)a)[i], no = ((const T *)b)[i]; \
        ((T *)out)[i] = ((const u8 *)condition)[i] ? yes : no; \
    }
/* NOLINTEND */
/* clang-format on */

BlockFunction *block_function(Op op, Type type)
{
    return functions[op][type][target_detect() > 0];
}

BlockFunction *block_dot(Type type)
{
    return dots[type][target_detect() > 0];
}

void block_select(int64_t count, Type type, void *out, const void *condition, const void *a,
                  const void *b)
{
    switch (type_size(type)) {
    case 1:
        SELECT(u8) break;
    case 2:
        SELECT(u16) break;
    case 4:
        SELECT(u32) break;
    case 8:
        SELECT(u64) break;
    default:
        SELECT(c128)
    }
}
