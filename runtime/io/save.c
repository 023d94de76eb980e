#include "runtime/io/npy.h"
#include "runtime/io/output.h"
#include "runtime/record/record.h"

static shale_status save_array(shale_array a, const char *path, bool is_npy)
{
    shale_context *cx = a.context;
    if (!cx)
        return SHALE_ERROR_HANDLE;
    shale_scope scope = record_begin(cx);
    Block block;
    Output output;
    if (io_begin(cx, is_npy ? "save" : "save_raw", path) && output_prepare(a, is_npy, &block)) {
        char header[NPY_MAX_WRITTEN_HEADER];
        int size = is_npy ? npy_format(block.type, &block.shape, header) : 0;
        output_create(cx, &output, path);
        if (output_open(&output, size + shape_count(&block.shape) * type_size(block.type))) {
            if (io_is_leader(cx))
                output_write(&output, header, size, 0);
            output_write_array(&output, &block, size);
            output_finish(&output);
        }
    }
    return record_end_many(scope, 0, NULL);
}

shale_status shale_save(shale_array a, const char *path)
{
    return save_array(a, path, true);
}

shale_status shale_save_raw(shale_array a, const char *path)
{
    return save_array(a, path, false);
}
