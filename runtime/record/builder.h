/* A compute node while it is being put together. */
#ifndef RUNTIME_RECORD_BUILDER_H
#define RUNTIME_RECORD_BUILDER_H

#include "runtime/context/state.h"

typedef struct {
    shale_context *cx;
    Node node;
    Operand operands[MAX_REDUCED + 1];
    Vertex *owned[MAX_REDUCED + 1]; /* references that end with the draft */
    int owned_count;
    Instruction code[48];
    bool is_reordered;
    int order[MAX_DIMS]; /* the dimension that the caller knows each of the node's as */
} Draft;

void draft_begin(Draft *draft, shale_context *cx, const Shape *domain);

/* Each returns an instruction, which means nothing after an error. */
int draft_load(Draft *draft, Vertex *source, const Map *map);

/* Loads an array, broadcast to the domain, as `type`. */
int draft_load_array(Draft *draft, const Array *array, Type type);

/* Puts the domain's dimensions in the order in which `leader` lies in memory, as NumPy does. */
void draft_follow(Draft *draft, const Map *leader);

/* Follows the operands that span the domain, if they agree. */
void draft_follow_operands(Draft *draft);

/* Records the node, whose result is instruction `yield`, and ends the draft. */
Vertex *draft_record(Draft *draft, int yield);

/* Likewise, and gives a handle with the dimensions in the caller's order. */
shale_array draft_finish(Draft *draft, int yield);

#endif
