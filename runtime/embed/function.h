/* A compiled function: a prepared plan whose inputs and outputs are found without a graph. */
#ifndef RUNTIME_EMBED_FUNCTION_H
#define RUNTIME_EMBED_FUNCTION_H

#include "runtime/evaluate/prepared.h"
#include "runtime/record/handle.h"

/* An array argument, a scalar argument, or a result. */
typedef struct {
    Type type;
    View view;
    Shape shape; /* of the cell */
    bool is_weak, is_external, is_written;
    Hash external;
    const Placement *placement;
    int slot;   /* or NONE if the function does not use it */
    Cell *cell; /* a result's: the function keeps the last value, to reuse its buffer */
} Parameter;

struct shale_function {
    shale_function *next;
    shale_context *cx;
    int configuration; /* the context's, when it was compiled */
    int array_count, scalar_count, result_count;
    Parameter parameters[3 * SHALE_MAX_ARGUMENTS]; /* in that order */
    PreparedPlan *prepared;
    Graph graph;       /* copies of the nodes, for their payloads and locations */
    Vertex **captured; /* by slot: the other arrays that it reads */
    bool *is_owned;    /* by slot: a buffer for temporaries */
    const char *plan;
};

typedef struct Functions {
    shale_function *first;
} Functions;

void functions_free(shale_context *cx);

#endif
