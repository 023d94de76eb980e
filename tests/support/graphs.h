/* Builds float64 graphs by hand, for the tests of the layers below the runtime. */
#ifndef TESTS_SUPPORT_GRAPHS_H
#define TESTS_SUPPORT_GRAPHS_H

#include "ops/graph/node.h"

enum { MAX_NODES = 32 };

typedef struct {
    Arena arena;
    Graph graph;
    Node *nodes[MAX_NODES];
    bool is_output[MAX_NODES];
} Builder;

static inline Node *build_node(Builder *builder, const Node *model)
{
    Node *node = ARENA_NEW(&builder->arena, Node, 1);
    node_copy(node, arena_allocate(&builder->arena, node_copy_size(model)), model);
    builder->graph.nodes = builder->nodes;
    builder->graph.is_output = builder->is_output;
    node->number = builder->graph.count++;
    return builder->nodes[node->number] = node;
}

static inline Node *build_input(Builder *builder, Shape shape)
{
    return build_node(builder, &(Node){.type = TYPE_FLOAT64, .shape = shape});
}

/* Reads dimension d of `node` at the domain's dimension dims[d], a digit. */
static inline Operand along(Node *node, const char *dims)
{
    Operand operand = {.node = node};
    map_clear(&operand.map, node->shape.ndim);
    for (int d = 0; d < node->shape.ndim; d++)
        map_add(&operand.map, d, dims[d] - '0', 1);
    return operand;
}

/* `op` of one or two operands, summed over `reduced`. OP_load just reads the first. */
static inline Node *build_compute(Builder *builder, Shape domain, DimSet reduced, Op op, Operand a,
                                  Operand b)
{
    Instruction code[4];
    Reducer sum;
    reducer_simple(&sum, OP_add, TYPE_FLOAT64);
    Node model = {.kind = NODE_COMPUTE,
                  .type = TYPE_FLOAT64,
                  .domain = domain,
                  .reduced = reduced,
                  .reducer = reduced ? &sum : NULL,
                  .operand_count = b.node ? 2 : 1,
                  .operands = (Operand[]){a, b},
                  .body = {code, 0, COUNT_OF(code), false}};
    for (int i = 0; i < model.operand_count; i++)
        body_leaf(&model.body, OP_load, TYPE_FLOAT64, i);
    model.yields[0] = op == OP_load ? 0 : body_apply(&model.body, op, 0, model.operand_count - 1);
    for (int d = 0; d < domain.ndim; d++)
        if (!(reduced >> d & 1))
            model.shape.extent[model.shape.ndim++] = domain.extent[d];
    return build_node(builder, &model);
}

static inline Node *build_matmul(Builder *builder, Node *a, const char *a_dims, Node *b)
{
    Shape domain = {3, {a->shape.extent[a_dims[0] != '0'], b->shape.extent[1], b->shape.extent[0]}};
    return build_compute(builder, domain, 1 << 2, OP_multiply, along(a, a_dims), along(b, "21"));
}

#endif
