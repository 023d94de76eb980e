/* Records element-wise primitives. */
#include "runtime/record/record.h"

#include "ops/scalar/blocks.h"
#include "runtime/context/settings.h"
#include "runtime/context/texts.h"
#include "runtime/record/builder.h"
#include "runtime/record/pace.h"

static const Shape SCALAR = {0};

shale_array record_scalar(shale_context *cx, Type type, const void *value)
{
    return array_of_vertex(cx, context_active(cx) ? vertex_new_scalar(cx, type, value) : NULL,
                           NULL);
}

shale_array shale_scalar(shale_context *cx, double value)
{
    return array_weaken(record_scalar(cx, TYPE_FLOAT64, &value));
}

shale_array shale_scalar_int(shale_context *cx, int64_t value)
{
    return array_weaken(record_scalar(cx, TYPE_INT64, &value));
}

shale_array shale_scalar_uint(shale_context *cx, uint64_t value)
{
    return array_weaken(record_scalar(cx, value > INT64_MAX ? TYPE_UINT64 : TYPE_INT64, &value));
}

shale_array shale_scalar_big_int(shale_context *cx, double value)
{
    shale_array scalar = shale_scalar(cx, value);
    Array *array = array_peek(scalar);
    if (array)
        array->is_big_integer = true;
    return scalar;
}

shale_array shale_scalar_complex(shale_context *cx, double real, double imag)
{
    return array_weaken(record_scalar(cx, TYPE_COMPLEX128, (double[]){real, imag}));
}

shale_array record_constant(shale_context *cx, Type type, double value)
{
    if (!context_active(cx))
        return failed_array(cx);
    NodeBuilder builder;
    Scalar scalar = {0};
    block_cast(1, type, &scalar, TYPE_FLOAT64, &value);
    builder_begin(&builder, cx, &SCALAR);
    builder.wanted = ONLY_RECORDED;
    Vertex *vertex = builder_record(&builder, body_constant(&builder.node.body, type, &scalar));
    if (vertex) {
        vertex->is_constant = true;
        vertex->scalar = scalar;
        context_recording(cx)->since_evaluation--; /* it is no work */
    }
    return array_of_vertex(cx, vertex, NULL);
}

shale_array record_index(shale_context *cx, const Shape *shape, int axis)
{
    if (!context_active(cx))
        return failed_array(cx);
    NodeBuilder builder;
    builder_begin(&builder, cx, shape);
    return builder_finish(&builder, body_leaf(&builder.node.body, OP_index, TYPE_INT64, axis));
}

static bool broadcast_into(Shape *shape, const Shape *other)
{
    int grown = other->ndim - shape->ndim;
    if (grown > 0) {
        memmove(shape->extent + grown, shape->extent, (size_t)shape->ndim * sizeof(int64_t));
        memcpy(shape->extent, other->extent, (size_t)grown * sizeof(int64_t));
        shape->ndim = other->ndim;
    }
    for (int d = 0; d < other->ndim; d++) {
        int64_t *extent = &shape->extent[shape->ndim - other->ndim + d];
        if (*extent != 1 && other->extent[d] != 1 && *extent != other->extent[d])
            return false;
        *extent = *extent == 1 ? other->extent[d] : *extent;
    }
    return true;
}

/* Begins a node over the operands' common shape, and loads each as its entry of `types`. Returns
 * false, with the context in builder->cx, after an error. */
static bool begin_loaded(NodeBuilder *builder, int count, const shale_array *operands,
                         const Type *types, int *loaded)
{
    shale_context *cx = NULL;
    for (int i = count; i--;)
        cx = operands[i].context ? operands[i].context : cx;
    builder->cx = cx;
    const Array *arrays[3];
    Shape domain = {0};
    for (int i = 0; i < count; i++) {
        if (operands[i].context != cx)
            context_fail(cx, ERROR_HANDLE, "an operand is missing, or belongs to another context");
        if (!context_active(cx) || !(arrays[i] = array_get(operands[i])))
            return false;
        if (!broadcast_into(&domain, &arrays[i]->view.shape)) {
            context_fail(
                cx, ERROR_VALUE, "operands could not be broadcast together with shapes %s %s%s%s",
                shape_text(&arrays[0]->view.shape).text, shape_text(&arrays[1]->view.shape).text,
                i > 1 ? " " : "", i > 1 ? shape_text(&arrays[i]->view.shape).text : "");
            return false;
        }
    }
    builder_begin(builder, cx, &domain);
    for (int i = 0; i < count; i++)
        loaded[i] = builder_load_array(builder, arrays[i], types[i]);
    builder_follow_operands(builder);
    return true;
}

