/* Transforms as sequences of passes, between which the planner moves the data. */
#ifndef RUNTIME_FFT_TRANSFORM_H
#define RUNTIME_FFT_TRANSFORM_H

#include "runtime/fft/pass.h"

/* Records one call. `length` is that of the real dimension, if there is one. */
shale_array pass_record(shale_array a, Pass pass, int64_t length);

/* Whether dimensions of `shape` other than `dims` give all ranks a fair share. */
bool pass_has_room(const shale_context *cx, const Shape *shape, DimSet dims);

/* The first `length` elements along `dim`, or all of them and then zeros. */
shale_array fft_resize(shale_array a, int dim, int64_t length);

/* As pass_record for one dimension, which no rank holds whole. */
shale_array fft_long_line(shale_array a, Pass pass, int64_t length);

#endif
