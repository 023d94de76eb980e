/* The caller's own operations: C expressions, and callbacks on blocks. */
#include "collectives/control.h"
#include "runtime/api/axes.h"
#include "runtime/record/call.h"

#include <stdio.h>
#include <xxhash.h>

enum { MAX_NAME = 64, MAX_EXPRESSION = 8192 };

static bool is_name(shale_context *cx, const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (name && name[0] && !name[strspn(name, letters)] && strlen(name) < MAX_NAME)
        return true;
    context_fail(cx, ERROR_VALUE,
                 "a custom operation's name is 1 to %d letters, digits and underscores, not \"%s\"",
                 MAX_NAME - 1, name ? name : "");
    return false;
}

shale_array shale_custom_map(const char *name, const char *expression, shale_type type, int count,
                             const shale_array *operands)
{
    if (count < 1)
        return failed_array(NULL);
    shale_context *cx = operands[0].context;
    if (!is_name(cx, name))
        return failed_array(cx);
    if (count > 3)
        return context_fail(cx, ERROR_VALUE, "%s has %d operands, but the most is 3", name, count);
    if (!expression || strlen(expression) > MAX_EXPRESSION)
        return context_fail(cx, ERROR_VALUE, "%s needs an expression of at most %d bytes", name,
                            MAX_EXPRESSION);
    if (!operands_ready(name, count, operands))
        return failed_array(cx);
    char named[MAX_NAME + MAX_EXPRESSION + 8];
    snprintf(named, sizeof named, "/* %s */ %s", name, expression);
    return record_custom(named, type_from(cx, type, operands_type(count, operands)), count,
                         operands);
}

typedef struct {
    shale_block_operation operation; /* its pointers to the caller's arrays are stale */
    char name[MAX_NAME];
    int count;
} Callback;

static shale_block public_block(const Block *block)
{
    shale_block shown = {
        .data = block->data, .type = (shale_type)block->type, .ndim = block->shape.ndim};
    for (int d = 0; d < shown.ndim; d++) {
        shown.shape[d] = block->shape.extent[d];
        shown.start[d] = block->box.start[d];
        shown.extent[d] = box_extent(&block->box, d);
    }
    return shown;
}

/* A callback may draw numbers or read a clock, and then the ranks' copies would differ. */
static void compare_replicas(const CallFrame *frame, const char *name)
{
    const Block *result = &frame->results[0];
    bool has_failed = frame->error->code != ERROR_NONE;
    size_t size = has_failed ? 0 : (size_t)(box_count(&result->box) * type_size(result->type));
    int64_t hash = (int64_t)XXH3_64bits(result->data, size), ballot[] = {has_failed, hash, ~hash};
    control_reduce(frame->network, MAX_OF_INT64, ballot, COUNT_OF(ballot));
    if (!ballot[0] && ballot[1] != ~ballot[2])
        error_set(
            frame->error, ERROR_DIVERGED,
            "%s: every rank has all of this array, and their callbacks gave different results",
            name);
}

static void run_callback(const CallFrame *frame)
{
    const Callback *callback = frame->payload;
    if (box_is_empty(&frame->results[0].box))
        return;
    shale_block operands[SHALE_MAX_BLOCK_OPERANDS], result = public_block(&frame->results[0]);
    for (int i = 0; i < callback->count; i++)
        operands[i] = public_block(&frame->operands[i]);
    const char *complaint =
        callback->operation.run(callback->count, operands, &result, callback->operation.user);
    if (complaint)
        error_set(frame->error, ERROR_VALUE, "%s: %s", callback->name, complaint);
    if (frame->results[0].layout->count == 0 && frame->network->size > 1)
        compare_replicas(frame, callback->name);
}

static void release_callback(void *payload)
{
    const Callback *callback = payload;
    if (callback->operation.release)
        callback->operation.release(callback->operation.user);
}

static bool shapes_match(const Shape *a, const Shape *b, DimSet ignored)
{
    for (int d = 0; d < a->ndim && a->ndim == b->ndim; d++)
        if (!(ignored >> d & 1) && a->extent[d] != b->extent[d])
            return false;
    return a->ndim == b->ndim;
}

static bool describe_call(CallRequest *request, const shale_block_operation *operation,
                          const shale_array *operands)
{
    shale_context *cx = operands[0].context;
    const Shape *first = array_shape(operands[0]);
    int axes[MAX_DIMS];
    DimSet whole = 0;
    if (!first ||
        (operation->whole_count > 0 && axes_resolve(cx, first->ndim, operation->whole_count,
                                                    operation->whole_axes, axes, &whole) < 0))
        return false;
    for (int i = 0; i < request->operand_count; i++) {
        const Shape *shape = array_shape(operands[i]);
        bool matches = shape && shapes_match(shape, first, whole);
        request->operands[i] = operands[i];
        request->operand_ports[i] =
            (Port){.whole = matches ? whole : ALL_DIMS, .follows = matches && i > 0};
    }
    Shape *result = &request->result_shapes[0];
    *result = *first;
    bool is_shape = true;
    for (int d = 0; d < first->ndim && operation->shape; d++)
        is_shape &= (result->extent[d] = operation->shape[d]) >= 0;
    if (!is_shape || !shapes_match(result, first, whole))
        context_fail(cx, ERROR_VALUE,
                     "%s cannot make shape %s from %s: only whole axes may change their extent",
                     operation->name, shape_text(result).text, shape_text(first).text);
    request->result_types[0] = type_from(cx, operation->type, array_type(operands[0]));
    request->result_ports[0] = (Port){.whole = whole, .follows = true};
    return context_active(cx);
}

shale_array shale_custom_blocks(const shale_block_operation *operation, int count,
                                const shale_array *operands)
{
    static const Routine routine = {
        .name = "custom", .can_fail = true, .run = run_callback, .release = release_callback};
    shale_context *cx = count > 0 ? operands[0].context : NULL;
    Callback callback = {.operation = *operation, .count = count};
    CallRequest request = {
        .routine = &routine,
        .label = operation->name,
        .operand_count = count,
        .result_count = 1,
        .payload = &callback,
        .payload_size = sizeof callback,
    };
    shale_array result = failed_array(cx);
    if (count < 1 || count > SHALE_MAX_BLOCK_OPERANDS || !operation->run) {
        context_fail(cx, ERROR_VALUE, "a custom operation needs a callback and 1 to %d operands",
                     SHALE_MAX_BLOCK_OPERANDS);
    } else if (is_name(cx, operation->name) && describe_call(&request, operation, operands)) {
        snprintf(callback.name, sizeof callback.name, "%s", operation->name);
        record_call(cx, &request, &result);
        return result;
    }
    release_callback(&callback);
    return result;
}
