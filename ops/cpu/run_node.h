/* The CPU's way to run one node at once. */
#ifndef OPS_CPU_RUN_NODE_H
#define OPS_CPU_RUN_NODE_H

#include "ops/graph/node.h"

/* As Backend.run_node. */
const Instruction *node_run(const Node *node, char *const *operands, char *result, char *scratch);

#endif