shale_array record_map(Op op, Type type, int count, const shale_array *operands)
{
    NodeBuilder builder;
    int in[3] = {0};
    if (op != OP_select && !op_accepts(op, type))
        return context_fail(operands[0].context, ERROR_TYPE, "%s is not defined for %s",
                            op_info[op].name, type_info[type].name);
    if (!begin_loaded(&builder, count, operands,
                      (Type[]){op == OP_select ? TYPE_BOOL : type, type, type}, in))
        return failed_array(builder.cx);
    Body *body = &builder.node.body;
    shale_array result =
        builder_finish(&builder, op == OP_select ? body_select(body, in[0], in[1], in[2])
                                                 : body_apply(body, op, in[0], in[1]));
    ResultCheck *check = context_recording(builder.cx)->check;
    return check ? check(result, op_info[op].name, count, operands) : result;
}

shale_array record_cast(shale_array a, Type type)
{
    NodeBuilder builder;
    int in = 0;
    if (!begin_loaded(&builder, 1, &a, &type, &in))
        return failed_array(builder.cx);
    Vertex *source = builder.node.operand_count ? vertex_of(builder.operands[0].node) : NULL;
    /* A converted scalar from the host is itself one. */
    if (source && source->from_host && !source->storage && builder.node.domain.ndim == 0)
        return array_of_vertex(builder.cx, builder.owned_count ? source : vertex_retain(source),
                               NULL);
    return builder_finish(&builder, in);
}

shale_array record_bitcast(shale_array a, Type type)
{
    NodeBuilder builder;
    Type from = array_type(a);
    int in = 0;
    if (context_active(a.context) && type_size(from) != type_size(type))
        return context_fail(a.context, ERROR_TYPE, "the bits of %s do not make one %s",
                            type_info[from].name, type_info[type].name);
    if (!begin_loaded(&builder, 1, &a, &from, &in))
        return failed_array(builder.cx);
    return builder_finish(&builder, body_reinterpret(&builder.node.body, in, type));
}

shale_array record_custom(const char *expression, Type type, int count, const shale_array *operands)
{
    NodeBuilder builder;
    int in[3] = {0};
    Type working = op_working_type(OP_add, type);
    if (!begin_loaded(&builder, count, operands, (Type[]){type, type, type}, in))
        return failed_array(builder.cx);
    Body *body = &builder.node.body;
    Instruction custom = {.op = OP_custom,
                          .type = working,
                          .immediate.expression = context_intern_text(builder.cx, expression)};
    for (int i = 0; i < 3; i++)
        custom.in[i] = (int16_t)body_cast(body, in[i < count ? i : 0], working);
    return builder_finish(&builder, body_cast(body, body_add(body, custom), type));
}

shale_array record_check(shale_array a, shale_array ok, const DataCheck *check)
{
    NodeBuilder builder;
    int in[2] = {0};
    Type type = array_type(a);
    if (!begin_loaded(&builder, 2, (shale_array[]){a, ok}, (Type[]){type, TYPE_BOOL}, in))
        return failed_array(builder.cx);
    Instruction checked = {OP_check, type, {(int16_t)in[0], (int16_t)in[1]}, {.check = check}};
    return builder_finish(&builder, body_add(&builder.node.body, checked));
}

bool record_can_lookup(shale_array table, int64_t count)
{
    const Array *array = array_get(table);
    if (!array)
        return false;
    shale_context *cx = table.context;
    if (shale_size(cx) == 1 || shape_count(&array->view.shape) <
                                   context_settings(cx)->split_threshold / type_size(array->type))
        return true;
    Vertex *value = cell_value(cx, array->cell);
    if (value && pace_is_on(cx) && vertex_is_known(value) && array_is_whole(array))
        return true;
    pace_note_lookup(cx, value, count);
    return false;
}

shale_array record_lookup(shale_array table, shale_array index)
{
    NodeBuilder builder;
    int in = 0;
    const Array *array = array_get(table);
    if (!array || !begin_loaded(&builder, 1, &index, (Type[]){TYPE_INT64}, &in))
        return failed_array(table.context);
    Vertex *whole = vertex_of_view(builder.cx, cell_value(builder.cx, array->cell), &array->view,
                                   array->type, NULL);
    int number = builder.node.operand_count;
    if (whole) {
        builder.owned[builder.owned_count++] = whole;
        builder.operands[builder.node.operand_count++].node = &whole->node;
        map_clear(&builder.operands[number].map, whole->node.shape.ndim);
    }
    Instruction lookup = {OP_lookup, array->type, {(int16_t)in}, {.number = number}};
    return builder_finish(&builder, body_add(&builder.node.body, lookup));
}
