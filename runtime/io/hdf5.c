/* HDF5 datasets. Each rank reads its own hyperslab through the library. For writing, the library
 * lays out the file on one rank and all ranks fill in the datasets as they would a .npy file:
 * MPI-IO, which parallel HDF5 writes through, does not report a full disk. */
#include "config.h"
#include "runtime/context/pool.h"
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"
#include "runtime/io/input.h"
#include "runtime/io/npy.h"
#include "runtime/io/output.h"
#include "runtime/record/record.h"

#ifdef HAVE_HDF5

#include <errno.h>
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The library's ways ---- */

static herr_t keep_first_cause(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    (void)depth;
    /* A missing filter's deepest cause is only that the folder of plug-ins was searched. */
    if (entry->maj_num != H5E_PLUGIN)
        error_set(cause, ERROR_IO, "%s", entry->desc);
    return 0;
}

/* Call it before anything else of the library's, which would clear its stack of errors. */
static bool library_error(Error *error, ErrorCode code, const char *path, const char *verb,
                          const char *name)
{
    Error cause = {0};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first_cause, &cause);
    return path_error(error, code, path, "cannot %s '%.200s': %s", verb, name, cause.message);
}

static void drop(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

/* Files are replaced and never changed, so locks would only get in other programs' way. */
static hid_t file_open(const char *path, bool create)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 10, 7)
    H5Pset_file_locking(access, false, true);
#endif
    hid_t file = create ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                        : H5Fopen(path, H5F_ACC_RDONLY, access);
    hid_t causes = H5Eget_current_stack();
    drop(access);
    H5Eset_current_stack(causes);
    return file;
}

/* A new description of `type` in memory, by h5py's conventions where HDF5 has none. */
static hid_t type_describe(Type type)
{
    size_t size = (size_t)type_size(type);
    hid_t id;
    if (type == TYPE_BOOL) {
        id = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(id, "FALSE", &(int8_t){0});
        H5Tenum_insert(id, "TRUE", &(int8_t){1});
    } else if (type_is(type, KIND_COMPLEX)) {
        hid_t part = type == TYPE_COMPLEX64 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
        id = H5Tcreate(H5T_COMPOUND, size);
        H5Tinsert(id, "r", 0, part);
        H5Tinsert(id, "i", size / 2, part);
    } else if (type_is(type, KIND_INTEGER)) {
        id = H5Tcopy(type_is(type, KIND_SIGNED) ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64);
        H5Tset_size(id, size);
    } else {
        id = H5Tcopy(type == TYPE_FLOAT64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT);
    }
    if (type == TYPE_FLOAT16) {
        H5Tset_fields(id, 15, 10, 5, 0, 10);
        H5Tset_size(id, size);
        H5Tset_ebias(id, 15);
    }
    return id;
}

/* Whether the library converts `stored` to `type` with nothing lost. */
static bool type_matches(hid_t stored, Type type)
{
    hid_t ours = type_describe(type);
    H5T_class_t class = H5Tget_class(ours);
    bool matches = H5Tget_class(stored) == class && H5Tget_size(stored) == H5Tget_size(ours);
    if (matches && class == H5T_INTEGER)
        matches = H5Tget_sign(stored) == H5Tget_sign(ours);
    else if (matches && class == H5T_FLOAT)
        matches = H5Tget_ebias(stored) == H5Tget_ebias(ours);
    else if (matches && class == H5T_ENUM)
        matches = H5Tequal(stored, ours) > 0;
    else if (matches)
        for (int p = 0; p < 2; p++) {
            int member = H5Tget_member_index(stored, p ? "i" : "r");
            hid_t part = member < 0 ? -1 : H5Tget_member_type(stored, (unsigned)member);
            matches &= part > 0 && type_matches(part, type_part(type));
            drop(part);
        }
    drop(ours);
    return matches;
}

/* ---- Reading ---- */

typedef struct {
    int references;
    Input input; /* to notice a rewrite */
    hid_t id;
    StoredArray stored;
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
    H5E_BEGIN_TRY
    {
        drop(dataset->id);
    }
    H5E_END_TRY;
    input_close(&dataset->input);
    free(dataset);
}

