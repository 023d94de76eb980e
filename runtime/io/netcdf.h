/* What a dataset means in a netCDF-4 file, by the netCDF User Guide's conventions. In any other
 * HDF5 file it means what is stored, whatever its attributes are called. */
#ifndef RUNTIME_IO_NETCDF_H
#define RUNTIME_IO_NETCDF_H

#include "runtime/io/hdf5_library.h"

enum { MAX_MISSING_VALUES = 16 };

/* From stored values to those that they stand for. A long double holds any 64-bit integer. */
typedef struct {
    bool is_needed;
    double scale, offset;
    long double wrap;      /* what makes a negative value of an _Unsigned variable right; else 0 */
    long double low, high; /* the valid range */
    int missing_count;
    long double missing[MAX_MISSING_VALUES + 1]; /* the fill value among them */
} Decoding;

typedef struct {
    Type read_type, type; /* before and after decoding; they have one size */
    Shape stored_shape;
    Shape shape; /* longer where other variables have more records */
    Scalar fill; /* of read_type: what stands where nothing is stored */
    Decoding decoding;
} NetcdfVariable;

/* As H5Dopen2, but it finds a variable that has a dimension's name and is not its coordinate. */
hid_t netcdf_open_dataset(hid_t file, const char *name);

/* Completes a variable whose read_type and stored_shape are the dataset's, and is otherwise zero.
 * An error's message follows the variable's name. */
bool netcdf_describe(hid_t dataset, bool decode, NetcdfVariable *variable, Error *error);

/* In place. Fails if a value is missing and the type has no NaN. */
bool netcdf_decode(const NetcdfVariable *variable, int64_t count, void *data);

#endif
