/* Axis numbers as users give them, and building views an axis at a time. */
#ifndef RUNTIME_API_AXES_H
#define RUNTIME_API_AXES_H

#include "runtime/api/operand.h"

/* Each check below sets the context's error if it fails. */
bool ndim_fits(shale_context *cx, int64_t ndim);

/* As axis_resolve for distinct axes, of which NULL means all. Returns their number, or -1.
 * `resolved` has room for MAX_DIMS. */
int axes_resolve(shale_context *cx, int ndim, int count, const int *axes, int *resolved,
                 DimSet *set);

/* As axis_resolve for an axis of `a`, which SHALE_FLAT ravels. Returns its shape, or NULL. */
const Shape *array_along(shale_array *a, int *axis);

/* The arguments of shale_view. Start with view_clear. */
typedef struct {
    Shape shape;
    int64_t start[MAX_DIMS];
    int term_count;
    shale_term terms[2 * MAX_DIMS];
} ViewRequest;

static inline void view_clear(ViewRequest *view)
{
    view->shape.ndim = view->term_count = 0;
    memset(view->start, 0, sizeof view->start);
}

/* Makes the newest axis of the view also move along `axis` of the source. */
static inline void view_step(ViewRequest *view, int axis, int64_t step)
{
    view->terms[view->term_count++] = (shale_term){axis, view->shape.ndim - 1, step};
}

/* Adds an axis. With a `step` of 0 it repeats. */
static inline void view_add(ViewRequest *view, int64_t extent, int axis, int64_t step)
{
    view->shape.extent[view->shape.ndim++] = extent;
    if (step != 0 && extent > 1)
        view_step(view, axis, step);
}

static inline shale_array view_record(shale_array a, const ViewRequest *view)
{
    return shale_view(a, view->shape.ndim, view->shape.extent, view->start, view->term_count,
                      view->terms);
}

/* Whether NumPy would hold `a` densely in C order. */
bool array_is_contiguous(shale_array a);

/* The view of `count` elements from `start` along `axis`, which must be in range. */
shale_array array_range(shale_array a, int axis, int64_t start, int64_t count, int64_t step);

static inline shale_array record_int64(shale_context *cx, int64_t value)
{
    return record_scalar(cx, TYPE_INT64, &value);
}

#endif
