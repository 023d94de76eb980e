#include "runtime/io/netcdf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* What the netCDF library writes where a variable has no _FillValue of its own. */
static const long double default_fill[TYPE_COUNT] = {
    [TYPE_INT8] = -127,         [TYPE_INT16] = -32767,
    [TYPE_INT32] = -2147483647, [TYPE_INT64] = -9223372036854775806,
    [TYPE_UINT8] = UINT8_MAX,   [TYPE_UINT16] = UINT16_MAX,
    [TYPE_UINT32] = UINT32_MAX, [TYPE_UINT64] = UINT64_MAX - 1,
    [TYPE_FLOAT32] = 0x1.ep122, [TYPE_FLOAT64] = 0x1.ep122,
};

/* ---- Attributes ---- */

typedef struct {
    hid_t id, type;
    hssize_t count; /* 0 if there is no such attribute */
} OpenAttribute;

static OpenAttribute attribute_open(hid_t object, const char *name)
{
    if (H5Aexists(object, name) <= 0)
        return (OpenAttribute){.id = -1, .type = -1};
    hid_t id = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(id);
    OpenAttribute attribute = {id, H5Aget_type(id), max64(0, H5Sget_simple_extent_npoints(space))};
    hdf5_drop(space);
    return attribute;
}

static void attribute_close(OpenAttribute attribute)
{
    hdf5_drop(attribute.type);
    hdf5_drop(attribute.id);
}

static bool attribute_starts_with(hid_t object, const char *name, const char *prefix)
{
    char fixed[256] = "", *varying = NULL;
    OpenAttribute attribute = attribute_open(object, name);
    bool is_text = attribute.count == 1 && H5Tget_class(attribute.type) == H5T_STRING;
    if (is_text && H5Tis_variable_str(attribute.type) > 0)
        H5Aread(attribute.id, attribute.type, (void *)&varying);
    else if (is_text && H5Tget_size(attribute.type) < sizeof fixed)
        H5Aread(attribute.id, attribute.type, fixed);
    bool matches = strncasecmp(varying ? varying : fixed, prefix, strlen(prefix)) == 0;
    H5free_memory(varying);
    attribute_close(attribute);
    return matches;
}

typedef struct {
    int count;
    long double values[MAX_MISSING_VALUES];
    bool is_float, is_single;
} AttributeNumbers;

static AttributeNumbers attribute_numbers(hid_t object, const char *name, int least, int most,
                                          Error *error)
{
    AttributeNumbers numbers = {0};
    OpenAttribute attribute = attribute_open(object, name);
    if (attribute.count >= least && attribute.count <= most &&
        H5Aread(attribute.id, H5T_NATIVE_LDOUBLE, numbers.values) >= 0) {
        numbers.count = (int)attribute.count;
        numbers.is_float = H5Tget_class(attribute.type) == H5T_FLOAT;
        numbers.is_single = numbers.is_float && H5Tget_size(attribute.type) <= sizeof(float);
    } else if (attribute.count > 0) {
        error_set(error, ERROR_VALUE,
                  "has a %s that is not %s. To get the values as they are stored, load it with "
                  "decode=False (shale_load_hdf5_stored)",
                  name,
                  most == 1    ? "one number"
                  : least == 2 ? "two numbers"
                               : "a few numbers");
    }
    attribute_close(attribute);
    return numbers;
}

/* ---- Dimensions ---- */

hid_t netcdf_open_dataset(hid_t file, const char *name)
{
    char hidden[PATH_MAX];
    const char *base = path_base(name);
    snprintf(hidden, sizeof hidden, "%.*s_nc4_non_coord_%s", (int)(base - name), name, base);
    return H5Dopen2(file, H5Lexists(file, hidden, H5P_DEFAULT) > 0 ? hidden : name, H5P_DEFAULT);
}

static bool is_dimension_scale(hid_t dataset)
{
    return attribute_starts_with(dataset, "CLASS", "DIMENSION_SCALE");
}

/* Libraries before 4.4.1 left no mark, but they too kept the order in which links were made. */
static bool is_in_netcdf_file(hid_t dataset)
{
    unsigned order = 0;
    hid_t root = H5Gopen2(dataset, "/", H5P_DEFAULT), creation = H5Gget_create_plist(root);
    H5Pget_link_creation_order(creation, &order);
    bool has_dimensions = H5Aexists(dataset, "DIMENSION_LIST") > 0 || is_dimension_scale(dataset);
    bool is_netcdf = H5Aexists(root, "_NCProperties") > 0 || H5Aexists(root, "_nc3_strict") > 0 ||
                     (order != 0 && has_dimensions);
    hdf5_drop(creation);
    hdf5_drop(root);
    return is_netcdf;
}

