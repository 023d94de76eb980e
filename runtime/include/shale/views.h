/* Views, which share their source's values and move nothing. Include <shale.h>, not this file. */
#ifndef SHALE_VIEWS_H
#define SHALE_VIEWS_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Axis numbers may be negative, counting from the last. Where a function says so, SHALE_FLAT is
 * NumPy's axis=None: it works on the flattened array. */
#define SHALE_FLAT INT32_MIN

/* ---- Subscripts ---- */

/* A part of a range that is left out. */
#define SHALE_OMITTED INT64_MIN

typedef enum {
    SHALE_SUBSCRIPT_INTEGER,  /* `start` */
    SHALE_SUBSCRIPT_RANGE,    /* start:stop:step */
    SHALE_SUBSCRIPT_NEW_AXIS, /* None */
    SHALE_SUBSCRIPT_ELLIPSIS, /* ... */
    SHALE_SUBSCRIPT_ARRAY     /* `array`, of integers or booleans */
} shale_subscript_kind;

/* One of the comma-separated entries of a[...]. */
typedef struct {
    shale_subscript_kind kind;
    int64_t start, stop, step;
    shale_array array;
} shale_subscript;

/* Alike. a[subscripts], by NumPy's rules. It is a view, unless a subscript is an array or integers
 * pick out one element. See indexing.h for what array subscripts cost. */
shale_array shale_index(shale_array a, int count, const shale_subscript *subscripts);

/* Alike. a[subscripts] = value. Of repeated indices the last one wins. As in NumPy, a 0-d value
 * must fit an array of signed integers, unless a subscript is an array. That check communicates if
 * it needs a computed value. */
shale_status shale_assign_index(shale_array a, int count, const shale_subscript *subscripts,
                                shale_array value);

/* Alike. As shale_index for text such as "1:-1, ::2, None, ..., 0", but always a view, so that even
 * one element can be given to shale_assign. */
shale_array shale_slice(shale_array a, const char *subscripts);

/* Alike. The view start:stop:step along one axis. */
shale_array shale_slice_axis(shale_array a, int axis, int64_t start, int64_t stop, int64_t step);

/* Alike. The real or the imaginary parts of a complex array, as a view: NumPy's a.real and a.imag.
 * shale_real and shale_imag give copies, of any type. */
shale_array shale_complex_part(shale_array a, bool imaginary);

/* Alike. The same bits as another type of the same size, as a view: NumPy's a.view(type).
 * shale_bitcast gives a copy. */
shale_array shale_view_as(shale_array a, shale_type type);

/* ---- Axes ---- */

/* Alike. Reverses the order of the axes: a.T. */
shale_array shale_transpose(shale_array a);

/* Alike. Axis i of the result is axes[i] of `a`: NumPy's transpose(a, axes). */
shale_array shale_permute_dims(shale_array a, int count, const int *axes);

/* Alike. Swaps the last two axes, or any two. */
shale_array shale_matrix_transpose(shale_array a);
shale_array shale_swapaxes(shale_array a, int first, int second);

/* Alike. Moves each of the `sources` to its destination, and keeps the others in order. */
shale_array shale_moveaxis(shale_array a, int count, const int *sources, const int *destinations);

/* Alike. Drops axes of extent 1: all of them if `axes` is NULL. */
shale_array shale_squeeze(shale_array a, int count, const int *axes);

/* Alike. Adds axes of extent 1, numbered as in the result. */
shale_array shale_expand_dims(shale_array a, int count, const int *axes);

/* Alike. NumPy's atleast_1d, atleast_2d and atleast_3d, for `ndim` 1, 2 and 3. */
shale_array shale_atleast(shale_array a, int ndim);

/* Alike. Reverses along `axes`, or along all if that is NULL. */
shale_array shale_flip(shale_array a, int count, const int *axes);

/* Alike. In one dimension and C order: a view if `a` is contiguous, and always a copy. */
shale_array shale_ravel(shale_array a);
shale_array shale_flatten(shale_array a);

/* NumPy's `order`. It decides what a later ravel reads and whether a reshape is a view, but not how
 * the array lies on the mesh. */
typedef enum {
    SHALE_ORDER_C,
    SHALE_ORDER_F,
    SHALE_ORDER_A, /* F for an array that is contiguous in F order alone, and else C */
    SHALE_ORDER_K  /* that of the array's strides */
} shale_order;

/* Alike. As shale_copy, in `order`. A and K look at `like`, or at `a` if that is omitted. */
shale_array shale_copy_in(shale_array a, shale_order order, shale_array like);

/* Alike. As shale_ravel, reading the elements in `order`. */
shale_array shale_ravel_in(shale_array a, shale_order order);

/* ---- Read-only views ---- */

/* Alike. Repeats `a` along new leading axes and along those of extent 1. */
shale_array shale_broadcast_to(shale_array a, int ndim, const int64_t *shape);

/* Alike. The elements [i, i + offset] of two axes, as a new last axis. */
shale_array shale_diagonal(shale_array a, int64_t offset, int first, int second);

/* Alike. Windows of extent window[i] along axes[i], as new last axes. NULL `axes` is all. */
shale_array shale_sliding_window_view(shale_array a, int count, const int64_t *window,
                                      const int *axes);

/* Alike. Steps through `a` by `strides`, in elements as shale_strides gives them. Reaching an
 * element that is not one of `a`'s is an error. */
shale_array shale_as_strided(shale_array a, int ndim, const int64_t *shape, const int64_t *strides);

/* Alike. a[i, i, ...] = value for each i, in place. `value` repeats as needed. */
shale_status shale_fill_diagonal(shale_array a, shale_array value);

#ifdef __cplusplus
}
#endif
#endif
