/* Tensors in a loop node. A tensor never changes, but the node's arrays do: an update writes in
 * place if nothing else has the array, and what was only a view of it is copied first. */
#include "launcher/mlir/node.h"

static shale_loop *loop_of(const OpRun *step)
{
    return step->run->node->loop;
}

static shale_array number(const OpRun *step, int64_t value)
{
    return shale_scalar_int(step->cx, value);
}

static void shape_extents(OpRun *step, const Dims *shape, shale_array *extents)
{
    for (int d = 0; d < shape->count; d++)
        extents[d] = number(step, shape->at[d]);
}

MlirValue *node_value(OpRun *step, const Element *element, const Dims *shape, shale_array array,
                      Holding holding)
{
    if (dims_product(shape) == 0)
        step_lack(step, "a loop node has no empty tensors");
    if (shale_loop_ndim(loop_of(step), array) == 0) {
        array = shale_loop_hold(loop_of(step), array);
        holding = IS_STEADY;
    }
    MlirValue *value = value_new(step, element, array);
    value->type.shape = *shape;
    value->holding = holding;
    return value;
}

/* Whether the array has all of the value's extents. One that moves is checked to have its own. */
static bool value_is_full(OpRun *step, MlirValue *value)
{
    shale_loop *loop = loop_of(step);
    const Dims *shape = &value->type.shape;
    shale_array array = value_array(step, value);
    bool is_full = shale_loop_ndim(loop, array) == shape->count;
    for (int d = 0; d < shape->count && is_full; d++) {
        int64_t extent = 0;
        is_full = !shale_loop_is_constant(loop, shale_loop_extent(loop, array, d), &extent) ||
                  extent == shape->at[d];
    }
    return is_full;
}

static void value_settle(OpRun *step, MlirValue *value)
{
    shale_array copy = shale_keep(shale_loop_hold(loop_of(step), shale_copy(value->array)));
    shale_release(value->array);
    value->array = copy;
    value->holding = value_is_full(step, value) ? OWNS_ARRAY : IS_STEADY;
}

void node_settle(OpRun *step, const MlirValue *spared)
{
    for (MlirValue *value = step->run->made_values; value; value = value->next_made)
        if (value->references > 0 && value->holding == READS_ARRAYS && value != spared)
            value_settle(step, value);
}

static bool value_is_writable(const MlirValue *value)
{
    return value->holding == OWNS_ARRAY && value->references == 1;
}

/* The node cannot tell it from the arrays of earlier trips, so work that reads those is done now.
 */
static shale_array array_new(OpRun *step, const Element *element, const Dims *shape)
{
    shale_array extents[SHALE_MAX_DIMS];
    node_settle(step, NULL);
    shape_extents(step, shape, extents);
    return shale_loop_empty(loop_of(step), shape->count, extents, element->type);
}

static shale_array value_copied(OpRun *step, MlirValue *value)
{
    if (value_is_full(step, value))
        return shale_loop_hold(loop_of(step), shale_copy(value->array));
    shale_array copy = array_new(step, value->type.element, &value->type.shape);
    shale_loop_assign(loop_of(step), copy, 0, NULL, value->array);
    return copy;
}

shale_array node_full(OpRun *step, MlirValue *value)
{
    return value_is_full(step, value) ? value->array : value_copied(step, value);
}

shale_array node_known(OpRun *step, const MlirValue *value)
{
    int64_t bytes = 0;
    for (int64_t i = dims_product(&value->type.shape); i-- > 1;)
        if (value->integers[i] != value->integers[0])
            step_lack(step, "a loop node has no constant vectors");
    element_store(value->type.element, value->integers[0], &bytes);
    return shale_from_host(step->cx, value->type.element->type, 0, NULL, &bytes);
}

MlirValue *node_elementwise(OpRun *step, const Element *element, shale_array array)
{
    const Dims *shape = &step->operands[0]->type.shape;
    for (int i = 1; i < step->op->operands.count; i++)
        if (step->operands[i]->type.shape.count > shape->count)
            shape = &step->operands[i]->type.shape;
    MlirValue *value = node_value(step, element, shape, array, READS_ARRAYS);
    /* The work would be done again at each use. */
    if (value->holding == READS_ARRAYS && step->op->results.at[0]->use_count > 1)
        value_settle(step, value);
    return value;
}

