/* HDF5 datasets as lazy sources. Each rank reads its own hyperslab through the library.
 *
 * No handle outlives a read: the library would serve every later opening of the file from that
 * handle's caches, even after a rewrite.
 */
#include "runtime/context/errors.h"
#include "runtime/context/pool.h"
#include "runtime/evaluate/agree.h"
#include "runtime/io/hdf5_sources.h"
#include "runtime/io/netcdf.h"
#include "runtime/io/npy.h"
#include "runtime/record/call.h"

#include <stdlib.h>

/* What the leader finds out, and tells the others. */
typedef struct {
    NetcdfVariable variable;
    bool has_gaps;  /* a read may leave elements untouched */
    int part_count; /* as in hdf5_sources.h; 0 for a dataset that needs no other file */
} Description;

typedef struct {
    int references;
    Input input;
    Description description;
    Hash *stamps; /* one for each part */
    char name[];
} Dataset;

typedef struct {
    Dataset *dataset;
    Map map;
} DatasetView;

static void dataset_release(Dataset *dataset)
{
    if (!dataset || --dataset->references > 0)
        return;
    input_close(&dataset->input);
    free(dataset->stamps);
    free(dataset);
}

/* Other files are found by their place beside this one, so for those it is opened by name. */
static hid_t dataset_open(const Dataset *dataset, bool by_name, Error *error)
{
    const Input *input = &dataset->input;
    hid_t file = by_name ? hdf5_open(input->path) : hdf5_open_input(input);
    hid_t id = file < 0 ? -1 : netcdf_open_dataset(file, dataset->name);
    if (id < 0)
        hdf5_error(error, ERROR_VALUE, input->path, "open the HDF5 dataset", dataset->name);
    hdf5_drop(file); /* it stays open for as long as the dataset does */
    return id;
}

/* ---- What a dataset holds ---- */

static bool describe_type(const Dataset *dataset, hid_t id, Type *type, Error *error)
{
    hid_t stored = H5Dget_type(id);
    H5T_class_t class = H5Tget_class(stored);
    *type = 0;
    while (*type < TYPE_COUNT && (*type == TYPE_BFLOAT16 || !hdf5_type_matches(stored, *type)))
        ++*type;
    hdf5_drop(stored);
    return *type < TYPE_COUNT ||
           path_error(error, ERROR_TYPE, dataset->input.path,
                      "'%.200s' holds %s, which is not supported", dataset->name,
                      class == H5T_STRING     ? "a string type"
                      : class == H5T_COMPOUND ? "a structured type"
                      : class == H5T_ENUM     ? "an enumeration"
                                              : "a type of its own");
}

static bool describe_shape(const Dataset *dataset, hid_t id, Shape *shape, Error *error)
{
    hsize_t extents[H5S_MAX_RANK];
    shape->ndim = hdf5_extents(id, extents, NULL);
    if (shape->ndim < 0 || shape->ndim > MAX_DIMS)
        return path_error(error, ERROR_UNSUPPORTED, dataset->input.path,
                          "'%.200s' has no shape, or over %d dimensions", dataset->name, MAX_DIMS);
    for (int d = 0; d < shape->ndim; d++)
        shape->extent[d] = extents[d] > INT64_MAX ? INT64_MAX : (int64_t)extents[d];
    return true;
}

/* The library skips what was never written, if the dataset or a source of it is never filled. */
static bool may_skip_elements(hid_t id)
{
    H5D_fill_time_t fill_time = H5D_FILL_TIME_NEVER;
    hid_t creation = H5Dget_create_plist(id);
    H5Pget_fill_time(creation, &fill_time);
    bool is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    hdf5_drop(creation);
    return is_virtual || (fill_time == H5D_FILL_TIME_NEVER && H5Dget_offset(id) == HADDR_UNDEF);
}

static bool describe_elements(Dataset *dataset, hid_t id, bool decode, Error *error)
{
    NetcdfVariable *variable = &dataset->description.variable;
    const char *path = dataset->input.path;
    Error cause = {0};
    if (!describe_type(dataset, id, &variable->read_type, error) ||
        !describe_shape(dataset, id, &variable->stored_shape, error))
        return false;
    if (!netcdf_describe(id, decode, variable, &cause))
        return path_error(error, cause.code, path, "'%.200s' %s", dataset->name, cause.message);
    dataset->description.has_gaps =
        may_skip_elements(id) || !shape_equal(&variable->shape, &variable->stored_shape);
    return stored_bytes(&(StoredArray){.type = variable->type, .shape = variable->shape}) <
               INT64_MAX ||
           path_error(error, ERROR_VALUE, path, "'%.200s' is too large", dataset->name);
}

static bool allocate_stamps(Dataset *dataset, Error *error)
{
    dataset->stamps = calloc((size_t)dataset->description.part_count + 1, sizeof(Hash));
    return dataset->stamps || error_set(error, ERROR_MEMORY, "out of memory");
}

