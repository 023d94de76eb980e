/* Assignment through views. */
#include "runtime/record/builder.h"
#include "runtime/record/external.h"

/* The builder computes `yield` at each point of a view. Returns the cell's value after writing it.
 */
static Vertex *record_write(NodeBuilder *builder, int yield, Cell *cell, const View *view)
{
    Node *node = &builder->node;
    const Shape *shape = cell_shape(cell);
    node->placement = cell->placement;
    if (view_is_permutation(view, shape)) {
        /* Nothing of the old value is left: compute the new one over the cell's own dimensions. */
        Map inverse;
        map_clear(&inverse, view->shape.ndim);
        for (int t = 0; t < view->map.term_count; t++)
            map_add(&inverse, view->map.from[t], view->map.to[t], 1);
        for (int i = 0; i < node->operand_count; i++) {
            Map map = node->operands[i].map;
            map_compose(&node->operands[i].map, &map, &inverse);
        }
        node->domain = *shape;
        bool is_copy = node->body.count == 1 && node->operand_count == 1 && !builder->owned_count &&
                       !cell->is_fixed;
        return is_copy ? vertex_of_view(builder->cx, vertex_of(node->operands[0].node),
                                        &(View){*shape, node->operands[0].map},
                                        node->operands[0].node->type, cell->placement)
                       : builder_record(builder, yield);
    }
    Vertex *base = cell_value(builder->cx, cell);
    node->kind = NODE_UPDATE;
    node->shape = *shape;
    if (base) {
        node->operands[node->operand_count++] = (Operand){&base->node, view->map};
        builder_follow(builder, &view->map);
    }
    return builder_record(builder, yield);
}

/* The parent's value, with a reshaped cell's new `value` written into it. */
static Vertex *write_back(shale_context *cx, const Reshaped *reshaped, Vertex *value)
{
    const Shape *shape = &reshaped->view.shape;
    Vertex *back =
        vertex_reshaped(cx, value, &(View){reshaped->shape, map_identity(&reshaped->shape)}, shape);
    Vertex *whole = reshaped->is_part ? cell_value(cx, reshaped->parent) : NULL, *written = NULL;
    if (back && context_active(cx)) {
        NodeBuilder builder;
        Body *body = &builder.node.body;
        Map identity = map_identity(shape);
        builder_begin(&builder, cx, shape);
        int yield = builder_load(&builder, back, &identity);
        if (whole) {
            int old = builder_load(&builder, whole, &reshaped->view.map);
            int other = body_apply(body, reshaped->is_imaginary ? OP_real : OP_imag, old, 0);
            yield = reshaped->is_imaginary ? body_apply(body, OP_complex, other, yield)
                                           : body_apply(body, OP_complex, yield, other);
        }
        written = record_write(&builder, yield, reshaped->parent, &reshaped->view);
    }
    vertex_release(cx, back);
    return written;
}

/* Binds the cell to its new value, and carries that up to the arrays that it is a view of. */
static void rebind(shale_context *cx, Cell *cell, Vertex *value)
{
    if (!value)
        return;
    value->is_external |= cell->is_fixed && (cell->value->is_external || external_of(cx, cell));
    cell_bind(cx, cell, value);
    Reshaped *reshaped = cell->reshaped;
    if (reshaped) {
        rebind(cx, reshaped->parent, write_back(cx, reshaped, value));
        reshaped->seen = reshaped->parent->version;
    }
}

shale_status shale_assign(shale_array target, shale_array value)
{
    shale_context *cx = target.context;
    if (value.context != cx)
        context_fail(cx, ERROR_HANDLE, "the value is missing, or belongs to another context");
    const Array *to = array_get(target), *from = to ? array_get(value) : NULL;
    if (!from)
        return shale_error(cx);
    const Cell *root = to->cell;
    while (root->reshaped)
        root = root->reshaped->parent;
    if (root->id < context_recording(cx)->traced_from)
        context_fail(cx, ERROR_VALUE,
                     "a compiled function may assign only to its arguments and its own arrays");
    else if (root->is_mapped)
        context_fail(cx, ERROR_VALUE, "the array is mapped; unmap it first");
    else if (to->is_read_only)
        context_fail(cx, ERROR_VALUE, "assignment destination is read-only");
    else if (!view_broadcast(&from->view, &to->view.shape, &(Map){0}))
        context_fail(cx, ERROR_VALUE, "could not broadcast input array from shape %s into shape %s",
                     shape_text(&from->view.shape).text, shape_text(&to->view.shape).text);
    /* Python's a[i] += b ends by assigning a view to itself. */
    bool is_itself = to->cell == from->cell && shape_equal(&to->view.shape, &from->view.shape) &&
                     map_equal(&to->view.map, &from->view.map);
    if (context_active(cx) && !is_itself && shape_count(&to->view.shape) > 0) {
        NodeBuilder builder;
        builder_begin(&builder, cx, &to->view.shape);
        rebind(cx, to->cell,
               record_write(&builder, builder_load_array(&builder, from, to->type), to->cell,
                            &to->view));
        record_flush_if_due(cx, true);
    }
    return shale_error(cx);
}
