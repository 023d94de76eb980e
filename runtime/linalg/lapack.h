/* LAPACKE's routines by element type, for column-major matrices. */
#ifndef RUNTIME_LINALG_LAPACK_H
#define RUNTIME_LINALG_LAPACK_H

#include "runtime/linalg/dense_call.h"

#include <lapacke.h>

#define LAPACK_REAL(name, ...) LAPACKE_d##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__)
#define LAPACK_COMPLEX(name, ...) LAPACKE_z##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__)
#define LAPACK_ANY(type, name, ...) \
    (type_is(type, KIND_REAL) ? LAPACK_REAL(name, __VA_ARGS__) : LAPACK_COMPLEX(name, __VA_ARGS__))

#define MATRIX(a) (void *)(a)->data, (a)->pitch

#endif