static bool dataset_describe(Dataset *dataset, hid_t type, hid_t space, Error *error)
{
    const char *path = dataset->input.path;
    StoredArray *stored = &dataset->stored;
    while (stored->type < TYPE_COUNT &&
           (stored->type == TYPE_BFLOAT16 || !type_matches(type, stored->type)))
        stored->type++;
    if (stored->type == TYPE_COUNT)
        return path_error(error, ERROR_TYPE, path, "'%.200s' holds %s, which is not supported",
                          dataset->name,
                          H5Tget_class(type) == H5T_STRING     ? "a string type"
                          : H5Tget_class(type) == H5T_COMPOUND ? "a structured type"
                          : H5Tget_class(type) == H5T_ENUM     ? "an enumeration"
                                                               : "a type of its own");
    hsize_t extents[H5S_MAX_RANK];
    int ndim = H5Sget_simple_extent_dims(space, extents, NULL);
    if (ndim < 0 || ndim > MAX_DIMS || H5Sget_simple_extent_type(space) == H5S_NULL)
        return path_error(error, ERROR_UNSUPPORTED, path,
                          "'%.200s' has no shape, or over %d dimensions", dataset->name, MAX_DIMS);
    stored->shape.ndim = ndim;
    for (int d = 0; d < ndim; d++)
        stored->shape.extent[d] = extents[d] > INT64_MAX ? INT64_MAX : (int64_t)extents[d];
    return stored_bytes(stored) < INT64_MAX ||
           path_error(error, ERROR_VALUE, path, "'%.200s' is too large", dataset->name);
}

static void dataset_open(Dataset *dataset, Error *error)
{
    const char *path = dataset->input.path;
    hid_t file = file_open(path, false);
    dataset->id = file < 0 ? -1 : H5Dopen2(file, dataset->name, H5P_DEFAULT);
    if (dataset->id < 0) {
        library_error(error, ERROR_VALUE, path, "open the HDF5 dataset", dataset->name);
    } else {
        hid_t type = H5Dget_type(dataset->id), space = H5Dget_space(dataset->id);
        dataset_describe(dataset, type, space, error);
        drop(type);
        drop(space);
    }
    drop(file); /* it stays open for as long as the dataset does */
}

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

static bool hyperslab_read(const Dataset *dataset, const Hyperslab *slab, void *data, Error *error)
{
    int ndim = dataset->stored.shape.ndim;
    hid_t type = type_describe(dataset->stored.type), in_file = H5Dget_space(dataset->id);
    hid_t in_memory = H5Screate_simple(ndim, slab->count, NULL);
    bool ok = (ndim == 0 || H5Sselect_hyperslab(in_file, H5S_SELECT_SET, slab->start, slab->stride,
                                                slab->count, NULL) >= 0) &&
              H5Dread(dataset->id, type, in_memory, in_file, H5P_DEFAULT, data) >= 0;
    if (!ok)
        library_error(error, ERROR_IO, dataset->input.path, "read", dataset->name);
    drop(type);
    drop(in_file);
    drop(in_memory);
    return ok;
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
        hyperslab_read(source->dataset, &slab, block->data, frame->error);
        return;
    }
    int size = type_size(block->type);
    int64_t strides[MAX_DIMS];
    shape_strides(&shape, strides);
    char *delivered = context_allocate(frame->context, shape_count(&shape) * size);
    if (!delivered)
        error_set(frame->error, ERROR_MEMORY, "out of memory for a file buffer");
    else if (hyperslab_read(source->dataset, &slab, delivered, frame->error))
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

static bool dataset_open_everywhere(shale_context *cx, Dataset *dataset, const char *path)
{
    Error error = {0};
    if (!input_open(cx, &dataset->input, path, INPUT_HOLD_OPEN))
        return false;
    H5E_BEGIN_TRY
    {
        dataset_open(dataset, &error);
    }
    H5E_END_TRY;
    StoredArray own = dataset->stored;
    io_share(cx, &dataset->stored, sizeof own);
    if (own.type != dataset->stored.type || !shape_equal(&own.shape, &dataset->stored.shape))
        path_error(&error, ERROR_IO, path, "the ranks see different files");
    return context_agree(cx, &error);
}

