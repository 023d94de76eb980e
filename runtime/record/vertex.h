/* The recorded graph. A vertex is a node with its owners counted and, once evaluated, its block. */
#ifndef RUNTIME_RECORD_VERTEX_H
#define RUNTIME_RECORD_VERTEX_H

#include "runtime/record/digest.h"
#include "sharding/layout/spec.h"
#include "sharding/plan/inputs.h"

#include <shale.h>

typedef struct {
    void *data; /* from the pool; NULL in a planning context */
    int64_t size;
    Layout layout;
    bool is_external; /* `data` is the caller's, as `external` says, and `size` is 0 */
    ExternalBlock external;
    void (*release)(void *user); /* of an external block whose array has gone */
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
    uint64_t serial;
    struct Vertex *previous, *next; /* while it is pending, in the order of recording */
    Storage *storage;               /* NULL for an input means `scalar` */
    Storage *cached_gather;         /* as in NodeInfo */
    Error *error;                   /* why it has no value */
    Scalar scalar;
    struct {
        Wide low, high;
        uint64_t serial; /* they hold while it is the vertex's, which a write in place renews */
        int questions;   /* times that they were too wide to pass a check */
    } range;             /* of its elements: see range.h */
    int uses;            /* evaluations that computed it and did not store it */
    bool is_usual;       /* in size, so that it can be recycled */
    bool was_gathered;   /* as in NodeInfo */
    bool from_host;      /* its data is as the caller gave it */
    bool is_constant;    /* `scalar` is compiled into the kernels that read it */
    bool is_external;    /* it is, or will be, in a caller's buffer, and so is never shared */
    bool is_deferred;    /* storing it failed, so it waits until it is asked for */
} Vertex;

/* Returns `result`, or fails if there is something wrong with it. */
typedef shale_array ResultCheck(shale_array result, const char *operation, int count,
                                const shale_array *operands);

typedef struct Recording {
    Vertex *first, *last; /* pending */
    int pending_count;
    int since_evaluation; /* calls */
    uint64_t serial;      /* of vertices and cells */
    Digest digest;
    Vertex *spare; /* freed vertices of the usual size */
    int spare_count;
    bool is_dirty; /* something has been recorded since the last flush */
    /* These two are the same on every rank, so all can tell alike that memory may run short. */
    int64_t most_live_bytes; /* on any rank, at the last agreement */
    int64_t host_bytes;      /* that any rank may have copied in since */
    uint64_t traced_from;    /* the first serial of the function being traced, or 0 */

    /* Recording reaches the folders above it only through these. */
    void (*flush)(shale_context *cx); /* evaluates what is worth storing */
    ResultCheck *check;               /* sees each operation's result; or NULL */
} Recording;

Recording *context_recording(const shale_context *cx);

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

/* Records a copy of `model`. The caller owns one reference. NULL after an error. */
Vertex *vertex_new(shale_context *cx, const Node *model);
Vertex *vertex_new_scalar(shale_context *cx, Type type, const void *value);

/* An input that takes a copy of `storage`. */
Vertex *vertex_new_input(shale_context *cx, Type type, const Shape *shape, const Storage *storage);

/* An input with an uninitialised block. */
Vertex *vertex_new_stored(shale_context *cx, Type type, const Shape *shape, const Layout *layout);

/* As vertex_new_input, or with no storage, for a vertex that was recorded before and put away. It
 * records nothing, and works while there is an error. NULL if memory is short. */
Vertex *vertex_restore(shale_context *cx, Type type, const Shape *shape, const Storage *storage);

void vertex_drop_cached_gather(shale_context *cx, Vertex *vertex);

void recording_free(Recording *recording);

/* Takes NULL too. */
void vertex_release(shale_context *cx, Vertex *vertex);

/* Make a pending vertex an input that owns `storage`, and any vertex one that has only an error. */
void vertex_store(shale_context *cx, Vertex *vertex, Storage *storage);
void vertex_invalidate(shale_context *cx, Vertex *vertex, const Error *error);

/* Invalidates what is pending on invalid values; or, given an error, all that is pending. */
void recording_invalidate(shale_context *cx, const Error *everything);

const Layout *vertex_layout(const Vertex *vertex);
void *vertex_data(Vertex *vertex);

#endif