/* Raises `length` to a dataset's extent. */
static bool take_extent(hid_t dataset, int dim, int64_t *length)
{
    hsize_t extents[H5S_MAX_RANK];
    if (dim < 0 || dim >= hdf5_extents(dataset, extents, NULL) || extents[dim] > INT64_MAX)
        return false;
    *length = max64(*length, (int64_t)extents[dim]);
    return true;
}

/* An unlimited dimension is as long as the longest of the variables that its scale lists. */
static bool take_record_count(hid_t scale, int64_t *length)
{
    typedef struct {
        hobj_ref_t dataset;
        int dimension;
    } ScaleUse;
    OpenAttribute list = attribute_open(scale, "REFERENCE_LIST");
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse));
    H5Tinsert(type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(ScaleUse, dimension), H5T_NATIVE_INT);
    ScaleUse *uses = calloc((size_t)list.count + 1, sizeof *uses);
    bool ok = uses && take_extent(scale, 0, length) &&
              (list.count == 0 || H5Aread(list.id, type, uses) >= 0);
    for (hssize_t u = 0; ok && u < list.count; u++) {
        hid_t user = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &uses[u].dataset);
        ok = take_extent(user, uses[u].dimension, length);
        hdf5_drop(user);
    }
    free(uses);
    hdf5_drop(type);
    attribute_close(list);
    return ok;
}

static bool extend_to_records(hid_t dataset, Shape *shape)
{
    hsize_t extents[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    hvl_t scales[MAX_DIMS] = {0};
    hdf5_extents(dataset, extents, limits);
    if (shape->ndim > 0 && is_dimension_scale(dataset)) {
        /* A scale has no links to the scales of its other dimensions. */
        for (int d = 1; d < shape->ndim; d++)
            if (limits[d] == H5S_UNLIMITED)
                return false;
        return limits[0] != H5S_UNLIMITED || take_record_count(dataset, &shape->extent[0]);
    }

    OpenAttribute list = attribute_open(dataset, "DIMENSION_LIST");
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    bool ok = list.count == 0 || (list.count == shape->ndim && H5Aread(list.id, type, scales) >= 0);
    for (int d = 0; d < shape->ndim; d++) {
        if (ok && limits[d] == H5S_UNLIMITED && scales[d].len > 0) {
            hid_t scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[d].p);
            ok = take_record_count(scale, &shape->extent[d]);
            hdf5_drop(scale);
        }
        H5free_memory(scales[d].p);
    }
    hdf5_drop(type);
    attribute_close(list);
    return ok;
}

/* ---- Packing and missing values ---- */

/* An attribute's number, as it would be read from the variable. */
static long double as_element(const NetcdfVariable *variable, long double value)
{
    if (variable->read_type == TYPE_FLOAT32)
        return (float)value;
    return value < 0 ? value + variable->decoding.wrap : value;
}

static void add_missing(NetcdfVariable *variable, long double value)
{
    Decoding *decoding = &variable->decoding;
    if (!isnan(value))
        decoding->missing[decoding->missing_count++] = as_element(variable, value);
}

/* Returns whether there is one. Where packed integers have float bounds, those are in the units of
 * the unpacked values, against the conventions, and are ignored as by netCDF4-python. */
static bool find_valid_range(hid_t dataset, bool is_packed, NetcdfVariable *variable, Error *error)
{
    AttributeNumbers both = attribute_numbers(dataset, "valid_range", 2, 2, error);
    AttributeNumbers low = both.count ? both : attribute_numbers(dataset, "valid_min", 1, 1, error);
    AttributeNumbers high =
        both.count ? both : attribute_numbers(dataset, "valid_max", 1, 1, error);
    bool takes_floats = !is_packed || type_is(variable->read_type, KIND_REAL);
    bool has_low = low.count && (takes_floats || !low.is_float);
    bool has_high = high.count && (takes_floats || !high.is_float);
    variable->decoding.low = has_low ? as_element(variable, low.values[0]) : -INFINITY;
    variable->decoding.high =
        has_high ? as_element(variable, high.values[high.count - 1]) : INFINITY;
    return has_low || has_high;
}

