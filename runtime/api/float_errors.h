/* Floating-point errors, for shale_seterr. They are read from the values that go in and come out.
 * The CPU's flags would not do: kernels also compute lanes and branches that they throw away. */
#ifndef RUNTIME_API_FLOAT_ERRORS_H
#define RUNTIME_API_FLOAT_ERRORS_H

#include "runtime/api/ufunc.h"

/* The errors that a step recorded now must raise: none within a composition, unless it has called
 * record_expose_steps. */
unsigned float_traps(const shale_context *cx);

/* Each of these gives a uint8 array of the shale_float_error bits that each element raises. */
shale_array float_errors_of_ufunc(const shale_ufunc *ufunc, Type type, const shale_array *operands,
                                  shale_array result);
shale_array float_errors_of_cast(shale_array a, Type type);

/* For `result`, which `op` folded from `a` along `axes`. */
shale_array float_errors_of_fold(Op op, shale_array a, DimSet axes, shale_array result);

/* Evaluates `errors`, and fails if one of `traps` is among them. */
void float_errors_raise(unsigned traps, const char *operation, shale_array errors);

/* Raises what converting `a` to `type` would. */
void float_check_cast(shale_array a, Type type);

/* Raises what `op` must have raised, if any element of the operands may have gone into any of
 * `result`, as in a product or a scan. Returns `result`. */
shale_array float_check_mixed(const char *operation, Op op, int count, const shale_array *operands,
                              shale_array result);

#endif