static void dataset_describe(Dataset *dataset, bool decode, Error *error)
{
    const char *path = dataset->input.path;
    int *part_count = &dataset->description.part_count;
    hid_t id = dataset_open(dataset, false, &(Error){0});
    if (id < 0 || sources_are_used(id)) {
        hdf5_drop(id);
        id = dataset_open(dataset, true, error);
        *part_count = id < 0 ? 0 : sources_count_parts(id);
    }
    if (id >= 0 && allocate_stamps(dataset, error) &&
        (*part_count == 0 || sources_stamp(id, path, dataset->stamps, error)))
        describe_elements(dataset, id, decode, error);
    hdf5_drop(id);
}

/* ---- Reading ---- */

/* The image of a block under a map. The library delivers it in the file's order. */
typedef struct {
    hsize_t start[MAX_DIMS], stride[MAX_DIMS], count[MAX_DIMS];
    int64_t strides[MAX_DIMS], first; /* the block, as a view of what is delivered */
} Hyperslab;

static Hyperslab hyperslab_of(const Map *map, const Box *box)
{
    Hyperslab slab = {0};
    Box image = map_image(map, box);
    int64_t stride = 1;
    for (int d = map->ndim - 1; d >= 0; d--) {
        int t = map_sole_term(map, d);
        int64_t count = t < 0 ? 1 : box_extent(box, map->from[t]);
        slab.start[d] = (hsize_t)image.start[d];
        slab.stride[d] = t < 0 ? 1 : (hsize_t)abs64(map->step[t]);
        slab.count[d] = (hsize_t)count;
        if (t >= 0) {
            slab.strides[map->from[t]] = map->step[t] < 0 ? -stride : stride;
            slab.first += map->step[t] < 0 ? (count - 1) * stride : 0;
        }
        stride *= count;
    }
    return slab;
}

static void fill_elements(char *data, int64_t count, int size, const Scalar *value)
{
    memcpy(data, value, (size_t)size);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy(data + done * size, data, (size_t)(min64(done, count - done) * size));
}

/* Reads as much of the hyperslab as the dataset reaches. */
static bool read_stored(const Dataset *dataset, hid_t id, const Hyperslab *slab, void *data,
                        Error *error)
{
    const NetcdfVariable *variable = &dataset->description.variable;
    int ndim = variable->shape.ndim;
    hsize_t origin[MAX_DIMS] = {0}, count[MAX_DIMS];
    for (int d = 0; d < ndim; d++) {
        int64_t rest = variable->stored_shape.extent[d] - (int64_t)slab->start[d];
        if (rest <= 0)
            return true;
        count[d] =
            (hsize_t)min64(ceil_div(rest, (int64_t)slab->stride[d]), (int64_t)slab->count[d]);
    }
    hid_t type = hdf5_type(variable->read_type), in_file = H5Dget_space(id);
    hid_t in_memory = H5Screate_simple(ndim, slab->count, NULL);
    bool ok = ndim == 0 ||
              (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, slab->start, slab->stride, count,
                                   NULL) >= 0 &&
               H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin, NULL, count, NULL) >= 0);
    ok = ok && H5Dread(id, type, in_memory, in_file, H5P_DEFAULT, data) >= 0;
    if (!ok)
        hdf5_error(error, ERROR_IO, dataset->input.path, "read", dataset->name);
    else if (dataset->description.part_count > 0) /* now, since a source may have failed to open */
        ok = sources_check(id, dataset->input.path, in_file, dataset->description.part_count,
                           dataset->stamps, error);
    hdf5_drop(type);
    hdf5_drop(in_file);
    hdf5_drop(in_memory);
    return ok;
}

static bool hyperslab_read(const Dataset *dataset, const Hyperslab *slab, int64_t count, void *data,
                           Error *error)
{
    const Description *description = &dataset->description;
    const NetcdfVariable *variable = &description->variable;
    if (description->has_gaps)
        fill_elements(data, count, type_size(variable->type), &variable->fill);
    hid_t id = dataset_open(dataset, description->part_count > 0, error);
    bool ok = id >= 0 && read_stored(dataset, id, slab, data, error);
    hdf5_drop(id);
    return ok && (netcdf_decode(variable, count, data) ||
                  path_error(error, ERROR_VALUE, dataset->input.path,
                             "'%.200s' has missing values, which %s cannot show. To get the fill "
                             "value in their place, load it with decode=False "
                             "(shale_load_hdf5_stored)",
                             dataset->name, type_info[variable->type].name));
}

static bool arrives_in_order(const Hyperslab *slab, const Shape *shape)
{
    int64_t strides[MAX_DIMS];
    shape_strides(shape, strides);
    bool in_order = true;
    for (int d = 0; d < shape->ndim; d++)
        in_order &= shape->extent[d] == 1 || slab->strides[d] == strides[d];
    return in_order;
}

