/* What the files of the StableHLO dialect share. */
#ifndef LAUNCHER_MLIR_HLO_H
#define LAUNCHER_MLIR_HLO_H

#include "launcher/mlir/scalar.h"

/* The attributes of a stablehlo.compare. */
typedef struct {
    int outcomes;
    Kind kinds;
    bool is_total;
} Comparison;

Comparison comparison_read(OpRun *step);

/* For each dimension: how much goes before and after, which may be negative, and the distance
 * between the places of neighbouring elements. */
typedef struct {
    Dims low, high, dilation;
} Padding;

Dims padding_shape(OpRun *step, const Padding *padding, const Dims *shape);
shale_array padding_apply(OpRun *step, const Padding *padding, int operand, shale_array value);

/* How many windows fit in `extent`. */
int64_t window_count(OpRun *step, int64_t extent, int64_t size, int64_t stride, int64_t dilation);

/* Region 0 takes two lists of 0-d tensors, and yields one, of the elements of the first `count`
 * results. Those may be wider than the elements of the first `count` operands. */
void require_combiner(OpRun *step, int count);

/* Integers of any type as indices, brought between `least` and `most`. */
shale_array start_clamped(shale_array start, int64_t least, int64_t most);

#endif
