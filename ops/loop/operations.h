/* Scalar operations in a loop's code. Those on indices are simplified, and their ranges followed.
 */
#ifndef OPS_LOOP_OPERATIONS_H
#define OPS_LOOP_OPERATIONS_H

#include "ops/loop/code.h"

/* An operation of the table, on any type that it accepts. A narrow operand meets a wide one in
 * every lane. `b` is NONE if there is one operand. */
int code_apply(Code *code, Op op, int a, int b);
int code_select(Code *code, int condition, int a, int b);
int code_cast(Code *code, int value, Type type);
int code_constant(Code *code, Type type, const Scalar *value);

/* Runs a body whose loads and arguments are `inputs`, by their numbers. Returns its `yield`. */
int code_body(Code *code, const Body *body, int yield, const int *inputs);

/* Adds, subtracts or multiplies narrow int64 values, and fails the kernel rather than wrap. */
int code_exact(Code *code, Op op, int a, int b);

/* A narrow integer as int64. The kernel fails if it does not fit. */
int code_index(Code *code, int value);

/* The values that a - b may have, if it is known not to wrap; else ANY_INTEGER. */
Interval code_difference(const Code *code, int a, int b);

/* Fails the kernel unless low <= value <= high. Returns as code_assume. */
int code_require_within(Code *code, int value, int low, int high, const DataCheck *check);

static inline int code_add(Code *code, int a, int b)
{
    return code_apply(code, OP_add, a, b);
}

static inline int code_multiply(Code *code, int a, int b)
{
    return code_apply(code, OP_multiply, a, b);
}

#endif