MlirValue *node_combined(OpRun *step, const MlirRegion *region, MlirValue *left, MlirValue *right)
{
    MlirValue *values[] = {left, right};
    step->run->lifted++;
    region_run(step, region, values, values);
    step->run->lifted--;
    return values[0];
}

/* ---- Variables ---- */

int node_variable(LoopNode *node)
{
    if (node->next_variable == node->variable_count) {
        shale_loop_variable(node->loop);
        node->variable_count++;
    }
    return node->next_variable++;
}

NodeSlots slots_new(OpRun *step, LoopNode *node, int count)
{
    const NodeSlots slots = {node->next_variable, count, step_take(step, count, sizeof(MlirType))};
    for (int i = 0; i < count; i++)
        node_variable(node);
    return slots;
}

/* Each variable gets an array of its own. All are worked out before any variable is set. */
void slots_store(OpRun *step, const NodeSlots *slots, MlirValue **values)
{
    shale_array *arrays = step_take(step, slots->count, sizeof *arrays);
    for (int i = 0; i < slots->count; i++) {
        const MlirType *type = &values[i]->type;
        if (slots->types[i].element && !shapes_agree(&slots->types[i].shape, &type->shape))
            step_lack(step, "in a loop node, a tensor keeps its shape");
        slots->types[i] = *type;
        arrays[i] = value_array(step, values[i]);
        if (type->shape.count > 0 && !value_is_writable(values[i]))
            arrays[i] = value_copied(step, values[i]);
    }
    for (int i = 0; i < slots->count; i++) {
        shale_loop_set(loop_of(step), slots->first + i, arrays[i]);
        value_drop(step->run, &values[i]);
    }
}

void slots_load(OpRun *step, const NodeSlots *slots, MlirValue **values)
{
    for (int i = 0; i < slots->count; i++)
        values[i] = node_value(step, slots->types[i].element, &slots->types[i].shape,
                               shale_loop_get(loop_of(step), slots->first + i), OWNS_ARRAY);
}

/* ---- Views ---- */

typedef struct {
    int count;
    shale_loop_subscript at[2 * SHALE_MAX_DIMS];
} NodeSubscripts;

/* The term that walks along `axis`, or NULL. */
static const shale_term *view_walk(OpRun *step, const ViewTerms *view, int axis)
{
    const shale_term *found = NULL;
    for (const shale_term *term = view->terms; term < view->terms + view->term_count; term++) {
        if (term->axis != axis || view->shape.at[term->view_axis] == 1)
            continue;
        if (found)
            step_lack(step, "a loop node has no overlapping windows");
        found = term;
    }
    return found;
}

/* A subscript would count from the end, or be clipped. So a start that moves is checked here. */
static shale_array view_start(OpRun *step, const ViewTerms *view, int axis, int64_t reach,
                              int64_t extent)
{
    if (!view->moving[axis].context)
        return number(step, view->start[axis]);
    shale_array start = view->moving[axis];
    if (reach < 0)
        step_lack(step, "in a loop node, a slice that moves must go forwards");
    shale_loop_require(loop_of(step), shale_greater_equal(start, number(step, 0)));
    shale_loop_require(loop_of(step), shale_less(start, number(step, extent - reach)));
    return start;
}

/* An axis of the view that nothing walks along gets an extent of 1, and so broadcasts. */
static NodeSubscripts view_subscripts(OpRun *step, const ViewTerms *view, const Dims *extents)
{
    static const shale_loop_subscript new_axis = {.kind = SHALE_SUBSCRIPT_NEW_AXIS};
    NodeSubscripts subscripts = {0};
    int made = 0;
    for (int axis = 0; axis < extents->count; axis++) {
        const shale_term *term = view_walk(step, view, axis);
        const int64_t reach = term ? term->step * (view->shape.at[term->view_axis] - 1) : 0;
        shale_loop_subscript subscript = {
            SHALE_SUBSCRIPT_INTEGER,
            .start = view_start(step, view, axis, reach, extents->at[axis])};
        if (term) {
            if (term->view_axis < made)
                step_lack(step, "a loop node transposes only matrices");
            for (; made++ < term->view_axis;)
                subscripts.at[subscripts.count++] = new_axis;
            subscript.kind = SHALE_SUBSCRIPT_RANGE;
            subscript.step = term->step;
            if (reach > 0 || view->start[axis] + reach > 0)
                subscript.stop =
                    shale_add(subscript.start, number(step, reach + (reach > 0 ? 1 : -1)));
        }
        subscripts.at[subscripts.count++] = subscript;
    }
    /* With no walk at all it is one element, which is a scalar. */
    for (; made > 0 && made < view->shape.count; made++)
        subscripts.at[subscripts.count++] = new_axis;
    return subscripts;
}

