/* Turns the element-wise work behind a 0-d value into the instructions of one body. */
#ifndef RUNTIME_RECORD_INLINE_H
#define RUNTIME_RECORD_INLINE_H

#include "runtime/record/vertex.h"

typedef struct Inliner Inliner;
struct Inliner {
    Body body;
    /* The instruction for a vertex that stands for one of the caller's own values; else NONE. */
    int (*find_leaf)(Inliner *inliner, const Vertex *vertex);
    bool allows_checks;
    int visits;
};

/* Returns the instruction that has the value. NONE if other work, or another array, is behind it.
 */
int inline_value(Inliner *inliner, const Vertex *vertex);

#endif
