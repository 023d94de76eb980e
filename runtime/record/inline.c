#include "runtime/record/inline.h"

#include "runtime/record/builder.h"

/* Work that shares much may take long to walk; past this many visits it is refused. */
enum { MAX_VISITS = 1 << 14 };

int inline_value(Inliner *inliner, const Vertex *vertex)
{
    const Node *node = &vertex->node;
    int leaf = inliner->find_leaf(inliner, vertex);
    if (leaf != NONE)
        return leaf;
    if (vertex->from_host && !vertex->storage && node->shape.ndim == 0)
        return body_constant(&inliner->body, node->type, &vertex->scalar);
    if (!node_is_pointwise(node) || shape_count(&node->shape) != 1 ||
        ++inliner->visits > MAX_VISITS)
        return NONE;
    int renamed[MAX_NODE_BODY] = {0};
    for (int i = 0; i < node->body.count; i++) {
        Instruction instruction = node->body.at[i];
        bool is_scalar = instruction.op == OP_constant || instruction.op >= OP_custom ||
                         (instruction.op == OP_check && inliner->allows_checks);
        if (instruction.op == OP_load)
            renamed[i] =
                inline_value(inliner, vertex_of(node->operands[instruction.immediate.number].node));
        else
            renamed[i] = is_scalar ? body_import(&inliner->body, instruction, renamed) : NONE;
        if (renamed[i] == NONE)
            return NONE;
    }
    return renamed[node->yields[0]];
}