static void find_decoding(hid_t dataset, const AttributeNumbers *fill, NetcdfVariable *variable,
                          Error *error)
{
    Decoding *decoding = &variable->decoding;
    Type stored = variable->read_type;
    int size = type_size(stored);
    if (type_is(stored, KIND_SIGNED) && attribute_starts_with(dataset, "_Unsigned", "true")) {
        decoding->wrap = ldexpl(1, 8 * size);
        variable->type = stored - TYPE_INT8 + TYPE_UINT8;
    }
    AttributeNumbers scale = attribute_numbers(dataset, "scale_factor", 1, 1, error);
    AttributeNumbers offset = attribute_numbers(dataset, "add_offset", 1, 1, error);
    bool is_packed = scale.count || offset.count;
    decoding->scale = scale.count ? (double)scale.values[0] : 1;
    decoding->offset = offset.count ? (double)offset.values[0] : -0.0; /* which changes no zero */

    /* Bytes have no values to spare, and unsigned ones have the default in their midst. */
    bool lacks_records = !shape_equal(&variable->shape, &variable->stored_shape);
    if (fill->count || lacks_records || (size > 1 && decoding->wrap == 0))
        add_missing(variable, fill->count ? fill->values[0] : default_fill[stored]);
    AttributeNumbers missing =
        attribute_numbers(dataset, "missing_value", 1, MAX_MISSING_VALUES, error);
    for (int m = 0; m < missing.count; m++)
        add_missing(variable, missing.values[m]);
    bool has_range = find_valid_range(dataset, is_packed, variable, error);
    decoding->is_needed = is_packed || has_range || decoding->missing_count > 0;

    /* Integers that expect gaps become floats, if one holds them all. */
    bool expects_gaps = fill->count || missing.count || has_range;
    bool fits_single = (size <= 2 || stored == TYPE_FLOAT32) && (!scale.count || scale.is_single) &&
                       (!offset.count || offset.is_single);
    if (is_packed || (expects_gaps && size <= 4))
        variable->read_type = variable->type = fits_single ? TYPE_FLOAT32 : TYPE_FLOAT64;
}

bool netcdf_describe(hid_t dataset, bool decode, NetcdfVariable *variable, Error *error)
{
    Type stored = variable->read_type;
    variable->type = stored;
    variable->shape = variable->stored_shape;
    if (attribute_starts_with(dataset, "NAME", "This is a netCDF dimension but not"))
        return error_set(error, ERROR_VALUE, "is a netCDF dimension, and no variable has its name");
    if (!is_in_netcdf_file(dataset))
        return true;
    if (!extend_to_records(dataset, &variable->shape))
        return error_set(error, ERROR_VALUE, "has a dimension whose length cannot be read");
    if (!type_is(stored, KIND_INTEGER | KIND_REAL))
        return true;

    AttributeNumbers fill =
        attribute_numbers(dataset, "_FillValue", 1, 1, decode ? error : &(Error){0});
    if (decode)
        find_decoding(dataset, &fill, variable, error);
    long double value = fill.count ? fill.values[0] : default_fill[stored];
    hid_t type = hdf5_type(variable->read_type);
    H5Tconvert(H5T_NATIVE_LDOUBLE, type, 1, &value, NULL, H5P_DEFAULT);
    memcpy(&variable->fill, &value, (size_t)type_size(variable->read_type));
    hdf5_drop(type);
    return !error->code;
}

/* ---- Decoding ---- */

static void decode_floats(const Decoding *decoding, bool is_single, int64_t count, void *data)
{
    double missing[COUNT_OF(decoding->missing)], wrap = (double)decoding->wrap;
    double low = (double)decoding->low, high = (double)decoding->high;
    for (int m = 0; m < decoding->missing_count; m++)
        missing[m] = (double)decoding->missing[m];
    for (int64_t i = 0; i < count; i++) {
        double value = is_single ? ((float *)data)[i] : ((double *)data)[i];
        value = value < 0 ? value + wrap : value;
        bool is_missing = value < low || value > high;
        for (int m = 0; m < decoding->missing_count; m++)
            is_missing |= value == missing[m];
        value = is_missing ? NAN : value * decoding->scale + decoding->offset;
        if (is_single)
            ((float *)data)[i] = (float)value;
        else
            ((double *)data)[i] = value;
    }
}

static long double integer_at(Type type, const void *data, int64_t i)
{
    switch (type) {
    case TYPE_INT8:
        return ((const int8_t *)data)[i];
    case TYPE_INT16:
        return ((const int16_t *)data)[i];
    case TYPE_INT32:
        return ((const int32_t *)data)[i];
    case TYPE_INT64:
        return ((const int64_t *)data)[i];
    case TYPE_UINT8:
        return ((const uint8_t *)data)[i];
    case TYPE_UINT16:
        return ((const uint16_t *)data)[i];
    case TYPE_UINT32:
        return ((const uint32_t *)data)[i];
    default:
        return ((const uint64_t *)data)[i];
    }
}

static bool integers_are_present(const NetcdfVariable *variable, int64_t count, const void *data)
{
    const Decoding *decoding = &variable->decoding;
    bool is_missing = false;
    for (int64_t i = 0; i < count && !is_missing; i++) {
        long double value = integer_at(variable->type, data, i);
        is_missing = value < decoding->low || value > decoding->high;
        for (int m = 0; m < decoding->missing_count; m++)
            is_missing |= value == decoding->missing[m];
    }
    return !is_missing;
}

bool netcdf_decode(const NetcdfVariable *variable, int64_t count, void *data)
{
    if (!variable->decoding.is_needed)
        return true;
    if (type_is(variable->type, KIND_INTEGER))
        return integers_are_present(variable, count, data);
    decode_floats(&variable->decoding, variable->type == TYPE_FLOAT32, count, data);
    return true;
}
