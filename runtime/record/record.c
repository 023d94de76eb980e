/* Records element-wise primitives. */
#include "runtime/record/builder.h"

#include "ops/scalar/blocks.h"

static const Shape SCALAR = {0};

shale_array record_scalar(shale_context *cx, Type type, const void *value)
{
    return array_of_vertex(cx, record_active(cx) ? vertex_new_scalar(cx, type, value) : NULL, NULL);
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

shale_array shale_scalar_complex(shale_context *cx, double real, double imag)
{
    return array_weaken(record_scalar(cx, TYPE_COMPLEX128, (double[]){real, imag}));
}

shale_array record_constant(shale_context *cx, Type type, double value)
{
    if (!record_active(cx))
        return record_nothing(cx);
    Draft draft;
    Scalar scalar = {0};
    block_cast(1, type, &scalar, TYPE_FLOAT64, &value);
    draft_begin(&draft, cx, &SCALAR);
    Vertex *vertex = draft_record(&draft, body_constant(&draft.node.body, type, &scalar));
    if (vertex) {
        vertex->is_constant = true;
        vertex->scalar = scalar;
    }
    return array_of_vertex(cx, vertex, NULL);
}

shale_array record_index(shale_context *cx, const Shape *shape, int axis)
{
    if (!record_active(cx))
        return record_nothing(cx);
    Draft draft;
    draft_begin(&draft, cx, shape);
    return draft_finish(&draft, body_leaf(&draft.node.body, OP_index, TYPE_INT64, axis));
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

/* Begins a draft over the operands' common shape, and loads each as its entry of `types`. Returns
 * false, with the context in draft->cx, after an error. */
static bool begin_loaded(Draft *draft, int count, const shale_array *operands, const Type *types,
                         int *loaded)
{
    shale_context *cx = NULL;
    for (int i = count; i--;)
        cx = operands[i].context ? operands[i].context : cx;
    draft->cx = cx;
    const Array *arrays[3];
    Shape domain = {0};
    for (int i = 0; i < count; i++) {
        if (operands[i].context != cx)
            record_fail(cx, ERROR_HANDLE, "an operand is missing, or belongs to another context");
        if (!record_active(cx) || !(arrays[i] = array_get(operands[i])))
            return false;
        if (!broadcast_into(&domain, &arrays[i]->view.shape)) {
            record_fail(
                cx, ERROR_VALUE, "operands could not be broadcast together with shapes %s %s%s%s",
                shape_text(&arrays[0]->view.shape).text, shape_text(&arrays[1]->view.shape).text,
                i > 1 ? " " : "", i > 1 ? shape_text(&arrays[i]->view.shape).text : "");
            return false;
        }
    }
    draft_begin(draft, cx, &domain);
    for (int i = 0; i < count; i++)
        loaded[i] = draft_load_array(draft, arrays[i], types[i]);
    draft_follow_operands(draft);
    return true;
}

shale_array record_map(Op op, Type type, int count, const shale_array *operands)
{
    Draft draft;
    int in[3] = {0};
    if (op != OP_select && !op_accepts(op, type))
        return record_fail(operands[0].context, ERROR_TYPE, "%s is not defined for %s",
                           op_info[op].name, type_info[type].name);
    if (!begin_loaded(&draft, count, operands,
                      (Type[]){op == OP_select ? TYPE_BOOL : type, type, type}, in))
        return record_nothing(draft.cx);
    Body *body = &draft.node.body;
    shale_array result =
        draft_finish(&draft, op == OP_select ? body_select(body, in[0], in[1], in[2])
                                             : body_apply(body, op, in[0], in[1]));
    return draft.cx->options.find_nan ? find_nan(result, op_info[op].name, count, operands)
                                      : result;
}

shale_array record_cast(shale_array a, Type type)
{
    Draft draft;
    int in = 0;
    if (!begin_loaded(&draft, 1, &a, &type, &in))
        return record_nothing(draft.cx);
    Vertex *source = draft.node.operand_count ? vertex_of(draft.operands[0].node) : NULL;
    /* A converted scalar from the host is itself one. */
    if (source && source->from_host && !source->storage && draft.node.domain.ndim == 0)
        return array_of_vertex(draft.cx, draft.owned_count ? source : vertex_retain(source), NULL);
    return draft_finish(&draft, in);
}

shale_array record_bitcast(shale_array a, Type type)
{
    Draft draft;
    Type from = array_type(a), through = from == TYPE_BOOL ? TYPE_UINT8 : from;
    int in = 0;
    if (record_active(a.context) && type_size(from) != type_size(type))
        return record_fail(a.context, ERROR_TYPE, "the bits of %s do not make one %s",
                           type_info[from].name, type_info[type].name);
    if (!begin_loaded(&draft, 1, &a, &through, &in))
        return record_nothing(draft.cx);
    Body *body = &draft.node.body;
    if (type != TYPE_BOOL && type != through)
        in = body_add(body, (Instruction){.op = OP_bitcast, .type = type, .in = {(int16_t)in}});
    return draft_finish(&draft, body_cast(body, in, type));
}

shale_array record_custom(const char *expression, Type type, int count, const shale_array *operands)
{
    Draft draft;
    int in[3] = {0};
    Type working = op_working_type(OP_add, type);
    if (!begin_loaded(&draft, count, operands, (Type[]){type, type, type}, in))
        return record_nothing(draft.cx);
    Body *body = &draft.node.body;
    Instruction custom = {.op = OP_custom,
                          .type = working,
                          .immediate.expression = context_intern_text(draft.cx, expression)};
    for (int i = 0; i < 3; i++)
        custom.in[i] = (int16_t)body_cast(body, in[i < count ? i : 0], working);
    return draft_finish(&draft, body_cast(body, body_add(body, custom), type));
}

shale_array record_check(shale_array a, shale_array ok, const DataCheck *check)
{
    Draft draft;
    int in[2] = {0};
    Type type = array_type(a);
    if (!begin_loaded(&draft, 2, (shale_array[]){a, ok}, (Type[]){type, TYPE_BOOL}, in))
        return record_nothing(draft.cx);
    Instruction checked = {OP_check, type, {(int16_t)in[0], (int16_t)in[1]}, {.check = check}};
    return draft_finish(&draft, body_add(&draft.node.body, checked));
}

bool record_can_lookup(shale_array table)
{
    const Array *array = array_get(table);
    return array && (table.context->size == 1 ||
                     shape_count(&array->view.shape) <
                         table.context->settings.split_threshold / type_size(array->type));
}

shale_array record_lookup(shale_array table, shale_array index)
{
    Draft draft;
    int in = 0;
    const Array *array = array_get(table);
    if (!array || !begin_loaded(&draft, 1, &index, (Type[]){TYPE_INT64}, &in))
        return record_nothing(table.context);
    Vertex *whole = vertex_of_view(draft.cx, cell_value(draft.cx, array->cell), &array->view,
                                   array->type, NULL);
    int number = draft.node.operand_count;
    if (whole) {
        draft.owned[draft.owned_count++] = whole;
        draft.operands[draft.node.operand_count++].node = &whole->node;
        map_clear(&draft.operands[number].map, whole->node.shape.ndim);
    }
    Instruction lookup = {OP_lookup, array->type, {(int16_t)in}, {.number = number}};
    return draft_finish(&draft, body_add(&draft.node.body, lookup));
}
