/* The recorded graph. A vertex is a node with its owners counted and, once evaluated, its block. */
#ifndef RUNTIME_RECORD_VERTEX_H
#define RUNTIME_RECORD_VERTEX_H

#include "ops/graph/node.h"
#include "sharding/plan/plan.h"

#include <shale.h>

typedef struct {
    void *data; /* from the pool; NULL in a planning context */
    int64_t size;
    Layout layout;
    bool is_foreign; /* `data` is the caller's, as `berth` says, and `size` is 0 */
    Berth berth;
    void (*release)(void *user); /* of a foreign block whose array has gone */
    void *user;
} Storage;

/* A spec as the user gave it. Node.placement points to one. */
typedef struct {
    Spec spec;
    Hash hash;
    const char *text;
} Placement;

typedef struct Vertex {
    Node node;
    int references; /* from operands, cells and handles */
    int names;      /* of those, the cells */
    bool is_usual;  /* in size */
    uint64_t serial;
    struct Vertex *previous, *next; /* while it is pending, in the order of recording */
    Storage *storage;               /* NULL for an input means `scalar` */
    Storage *twin;                  /* a gathered copy, as in Given */
    bool was_gathered;
    Scalar scalar;
    Error *spoiled; /* why it has no value */
    bool from_host, is_constant;
    bool is_homed;   /* it is, or will be, in a caller's buffer, and so is never shared */
    bool is_shunned; /* storing it failed, so it waits until it is asked for */
    int uses;        /* evaluations that computed it and did not store it */
    struct {         /* what selection.c works out */
        bool asked, feeds_asked, needed, kept, output, reads_home;
        int weight;
        int64_t source;
        int64_t pinned,
            all_pinned; /* bytes that only it keeps alive: the most in one value, and all */
    } mark;
} Vertex;

typedef struct {
    Vertex *first, *last; /* pending */
    int pending_count;
    int since_evaluation; /* calls */
    uint64_t serial;      /* of vertices and cells */
    Hash calls;
    Vertex *spare; /* freed vertices of the usual size */
    int spare_count;
    Location location;
    bool is_dirty;        /* something has been recorded since the last flush */
    uint64_t traced_from; /* the first serial of the function being traced, or 0 */
} Recording;

static inline Vertex *vertex_of(const Node *node)
{
    return (Vertex *)node;
}

static inline bool vertex_is_pending(const Vertex *vertex)
{
    return vertex->node.kind != NODE_INPUT;
}

static inline Vertex *vertex_retain(Vertex *vertex)
{
    vertex->references++;
    return vertex;
}

/* Records a copy of `draft`. The caller owns one reference. NULL after an error. */
Vertex *vertex_new(shale_context *cx, const Node *draft);
Vertex *vertex_new_scalar(shale_context *cx, Type type, const void *value);

/* An input that takes a copy of `storage`. */
Vertex *vertex_new_input(shale_context *cx, Type type, const Shape *shape, const Storage *storage);

/* An input with an uninitialised block. */
Vertex *vertex_new_stored(shale_context *cx, Type type, const Shape *shape, const Layout *layout);

void vertex_drop_twin(shale_context *cx, Vertex *vertex);

void recording_free(Recording *recording);

/* Takes NULL too. */
void vertex_release(shale_context *cx, Vertex *vertex);

/* Make a pending vertex an input that owns `storage`, and any vertex one that has only an error. */
void vertex_store(shale_context *cx, Vertex *vertex, Storage *storage);
void vertex_spoil(shale_context *cx, Vertex *vertex, const Error *error);

/* Spoils what is pending on spoiled values; or, given an error, all that is pending. */
void recording_spoil(shale_context *cx, const Error *everything);

const Layout *vertex_layout(const Vertex *vertex);
void *vertex_data(Vertex *vertex);

/* What one evaluation computes. */
typedef struct {
    Graph graph;
    Given *given;
    int capacities[3];
    Hash key; /* equal keys have the same plan */
} Selection;

typedef enum {
    SELECT_WORTHWHILE, /* what is asked for, and other named values that are worth storing */
    SELECT_FLUSH,      /* also all that reads a caller's buffer */
    SELECT_ONLY_ASKED
} SelectionMode;

/* Fills in cx->selection. Fails if memory is short. */
bool selection_make(shale_context *cx, int count, Vertex *const *asked, SelectionMode mode);

/* Makes a selected output end in the buffer of `resident`. */
void selection_send_home(Selection *selection, const Vertex *output, Vertex *resident);

#endif
