/* New arrays. They take no memory until they are needed, and then each rank makes only its part.
 * All of these are Alike, and take SHALE_AUTO for NumPy's default type. Include <shale.h>, not
 * this file. */
#ifndef SHALE_CREATE_H
#define SHALE_CREATE_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An empty array holds zeros, so that all ranks agree on it. */
shale_array shale_empty(shale_context *cx, shale_type type, int ndim, const int64_t *shape);
shale_array shale_zeros(shale_context *cx, shale_type type, int ndim, const int64_t *shape);
shale_array shale_ones(shale_context *cx, shale_type type, int ndim, const int64_t *shape);

/* `value` is a scalar, or any array that broadcasts to the shape. */
shale_array shale_full(shale_array value, shale_type type, int ndim, const int64_t *shape);

shale_array shale_empty_like(shale_array a, shale_type type);
shale_array shale_zeros_like(shale_array a, shale_type type);
shale_array shale_ones_like(shale_array a, shale_type type);
shale_array shale_full_like(shale_array a, shale_array value, shale_type type);

/* From `start` in steps of `step`, up to and without `stop`. The default types are int64 and
 * float64. */
shale_array shale_arange(shale_context *cx, shale_type type, int64_t start, int64_t stop,
                         int64_t step);
shale_array shale_arange_real(shale_context *cx, shale_type type, double start, double stop,
                              double step);

/* `count` evenly spaced values along a new first axis. The ends are scalars or arrays. */
shale_array shale_linspace(shale_array start, shale_array stop, int64_t count, bool endpoint,
                           shale_type type);

/* Each element's coordinate along `axis`: an argument of NumPy's fromfunction. */
shale_array shale_iota(shale_context *cx, shale_type type, int ndim, const int64_t *shape,
                       int axis);

/* Every axis's shale_iota, stacked along a new first axis. */
shale_array shale_indices(shale_context *cx, shale_type type, int ndim, const int64_t *shape);

/* Fills `grids` with `count` independent arrays. `cartesian` is NumPy's indexing="xy", which swaps
 * the first two axes. Sparse grids have extent 1 on the other vectors' axes. */
shale_status shale_meshgrid(int count, const shale_array *vectors, bool cartesian, bool sparse,
                            shale_array *grids);

/* The dense grids of the vectors in "ij" order, stacked along a new first axis. */
shale_array shale_mgrid(int count, const shale_array *vectors);

/* Calls `function` once, with every axis's shale_iota, and returns its result. */
typedef shale_array shale_coordinate_function(const shale_array *coordinates, void *user);
shale_array shale_fromfunction(shale_context *cx, shale_type type, int ndim, const int64_t *shape,
                               shale_coordinate_function *function, void *user);

/* Ones on diagonal `k`, or on and below it. Diagonals above the main one are positive. */
shale_array shale_eye(shale_context *cx, shale_type type, int64_t rows, int64_t columns, int64_t k);
shale_array shale_identity(shale_context *cx, shale_type type, int64_t order);
shale_array shale_tri(shale_context *cx, shale_type type, int64_t rows, int64_t columns, int64_t k);

/* `a` with zeros above, or below, diagonal `k` of its last two axes. */
shale_array shale_tril(shale_array a, int64_t k);
shale_array shale_triu(shale_array a, int64_t k);

/* A view of a matrix's diagonal `k`, or the matrix that has a vector there. */
shale_array shale_diag(shale_array a, int64_t k);

#ifdef __cplusplus
}
#endif
#endif