static double source_workspace(const CallFrame *frame)
{
    const Block *block = &frame->results[0];
    Hyperslab slab = hyperslab_of(&((const DatasetView *)frame->payload)->map, &block->box);
    Shape shape = box_shape(&block->box);
    return arrives_in_order(&slab, &shape) ? 0
                                           : (double)shape_count(&shape) * type_size(block->type);
}

static void block_read(const CallFrame *frame, const DatasetView *source, const Block *block)
{
    Hyperslab slab = hyperslab_of(&source->map, &block->box);
    Shape shape = box_shape(&block->box);
    if (arrives_in_order(&slab, &shape)) {
        hyperslab_read(source->dataset, &slab, shape_count(&shape), block->data, frame->error);
        return;
    }
    int size = type_size(block->type);
    int64_t strides[MAX_DIMS];
    shape_strides(&shape, strides);
    char *delivered = context_allocate(frame->context, shape_count(&shape) * size);
    if (!delivered)
        error_set(frame->error, ERROR_MEMORY, "out of memory for a file buffer");
    else if (hyperslab_read(source->dataset, &slab, shape_count(&shape), delivered, frame->error))
        strided_copy(&shape, size, block->data, strides, delivered + slab.first * size,
                     slab.strides);
    context_free(frame->context, delivered);
}

static void source_run(const CallFrame *frame)
{
    const DatasetView *source = frame->payload;
    if (box_is_empty(&frame->results[0].box))
        return;
    if (input_begin(&source->dataset->input, frame->error)) {
        H5E_BEGIN_TRY
        {
            block_read(frame, source, &frame->results[0]);
        }
        H5E_END_TRY;
    }
    input_end(&source->dataset->input, frame->error);
}

static void source_release(void *payload)
{
    dataset_release(((DatasetView *)payload)->dataset);
}

static bool source_narrow(const void *payload, const Shape *shape, const Map *map, void *narrowed)
{
    (void)shape;
    const DatasetView *source = payload;
    DatasetView *view = narrowed;
    /* A diagonal is no hyperslab. */
    if (!map_compose(&view->map, &source->map, map) ||
        __builtin_popcount(map_dims_used(&view->map)) != view->map.term_count)
        return false;
    view->dataset = source->dataset;
    view->dataset->references++;
    return true;
}

static const Routine hdf5_routine = {.name = "load_hdf5",
                                     .can_fail = true,
                                     .is_source = true,
                                     .run = source_run,
                                     .workspace = source_workspace,
                                     .release = source_release,
                                     .narrow = source_narrow};

/* ---- Loading ---- */

static bool dataset_find(shale_context *cx, Dataset *dataset, const char *path, bool decode)
{
    Error error = {0};
    Input *input = &dataset->input;
    if (!input_open(cx, input, path, INPUT_HOLD_OPEN))
        return false;
    if (io_is_leader(cx) && input_begin(input, &error) && hdf5_check_closed(input, &error)) {
        H5E_BEGIN_TRY
        {
            dataset_describe(dataset, decode, &error);
        }
        H5E_END_TRY;
    }
    input_end(input, &error);
    io_share(cx, &dataset->description, sizeof dataset->description);
    if (!io_is_leader(cx))
        allocate_stamps(dataset, &error);
    if (!context_agree(cx, &error))
        return false;
    io_share(cx, dataset->stamps, dataset->description.part_count * (int)sizeof(Hash));
    return true;
}

static shale_array load_dataset(shale_context *cx, const char *path, const char *name, bool decode,
                                const char *spec)
{
    Error error = {0};
    name = name ? name : "";
    if (!io_begin(cx, decode ? "load_hdf5" : "load_hdf5_stored", path) ||
        !io_agree_on_text(cx, "the dataset's name", name) ||
        !io_agree_on_text(cx, "the spec", spec))
        return failed_array(cx);
    size_t name_size = strlen(name) + 1;
    Dataset *dataset = malloc(sizeof *dataset + name_size);
    if (dataset) {
        *dataset = (Dataset){.references = 1, .input.descriptor = -1};
        memcpy(dataset->name, name, name_size);
    } else {
        error_set(&error, ERROR_MEMORY, "out of memory");
    }
    if (!context_agree(cx, &error) || !dataset || !dataset_find(cx, dataset, path, decode)) {
        dataset_release(dataset);
        return failed_array(cx);
    }
    NetcdfVariable variable = dataset->description.variable;
    DatasetView source = {dataset, map_identity(&variable.shape)};
    return io_record_source(cx, &hdf5_routine, &source, sizeof source, variable.type,
                            &variable.shape, spec);
}

shale_array shale_load_hdf5(shale_context *cx, const char *path, const char *name, const char *spec)
{
    return load_dataset(cx, path, name, true, spec);
}

shale_array shale_load_hdf5_stored(shale_context *cx, const char *path, const char *name,
                                   const char *spec)
{
    return load_dataset(cx, path, name, false, spec);
}
