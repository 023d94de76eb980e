/* Conjugate gradients for the five-point Laplacian, as a function for shale_compile to trace. */
#ifndef EXAMPLES_CG_ITERATION_H
#define EXAMPLES_CG_ITERATION_H

#include <shale.h>

enum { X, R, P }; /* the fields: the solution, the residual and the search direction */

static shale_array inside(shale_array field)
{
    return shale_slice(field, "1:-1, 1:-1");
}

/* One iteration. The scalar is r . r, which it updates. */
static int iteration(const shale_array *fields, const shale_array *scalars, shale_array *results,
                     void *cx)
{
    (void)results;
    shale_array x = inside(fields[X]), r = inside(fields[R]), p = inside(fields[P]),
                rr = scalars[0];
    shale_array ns =
        shale_add(shale_slice(fields[P], ":-2, 1:-1"), shale_slice(fields[P], "2:, 1:-1"));
    shale_array we =
        shale_add(shale_slice(fields[P], "1:-1, :-2"), shale_slice(fields[P], "1:-1, 2:"));
    shale_array q = shale_subtract(shale_multiply(shale_scalar(cx, 4), p), shale_add(ns, we));
    shale_array alpha = shale_divide(rr, shale_vdot(p, q));
    shale_assign(r, shale_subtract(r, shale_multiply(alpha, q)));
    shale_array now = shale_vdot(r, r);
    shale_assign(x, shale_add(x, shale_multiply(alpha, p)));
    shale_assign(p, shale_add(r, shale_multiply(shale_divide(now, rr), p)));
    shale_assign(rr, now);
    return 0;
}

#endif
