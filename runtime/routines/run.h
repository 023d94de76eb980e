/* Neighbouring dimensions of a table, that one flat index runs over in C order. The elements that
 * share an index are its row, and travel together. */
#ifndef RUNTIME_ROUTINES_RUN_H
#define RUNTIME_ROUTINES_RUN_H

#include "ops/graph/space.h"

typedef struct {
    int first, count;
} DimRun;

static inline DimSet dims_of(DimRun run)
{
    return ((1U << run.count) - 1) << run.first;
}

static inline int64_t shape_count_of(const Shape *shape, DimRun run)
{
    int64_t count = 1;
    for (int d = run.first; d < run.first + run.count; d++)
        count = saturating_multiply(count, shape->extent[d]);
    return count;
}

/* (count, 1, 1, ...) */
static inline Shape shape_flat(int64_t count, int ndim)
{
    Shape shape = {ndim, {count}};
    for (int d = 1; d < ndim; d++)
        shape.extent[d] = 1;
    return shape;
}

/* `shape` with `lead` in the place of `run`, and, if `alone`, with 1 for its other extents. The
 * caller has checked that the dimensions fit. */
static inline Shape shape_splice(const Shape *shape, DimRun run, const Shape *lead, bool alone)
{
    Shape result = {0};
    for (int d = 0; d < run.first; d++)
        result.extent[result.ndim++] = alone ? 1 : shape->extent[d];
    for (int d = 0; d < lead->ndim; d++)
        result.extent[result.ndim++] = lead->extent[d];
    for (int d = run.first + run.count; d < shape->ndim; d++)
        result.extent[result.ndim++] = alone ? 1 : shape->extent[d];
    return result;
}

#endif
