/* LAPACKE's routines by element type, for column-major matrices. */
#ifndef RUNTIME_LINALG_LAPACK_H
#define RUNTIME_LINALG_LAPACK_H

#include "runtime/linalg/dense_call.h"

#include <lapacke.h>

#define LAPACK_PAIR(type, single, twice, ...)                                       \
    (type_part(type) == TYPE_FLOAT32 ? single##_work(LAPACK_COL_MAJOR, __VA_ARGS__) \
                                     : twice##_work(LAPACK_COL_MAJOR, __VA_ARGS__))
#define LAPACK_REAL(type, name, ...) \
    LAPACK_PAIR(type, LAPACKE_s##name, LAPACKE_d##name, __VA_ARGS__)
#define LAPACK_COMPLEX(type, name, ...) \
    LAPACK_PAIR(type, LAPACKE_c##name, LAPACKE_z##name, __VA_ARGS__)
#define LAPACK_ANY(type, name, ...)                                  \
    (type_is(type, KIND_REAL) ? LAPACK_REAL(type, name, __VA_ARGS__) \
                              : LAPACK_COMPLEX(type, name, __VA_ARGS__))

#define MATRIX(a) (void *)(a)->data, (a)->pitch

#endif