static Holding holding_of_view(const MlirValue *value)
{
    return value->holding == IS_STEADY ? IS_STEADY : READS_ARRAYS;
}

MlirValue *node_view(OpRun *step, MlirValue *value, const ViewTerms *view)
{
    shale_loop *loop = loop_of(step);
    ViewTerms own = *view;
    const bool turns = value->type.shape.count == 2 && own.shape.count == 2 &&
                       own.term_count == 2 && own.terms[0].axis != own.terms[0].view_axis;
    if (turns) {
        own.shape = dims_pick(&own.shape, &(Dims){2, {1, 0}});
        for (int i = 0; i < 2; i++)
            own.terms[i].view_axis = !own.terms[i].view_axis;
    }
    const NodeSubscripts subscripts = view_subscripts(step, &own, &value->type.shape);
    shale_array array = value_array(step, value);
    if (shale_loop_ndim(loop, array) > 0)
        array = shale_loop_index(loop, node_full(step, value), subscripts.count, subscripts.at);
    if (turns && shale_loop_ndim(loop, array) > 0)
        array = shale_loop_transpose(loop, array);
    return node_value(step, value->type.element, &view->shape, array, holding_of_view(value));
}

MlirValue *node_reshaped(OpRun *step, MlirValue *value, const Dims *shape)
{
    const Dims *from = &value->type.shape;
    ViewTerms view = {.shape = *shape};
    bool keeps_long_axes = true;
    for (int axis = 0, d = 0; axis < from->count && keeps_long_axes; axis++) {
        while (d < shape->count && shape->at[d] == 1)
            d++;
        if (from->at[axis] == 1)
            continue;
        keeps_long_axes = d < shape->count && shape->at[d] == from->at[axis];
        view_add(&view, axis, d++, 1);
    }
    if (keeps_long_axes)
        return node_view(step, value, &view);
    shale_array extents[SHALE_MAX_DIMS];
    shape_extents(step, shape, extents);
    shale_array array =
        shale_loop_reshape(loop_of(step), node_full(step, value), shape->count, extents);
    return node_value(step, value->type.element, shape, array, holding_of_view(value));
}

/* ---- Updates ---- */

static void array_write(OpRun *step, shale_array array, const Dims *shape, const ViewTerms *view,
                        MlirValue *update)
{
    const NodeSubscripts subscripts = view_subscripts(step, view, shape);
    shale_loop_assign(loop_of(step), array, subscripts.count, subscripts.at,
                      value_array(step, update));
}

MlirValue *node_updated(OpRun *step, MlirValue *target, const ViewTerms *view, MlirValue *update)
{
    const MlirType *type = &target->type;
    if (type->shape.count == 0)
        return value_share(update);
    target = value_is_writable(target) ? value_share(target)
                                       : node_value(step, type->element, &type->shape,
                                                    value_copied(step, target), OWNS_ARRAY);
    node_settle(step, update->references == 1 ? update : NULL);
    array_write(step, target->array, &type->shape, view, update);
    return target;
}

MlirValue *node_joined(OpRun *step, int axis, const Dims *shape)
{
    const Element *element = step_result(step, 0)->element;
    shale_array joined = array_new(step, element, shape);
    ViewTerms view = {0};
    for (int d = 0; d < shape->count; d++)
        view_add(&view, d, d, 1);
    for (int i = 0; i < step->op->operands.count; i++) {
        view.shape = step->operands[i]->type.shape;
        array_write(step, joined, shape, &view, step->operands[i]);
        view.start[axis] += view.shape.at[axis];
    }
    return node_value(step, element, shape, joined, OWNS_ARRAY);
}
