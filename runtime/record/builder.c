#include "runtime/record/builder.h"

#include "ops/scalar/blocks.h"

#include <inttypes.h>

void draft_begin(Draft *draft, shale_context *cx, const Shape *domain)
{
    draft->cx = cx;
    draft->node = (Node){.kind = NODE_COMPUTE,
                         .domain = *domain,
                         .operands = draft->operands,
                         .body = {.at = draft->code, .capacity = COUNT_OF(draft->code)}};
    draft->code[0] = (Instruction){0};
    draft->owned_count = 0;
    draft->is_reordered = false;
}

int draft_load(Draft *draft, Vertex *source, const Map *map)
{
    Node *node = &draft->node;
    if (!source)
        return 0;
    if (source->is_constant)
        return body_constant(&node->body, source->node.type, &source->scalar);
    int number = 0;
    while (number < node->operand_count && (node->operands[number].node != &source->node ||
                                            !map_equal(&node->operands[number].map, map)))
        number++;
    if (number == node->operand_count) {
        Operand *operand = &node->operands[node->operand_count++];
        operand->node = &source->node;
        operand->map = *map;
        if (operand_narrow(draft->cx, operand, &node->domain))
            draft->owned[draft->owned_count++] = vertex_of(operand->node);
    }
    return body_leaf(&node->body, OP_load, source->node.type, number);
}

static bool check_weak_fits(shale_context *cx, const Array *array, const Scalar *value, Type type,
                            const Scalar *converted)
{
    if (!array->is_weak || !type_is(array->type, KIND_INTEGER) || !type_is(type, KIND_INTEGER))
        return true;
    Scalar back;
    block_cast(1, array->type, &back, type, converted);
    bool negative = array->type == TYPE_INT64 && value->int64 < 0;
    bool past_signed = array->type == TYPE_UINT64 && value->int64 < 0;
    if (back.int64 == value->int64 && !(type_is(type, KIND_UNSIGNED) ? negative : past_signed))
        return true;
    record_fail(cx, ERROR_OVERFLOW, "Python integer %s%" PRIu64 " out of bounds for %s",
                negative ? "-" : "", negative ? -value->uint64 : value->uint64,
                type_info[type].name);
    return false;
}

/* A scalar from the host is converted there, so that kernels do not differ by its type. */
static Vertex *converted_scalar(Draft *draft, const Array *array, const Vertex *scalar, Type type)
{
    Scalar converted = {0};
    block_cast(1, type, &converted, array->type, &scalar->scalar);
    if (!check_weak_fits(draft->cx, array, &scalar->scalar, type, &converted))
        return NULL;
    return draft->owned[draft->owned_count++] = vertex_new_scalar(draft->cx, type, &converted);
}

int draft_load_array(Draft *draft, const Array *array, Type type)
{
    Vertex *source = cell_value(draft->cx, array->cell);
    Map map;
    view_broadcast(&array->view, &draft->node.domain, &map);
    if (source && source->from_host && !source->storage && array->type != type)
        source = converted_scalar(draft, array, source, type);
    return source ? body_cast(&draft->node.body, draft_load(draft, source, &map), type) : 0;
}

static DimSet moving_dims(const Shape *shape)
{
    DimSet dims = 0;
    for (int d = 0; d < shape->ndim; d++)
        dims |= (unsigned)(shape->extent[d] != 1) << d;
    return dims;
}

/* Dimensions of extent 1 keep their places. Fails unless the leader has one term for each other. */
static bool find_order(const Shape *domain, const Map *leader, int *order)
{
    DimSet moving = moving_dims(domain);
    if (map_dims_used(leader) != moving || leader->term_count != __builtin_popcount(moving))
        return false;
    for (int d = 0, t = 0; d < domain->ndim; d++)
        order[d] = moving >> d & 1 ? leader->from[t++] : d;
    return true;
}

static Map reordered(const Map *map, const int *order, int ndim)
{
    Map inverse, result;
    map_clear(&inverse, ndim);
    for (int d = 0; d < ndim; d++)
        map_add(&inverse, order[d], d, 1);
    map_compose(&result, map, &inverse);
    return result;
}

void draft_follow(Draft *draft, const Map *leader)
{
    Node *node = &draft->node;
    if (!map_transposes(leader) || !find_order(&node->domain, leader, draft->order))
        return;
    Shape old = node->domain;
    DimSet reduced = node->reduced;
    node->reduced = 0;
    for (int d = 0; d < old.ndim; d++) {
        node->domain.extent[d] = old.extent[draft->order[d]];
        node->reduced |= (reduced >> draft->order[d] & 1) << d;
    }
    for (int i = 0; i < node->operand_count; i++)
        node->operands[i].map = reordered(&node->operands[i].map, draft->order, old.ndim);
    draft->is_reordered = true;
}

void draft_follow_operands(Draft *draft)
{
    const Node *node = &draft->node;
    int order[MAX_DIMS], leader = 0;
    while (leader < node->operand_count &&
           !(map_transposes(&node->operands[leader].map) &&
             find_order(&node->domain, &node->operands[leader].map, order)))
        leader++;
    for (int i = 0; leader < node->operand_count && i < node->operand_count; i++) {
        Map map = reordered(&node->operands[i].map, order, node->domain.ndim);
        if (map_transposes(&map))
            return;
    }
    if (leader < node->operand_count)
        draft_follow(draft, &node->operands[leader].map);
}

Vertex *draft_record(Draft *draft, int yield)
{
    Node *node = &draft->node;
    if (!node->reducer)
        node->yields[0] = yield;
    node->type = node->body.at[yield].type;
    for (int d = 0; d < node->domain.ndim && node->kind == NODE_COMPUTE; d++)
        if (!(node->reduced >> d & 1))
            node->shape.extent[node->shape.ndim++] = node->domain.extent[d];
    Vertex *vertex = vertex_new(draft->cx, node);
    while (draft->owned_count)
        vertex_release(draft->cx, draft->owned[--draft->owned_count]);
    return vertex;
}

shale_array draft_finish(Draft *draft, int yield)
{
    const Node *node = &draft->node;
    Vertex *vertex = draft_record(draft, yield);
    View view;
    if (draft->is_reordered) {
        view.shape.ndim = node->shape.ndim;
        map_clear(&view.map, node->shape.ndim);
        for (int d = 0, to = 0; d < node->domain.ndim; d++) {
            int from = 0; /* its place among the dimensions that the caller keeps */
            for (int e = 0; e < node->domain.ndim; e++)
                from += !(node->reduced >> e & 1) && draft->order[e] < draft->order[d];
            if (!(node->reduced >> d & 1)) {
                view.shape.extent[from] = node->domain.extent[d];
                map_add(&view.map, to++, from, node->domain.extent[d] != 1);
            }
        }
    }
    shale_array result = array_of_vertex(draft->cx, vertex, draft->is_reordered ? &view : NULL);
    evaluate_if_due(draft->cx, false);
    return result;
}
