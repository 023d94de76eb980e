#include "tests/fuzz/properties.h"
#include "runtime/io/npy.h"

#include <shale.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 24, MAX_TEXT = 1024 };

/* An accepted header describes an array that can be counted, and that is written back the same. */
static Verdict npy_check_file(const char *bytes, size_t size)
{
    StoredArray stored, again;
    Error error = {0};
    char header[NPY_MAX_WRITTEN_HEADER];
    if (!npy_parse(bytes, (int64_t)size, &stored, &error))
        return error.code && error.message[0] ? INPUT_REFUSED : PROPERTY_BROKEN;
    if (error.code || stored.offset > (int64_t)size || stored_bytes(&stored) == INT64_MAX)
        return PROPERTY_BROKEN;
    int written = npy_format(stored.type, &stored.shape, header);
    return written % 64 == 0 && npy_parse(header, written, &again, &error) &&
                   again.offset == written && again.type == stored.type &&
                   shape_equal(&again.shape, &stored.shape)
               ? INPUT_ACCEPTED
               : PROPERTY_BROKEN;
}

/* The input is tried as a file, as what follows the magic string, and as a header's text. Each has
 * an allocation of exactly its size, so that the sanitizer sees a read past the end. */
static Verdict npy_check(const char *input, size_t size)
{
    const unsigned char prefix[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, size & 0xff, size >> 8};
    const size_t prefix_sizes[] = {0, 6, sizeof prefix};
    Verdict verdict = INPUT_REFUSED;
    for (int i = 0; i < COUNT_OF(prefix_sizes) && verdict != PROPERTY_BROKEN; i++) {
        char *file = malloc((size_t)max64(1, (int64_t)(prefix_sizes[i] + size)));
        if (!file)
            return PROPERTY_BROKEN;
        memcpy(file, prefix, prefix_sizes[i]);
        memcpy(file + prefix_sizes[i], input, size);
        verdict = npy_check_file(file, prefix_sizes[i] + size);
        free(file);
    }
    return verdict;
}

/* Bad text is the user's error, with a message. Closes the context. */
static Verdict refusal(shale_context *cx)
{
    shale_status status = shale_error(cx);
    bool is_clear =
        shale_message(cx)[0] && (status == SHALE_ERROR_VALUE || status == SHALE_ERROR_INDEX ||
                                 status == SHALE_ERROR_UNSUPPORTED);
    shale_close(cx);
    return is_clear ? INPUT_REFUSED : PROPERTY_BROKEN;
}

static Verdict acceptance(shale_context *cx, bool holds)
{
    return shale_close(cx) == 0 && holds ? INPUT_ACCEPTED : PROPERTY_BROKEN;
}

/* An accepted mesh has all the ranks, and prints as text that gives itself. */
static Verdict mesh_check(const char *input, size_t size)
{
    (void)size;
    shale_context *cx = shale_open_planning(RANKS, input);
    if (!shale_ok(cx))
        return refusal(cx);
    char printed[MAX_TEXT];
    snprintf(printed, sizeof printed, "%s", shale_mesh(cx));
    long ranks = 1;
    for (const char *at = printed; (at = strchr(at, '=')); at++)
        ranks *= strtol(at + 1, NULL, 10);
    shale_set_mesh(cx, printed);
    return acceptance(cx, ranks == RANKS && strcmp(shale_mesh(cx), printed) == 0);
}

static shale_array sample_array(void)
{
    shale_context *cx = shale_open_planning(RANKS, "x=2, y=3, data=4");
    return shale_zeros(cx, SHALE_FLOAT32, 3, (int64_t[]){5, 1, 37});
}

/* An accepted spec can be planned, and prints as text that gives itself. */
static Verdict spec_check(const char *input, size_t size)
{
    (void)size;
    shale_array a = sample_array(), sharded = shale_shard(a, input);
    if (!shale_ok(a.context))
        return refusal(a.context);
    char printed[MAX_TEXT];
    const char *spec = shale_sharding(sharded);
    snprintf(printed, sizeof printed, "%s", spec ? spec : "");
    spec = shale_sharding(shale_shard(a, printed));
    return acceptance(a.context, spec && strcmp(spec, printed) == 0);
}

/* An accepted slice is a view that lies within its source, and can be planned. */
static Verdict slice_check(const char *input, size_t size)
{
    (void)size;
    shale_array a = sample_array(), view = shale_slice(a, input);
    if (!shale_ok(a.context))
        return refusal(a.context);
    int64_t span = 0, count = shale_element_count(view);
    for (int d = 0; d < shale_ndim(view) && count > 0; d++)
        span += (shale_shape(view)[d] - 1) * abs64(shale_strides(view)[d]);
    shale_eval(a.context, 1, (shale_array[]){shale_negative(view)});
    return acceptance(a.context, count <= span + 1 && span < shale_element_count(a));
}

const Parser parsers[PARSER_COUNT] = {
    {"npy", npy_check,
     (const char *const[]){"{'descr': '<f8', 'fortran_order': False, 'shape': (3, 40), }  \n",
                           "{\"shape\":(),\"fortran_order\":True,\"descr\":\">c16\"}",
                           "{'descr':'|b1','fortran_order':True,'shape':(0L,1,999999999999999999)}",
                           NULL}},
    {"mesh", mesh_check,
     (const char *const[]){"x=2, y=*", "node=*,numa=*,core=*", "a=1,b=24", "long_name = 24", NULL}},
    {"spec", spec_check, (const char *const[]){"x, -, y", "data*x, ?", "?,?,y*x", "-", NULL}},
    {"slice", slice_check,
     (const char *const[]){"1:-1, ::2", "None, ..., 0", "::-9223372036854775807", "-5,0,36:2:-7",
                           NULL}},
};
