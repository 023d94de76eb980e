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

#define DEFINE(TYPE, KIND, Type, Unsigned, Part, Pair, name, arity, result, expression) \
    static inline void name##_##Type(int64_t count, void *out, const void *left, const void *right) \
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

/* SLEEF's 128-bit routines, which baseline code can call, give the bits of its wider ones. */
typedef f32 Vector_f32 __attribute__((vector_size(16)));
typedef f64 Vector_f64 __attribute__((vector_size(16)));
#if defined(__x86_64__)
#define FUSED(routine, bound) MATH_FUSED(routine##_##bound##avx2128)
#define PLAIN(routine, bound) MATH_UNFUSED(routine##_##bound##sse2)
#else
#define FUSED(routine, bound) MATH_FUSED(routine##_##bound##advsimd)
#define PLAIN(routine, bound) FUSED(routine, bound)
#endif
#define FIRST_1(a, b) a
#define FIRST_2(a, b) a, b

#define DEFINE_VECTOR(Type, name, arity, routine, bound) \
    Vector_##Type FUSED(routine, bound)(FIRST_##arity(Vector_##Type, Vector_##Type)); \
    Vector_##Type PLAIN(routine, bound)(FIRST_##arity(Vector_##Type, Vector_##Type)); \
    static void name##_##Type(int64_t count, void *out, const void *left, const void *right) \
    { \
        enum { LANES = 16 / sizeof(Type) }; \
        __typeof__(&FUSED(routine, bound)) apply = target_detect() ? FUSED(routine, bound) : PLAIN(routine, bound); \
        const Type *in[2] = {left, arity == 2 ? right : left}; \
        for (int64_t i = 0; i < count; i += LANES) { \
            Vector_##Type a, b; \
            for (int lane = 0; lane < LANES; lane++) { \
                int64_t at = i + lane < count ? i + lane : i; \
                a[lane] = in[0][at], b[lane] = in[1][at]; \
            } \
            a = apply(FIRST_##arity(a, b)); \
            for (int lane = 0; lane < LANES && i + lane < count; lane++) \
                ((Type *)out)[i + lane] = a[lane]; \
        } \
    }

#define DEFINE_OP(name, arity, result, kinds, form, integers, reals, complex) \
    FOR_INTEGERS(DEFINE, name, arity, result, integers) \
    FOR_REALS(DEFINE, name, arity, result, reals) \
    FOR_COMPLEX(DEFINE, name, arity, result, complex)
#define DEFINE_MATH(name, arity, routine, bound, kinds, complex) \
    DEFINE_VECTOR(f32, name, arity, routine##f4, bound) \
    DEFINE_VECTOR(f64, name, arity, routine##d2, bound) \
    FOR_COMPLEX(DEFINE, name, arity, SAME, complex)
SCALAR_OPS(DEFINE_OP, DEFINE_MATH)

#define ENTRY(TYPE, KIND, Type, Unsigned, Part, Pair, name, kinds) \
    [TYPE_##TYPE] = (kinds) & KIND_##KIND ? name##_##Type : NULL,
#define OP_ENTRIES(name, arity, result, kinds, ...) \
    [OP_##name] = {[TYPE_BOOL] = (kinds) & KIND_BOOL ? name##_u8 : NULL, FOR_INTEGERS(ENTRY, name, kinds) \
                   FOR_REALS(ENTRY, name, kinds) FOR_COMPLEX(ENTRY, name, kinds)},
#define MATH_ENTRIES(name, arity, routine, bound, kinds, complex) \
    [OP_##name] = {FOR_REALS(ENTRY, name, kinds) FOR_COMPLEX(ENTRY, name, kinds)},
static BlockFunction *const functions[OP_COUNT][TYPE_COUNT] = {SCALAR_OPS(OP_ENTRIES, MATH_ENTRIES)};
/* NOLINTEND */
/* clang-format on */

BlockFunction *block_function(Op op, Type type)
{
    return functions[op][type];
}
