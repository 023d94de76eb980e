/* What all reductions share: their options, masks and result shapes. */
#ifndef RUNTIME_API_REDUCTION_H
#define RUNTIME_API_REDUCTION_H

#include "runtime/api/formula.h"

typedef struct {
    const char *name;
    shale_scope scope;
    shale_array a;       /* for a symbolic selection, the whole array that it selects from */
    shale_array where;   /* omitted, or of a's shape */
    shale_array initial; /* omitted, or 0-d */
    Shape shape;         /* a's */
    DimSet axes;
    DimSet kept;   /* those of `axes` that the result has, with extent 1 */
    int64_t count; /* of elements along the axes, masked or not */
    shale_type requested;
    double ddof;
} Reduction;

/* Whether a symbolic selection may be reduced as its whole array under `where`. It may not if the
 * result depends on positions, or on there being an element at all. */
typedef enum { SELECTION_RESOLVED, SELECTION_MASKED } SelectionUse;

/* Checks the options. If it succeeds it opens a scope, which reduction_end closes. */
bool reduction_begin(Reduction *reduction, const char *name, shale_array a,
                     const shale_reduce_options *options, SelectionUse use);

/* Reduces `values`, of a's shape, under the mask and in their own type. Drops the axes. */
shale_array reduction_fold(const Reduction *reduction, Op op, shale_array values);

/* Views what was folded so that it broadcasts against `a`. */
shale_array reduction_spread(const Reduction *reduction, shale_array folded);

/* Fails if there is nothing along the axes, for a reduction that has no identity. */
void reduction_require_elements(const Reduction *reduction);

/* Gives what was folded the result's shape. */
shale_array reduction_end(const Reduction *reduction, shale_array folded);

/* record_reduce, but 16-bit floats accumulate in float32, and sums obey `reproducible`. */
shale_array array_reduce(Op op, shale_array a, DimSet axes);

/* A sum of `count` reals along `axes`, whose bits do not depend on the order of its terms. */
shale_array array_sum_reproducibly(shale_array a, DimSet axes, int64_t count);

#endif
