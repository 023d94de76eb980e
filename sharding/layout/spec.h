/* Specs: layouts as users write them, such as "data, -" or "x*y, ?". A part of an axis is written
 * as its coordinate would be in C: "core/8" and "core%8" are the two sides of a grid. */
#ifndef SHARDING_LAYOUT_SPEC_H
#define SHARDING_LAYOUT_SPEC_H

#include "ops/base/arena.h"
#include "sharding/layout/layout.h"

typedef struct {
    Layout layout;
    DimSet open; /* the planner's to split further */
} Spec;

/* Reads a spec for an array of `ndim` dimensions. Adds it to `tidy`, if that is not NULL, with
 * an entry for every dimension and with the axes of size 1 that the layout forgets. */
bool spec_parse(Spec *spec, const char *text, const Mesh *mesh, int ndim, Text *tidy, Error *error);

void layout_print(const Layout *layout, const Mesh *mesh, int ndim, Text *text);

/* Prints a set of factors as one entry of a spec. */
void factors_print(FactorSet factors, const Mesh *mesh, Text *text);

/* Draws the blocks of the first two split dimensions, with the ranks that hold each. */
void layout_draw(const Layout *layout, const Mesh *mesh, const Shape *shape, Text *text);

#endif
