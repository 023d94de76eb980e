/* The header of NumPy's .npy format, versions 1 to 3. It touches no file. */
#ifndef RUNTIME_IO_NPY_H
#define RUNTIME_IO_NPY_H

#include "ops/base/error.h"
#include "ops/graph/space.h"
#include "ops/scalar/type.h"

enum { NPY_MAX_HEADER = 16384, NPY_MAX_WRITTEN_HEADER = 448 };

/* How a dense array lies in a file. */
typedef struct {
    Type type;
    Shape shape;
    int64_t offset; /* of the first element, in bytes */
    bool fortran_order, swap_bytes;
} StoredArray;

/* The size of the elements, or INT64_MAX if the shape is too large, even for an empty array. */
int64_t stored_bytes(const StoredArray *stored);

/* Reads the first `size` bytes of a file: all of it, or at least NPY_MAX_HEADER. */
bool npy_parse(const void *bytes, int64_t size, StoredArray *stored, Error *error);

/* Writes a version 1 header for C order, and returns its size. */
int npy_format(Type type, const Shape *shape, char header[NPY_MAX_WRITTEN_HEADER]);

#endif
