/* The element-wise operations of arith, math, StableHLO and CHLO, which are rows over one core. */
#ifndef LAUNCHER_MLIR_SCALAR_H
#define LAUNCHER_MLIR_SCALAR_H

#include "launcher/mlir/step.h"

/* How an operation reads the bits of an integer. */
typedef enum {
    AS_TYPED,
    AS_NUMBER, /* as typed, except that i1 is a number that wraps and not a truth */
    AS_SIGNED,
    AS_UNSIGNED
} Reading;

/* What the host does where the operands are known. */
typedef enum {
    NO_FOLD,
    FOLD_ADD,
    FOLD_SUBTRACT,
    FOLD_MULTIPLY,
    FOLD_DIVIDE,
    FOLD_FLOOR_DIVIDE,
    FOLD_CEIL_DIVIDE,
    FOLD_REMAINDER,
    FOLD_MINIMUM,
    FOLD_MAXIMUM,
    FOLD_AND,
    FOLD_OR,
    FOLD_XOR,
    FOLD_SHIFT_LEFT,
    FOLD_SHIFT_RIGHT,
    FOLD_NEGATE,
    FOLD_NOT,
    FOLD_SIGN
} Fold;

typedef enum { YIELDS_SAME, YIELDS_TRUTH, YIELDS_PART, YIELDS_PAIR } Yield;

struct ScalarRule {
    Kind kinds;
    shale_array (*unary)(shale_array a);
    shale_array (*binary)(shale_array a, shale_array b);
    shale_array (*ternary)(shale_array a, shale_array b, shale_array c);
    Reading reading;
    Fold fold;
    Yield yield;
    const char *reducer; /* the ufunc that reduces by it */
    /* Of a conversion: */
    Kind targets;
    int growth; /* 1 if it must widen, -1 if it must narrow */
};

/* A row whose operands all have one element. The rest of the arguments fill a Scalar. */
#define SCALAR_ROW(name, arity, format, ...)                                          \
    {                                                                                 \
        name, arity, 1, 0, format, apply_scalar, LIFTS, .scalar = &(const ScalarRule) \
        {                                                                             \
            __VA_ARGS__                                                               \
        }                                                                             \
    }

void apply_scalar(OpRun *step);
void apply_select(OpRun *step);

/* All operands have the shape of the result, and are tensors if it is one. */
void require_elementwise(OpRun *step, int first);

/* Gives operand 0, read as `reading` says, in the result's element. With `wraps`, an i1 result is
 * the lowest bit; without, it says whether the number is not zero. */
void conversion_run(OpRun *step, Reading reading, bool wraps);

/* The outcomes for which a comparison is true. */
enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4, IF_UNORDERED = 8 };

void comparison_verify(OpRun *step, Kind kinds);
void comparison_run(OpRun *step, Reading reading, int outcomes);
shale_array arrays_compare(shale_array a, shale_array b, int outcomes);

/* The ufunc that reduces as `op` combines, or NULL. */
const shale_ufunc *operation_reducer(const Operation *op);

/* The same for a region that does nothing but combine its two arguments. */
const shale_ufunc *region_reducer(const MlirRegion *region);

/* ---- Formulas that two dialects use ---- */

/* The same bits as an integer of `kind`. */
shale_array array_bits(shale_array a, Kind kind);

/* Signed integers that are in the floats' total order, from -NaN to NaN. */
shale_array array_total_order(shale_array a);

shale_array formula_integer(shale_array like, int64_t value);
shale_array formula_round_away(shale_array a);
shale_array formula_leading_zeros(shale_array a);
shale_array formula_truncated_power(shale_array a, shale_array b);

#endif