shale_array shale_load_hdf5(shale_context *cx, const char *path, const char *name, const char *spec)
{
    Error error = {0};
    name = name ? name : "";
    if (!io_begin(cx, path, name))
        return failed_array(cx);
    size_t name_size = strlen(name) + 1;
    Dataset *dataset = malloc(sizeof *dataset + name_size);
    if (dataset) {
        *dataset = (Dataset){.references = 1, .input.descriptor = -1};
        memcpy(dataset->name, name, name_size);
    } else {
        error_set(&error, ERROR_MEMORY, "out of memory");
    }
    if (!context_agree(cx, &error) || !dataset || !dataset_open_everywhere(cx, dataset, path)) {
        dataset_release(dataset);
        return failed_array(cx);
    }
    StoredArray stored = dataset->stored;
    DatasetView source = {dataset, map_identity(&stored.shape)};
    return io_record_source(cx, &hdf5_routine, &source, sizeof source, stored.type, &stored.shape,
                            spec);
}

/* ---- Writing ---- */

/* Makes room for an array, in one piece, and gives where. */
static int64_t dataset_create(Output *output, hid_t file, const char *name, shale_array a)
{
    const Shape *shape = array_shape(a);
    hsize_t extents[MAX_DIMS];
    for (int d = 0; d < shape->ndim; d++)
        extents[d] = (hsize_t)shape->extent[d];
    hid_t type = type_describe(array_type(a) == TYPE_BFLOAT16 ? TYPE_FLOAT32 : array_type(a));
    hid_t space = H5Screate_simple(shape->ndim, extents, NULL);
    hid_t link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, 1);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t id = H5Dcreate2(file, name ? name : "", type, space, link, creation, H5P_DEFAULT);
    haddr_t offset = id < 0 ? HADDR_UNDEF : H5Dget_offset(id);
    if (id < 0 || (offset == HADDR_UNDEF && shape_count(shape) > 0))
        library_error(&output->error, ERROR_VALUE, output->name, "create", name ? name : "");
    const hid_t made[] = {id, type, space, link, creation};
    for (int i = 0; i < COUNT_OF(made); i++)
        drop(made[i]);
    return (int64_t)offset;
}

static void file_lay_out(Output *output, int count, const char *const *names,
                         const shale_array *arrays, int64_t *offsets)
{
    /* The library does not recover from failing to close a file, so try the disk first. */
    enum { ROOM_PER_DATASET = 16384 };
    errno = posix_fallocate(output->descriptor, 0, (count + (off_t)1) * ROOM_PER_DATASET);
    if (errno && errno != EOPNOTSUPP) {
        path_system_error(&output->error, output->name, "write");
        return;
    }
    hid_t file = file_open(output->temporary, true);
    for (int i = 0; file >= 0 && i < count && !output->error.code; i++)
        offsets[i] = dataset_create(output, file, names[i], arrays[i]);
    if (file < 0 || H5Fflush(file, H5F_SCOPE_LOCAL) < 0 || H5Fclose(file) < 0)
        library_error(&output->error, ERROR_IO, output->name, "write the group", "/");
}

shale_status shale_save_hdf5(shale_context *cx, const char *path, int count,
                             const char *const *names, const shale_array *arrays)
{
    Output output;
    if (!io_begin(cx, path, NULL) || shale_eval(cx, count, arrays) != SHALE_OK ||
        context_is_planning(cx) || !output_start(cx, &output, path))
        return shale_error(cx);
    int64_t *offsets = calloc((size_t)count + 1, sizeof *offsets);
    if (!offsets) {
        error_set(&output.error, ERROR_MEMORY, "out of memory");
    } else if (io_is_leader(cx)) {
        H5E_BEGIN_TRY
        {
            file_lay_out(&output, count, names, arrays, offsets);
        }
        H5E_END_TRY;
    }
    bool ok = context_agree(cx, &output.error);
    for (int i = 0; ok && offsets && i < count; i++) {
        shale_scope scope = record_begin(cx);
        Block block;
        io_share(cx, &offsets[i], sizeof *offsets);
        ok = output_prepare(arrays[i], true, &block);
        if (ok)
            output_write_array(&output, &block, offsets[i]);
        record_end_many(scope, 0, NULL);
    }
    free(offsets);
    output_finish(&output);
    return shale_error(cx);
}

#else

shale_array shale_load_hdf5(shale_context *cx, const char *path, const char *name, const char *spec)
{
    (void)path, (void)name, (void)spec;
    return context_fail(cx, ERROR_UNSUPPORTED, "this Shale was built without the HDF5 library");
}

shale_status shale_save_hdf5(shale_context *cx, const char *path, int count,
                             const char *const *names, const shale_array *arrays)
{
    (void)count, (void)names, (void)arrays;
    shale_load_hdf5(cx, path, NULL, NULL);
    return shale_error(cx);
}

#endif
