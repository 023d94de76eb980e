/* Records reductions. */
#include "runtime/record/builder.h"
#include "runtime/record/pace.h"

#include "runtime/record/inline.h"

static shale_array reduce_component(const Reducer *reducer, int component,
                                    const Array *const *arrays, DimSet axes, shale_context *cx)
{
    NodeBuilder builder;
    builder_begin(&builder, cx, &arrays[0]->view.shape);
    builder.node.reduced = axes & ((1U << builder.node.domain.ndim) - 1);
    if (!builder.node.reduced)
        return builder_finish(
            &builder, builder_load_array(&builder, arrays[component], reducer->types[component]));
    builder.node.reducer = reducer;
    builder.node.component = component;
    for (int i = 0; i < reducer->width; i++)
        builder.node.yields[i] = builder_load_array(&builder, arrays[i], reducer->types[i]);
    builder_follow_operands(&builder);
    return builder_finish(&builder, builder.node.yields[component]);
}

shale_array record_reduce(Op op, shale_array a, DimSet axes)
{
    const Array *array = array_get_shaped(a);
    Reducer reducer;
    if (!array)
        return failed_array(a.context);
    if (!op_accepts(op, array->type) || !reducer_simple(&reducer, op, array->type))
        return context_fail(a.context, ERROR_TYPE, "%s cannot reduce %s", op_info[op].name,
                            type_info[array->type].name);
    shale_array result = reduce_component(&reducer, 0, &array, axes, a.context);
    ResultCheck *check = context_recording(a.context)->check;
    return check ? check(result, "a reduction", 1, &a) : result;
}

shale_array record_small_contraction(shale_array a, shale_array b, DimSet axes)
{
    shale_context *cx = a.context;
    const Array *left = array_get(a), *right = array_get(b);
    if (!left || !right || !pace_is_on(cx) || context_recording(cx)->check ||
        left->type == TYPE_BOOL)
        return (shale_array){0};
    Reducer sum;
    NodeBuilder builder;
    reducer_simple(&sum, OP_add, left->type);
    builder_begin(&builder, cx, &left->view.shape);
    builder.wanted = ONLY_AT_ONCE;
    builder.node.reduced = axes;
    builder.node.reducer = &sum;
    int first = builder_load_array(&builder, left, left->type);
    int second = builder_load_array(&builder, right, left->type);
    builder.node.yields[0] = body_apply(&builder.node.body, OP_multiply, first, second);
    Vertex *result = builder_record(&builder, builder.node.yields[0]);
    return result ? array_of_vertex(cx, result, NULL) : (shale_array){0};
}

typedef struct {
    Inliner inliner;
    const Vertex *arguments[2 * MAX_REDUCED];
    int argument_count;
} CombinerTrace;

/* The arguments are the body's first instructions. */
static int find_argument(Inliner *inliner, const Vertex *vertex)
{
    const CombinerTrace *trace = (const CombinerTrace *)inliner;
    for (int i = 0; i < trace->argument_count; i++)
        if (trace->arguments[i] == vertex)
            return i;
    return NONE;
}

static void trace_combiner(shale_context *cx, Reducer *reducer, shale_combiner *combine, void *user)
{
    int width = reducer->width;
    CombinerTrace trace = {
        .inliner = {{.at = reducer->code, .capacity = MAX_COMBINER}, find_argument},
        .argument_count = 2 * width};
    shale_array arguments[2 * MAX_REDUCED], combined[MAX_REDUCED] = {{0}};
    for (int i = 0; i < 2 * width; i++) {
        Vertex *argument =
            vertex_new(cx, &(Node){.kind = NODE_INPUT, .type = reducer->types[i % width]});
        trace.arguments[i] = argument;
        arguments[i] = array_of_vertex(cx, argument, NULL);
        body_leaf(&trace.inliner.body, OP_argument, reducer->types[i % width], i);
    }
    /* The arguments have no values to check. */
    Recording *recording = context_recording(cx);
    ResultCheck *check = recording->check;
    recording->check = NULL;
    int64_t limit = pace_suspend(cx);
    if (context_active(cx))
        combine(arguments, arguments + width, combined, user);
    pace_resume(cx, limit);
    recording->check = check;
    for (int i = 0; i < width && context_active(cx); i++) {
        const Array *result = combined[i].context == cx ? array_get(combined[i]) : NULL;
        const Vertex *value = result ? cell_value(cx, result->cell) : NULL;
        int traced = value ? inline_value(&trace.inliner, value) : NONE;
        reducer->results[i] =
            traced == NONE ? NONE : body_cast(&trace.inliner.body, traced, reducer->types[i]);
        if (traced == NONE || trace.inliner.body.full)
            context_fail(cx, ERROR_UNSUPPORTED,
                         "a combiner must make its results from its arguments and scalars, in at "
                         "most %d element-wise steps",
                         MAX_COMBINER);
    }
    reducer->count = trace.inliner.body.count;
}

static DimSet read_axes(shale_context *cx, int ndim, int count, const int *axes)
{
    DimSet set = 0;
    for (int i = 0; i < count && context_active(cx); i++) {
        if (axes[i] < -ndim || axes[i] >= ndim)
            context_fail(cx, ERROR_AXIS, "axis %d is out of bounds for array of dimension %d",
                         axes[i], ndim);
        else if (set >> (axes[i] + ndim) % ndim & 1)
            context_fail(cx, ERROR_VALUE, "duplicate value in 'axis'");
        else
            set |= 1U << (axes[i] + ndim) % ndim;
    }
    return set;
}

shale_status shale_reduce_with(int count, const shale_array *operands,
                               const shale_array *identities, int axis_count, const int *axes,
                               shale_combiner *combine, void *user, shale_array *results)
{
    shale_context *cx = count > 0 ? operands[0].context : NULL;
    shale_scope scope = record_begin(cx);
    if (count > MAX_REDUCED)
        context_fail(cx, ERROR_UNSUPPORTED, "at most %d arrays can be reduced together",
                     MAX_REDUCED);
    Reducer reducer = {.width = count, .op = OP_constant};
    const Array *arrays[MAX_REDUCED] = {0};
    for (int i = 0; i < count && context_active(cx); i++) {
        if (operands[i].context != cx || !(arrays[i] = array_get_shaped(operands[i])))
            context_fail(cx, ERROR_HANDLE, "an operand is missing, or belongs to another context");
        else if (!shape_equal(&arrays[i]->view.shape, &arrays[0]->view.shape))
            context_fail(cx, ERROR_VALUE, "arrays that are reduced together must have one shape");
        else if (!array_host_value(identities[i], reducer.types[i] = arrays[i]->type,
                                   &reducer.identities[i]))
            context_fail(cx, ERROR_VALUE,
                         "the identity of a reduction must be a scalar from the host");
    }
    DimSet reduced =
        context_active(cx) ? read_axes(cx, arrays[0]->view.shape.ndim, axis_count, axes) : 0;
    if (context_active(cx))
        trace_combiner(cx, &reducer, combine, user);
    for (int i = 0; i < count; i++)
        results[i] = context_active(cx) ? reduce_component(&reducer, i, arrays, reduced, cx)
                                        : failed_array(cx);
    return record_end_many(scope, count, results);
}
