#include "runtime/context/state.h"

#include <stdlib.h>

enum {
    HEAD = (sizeof(Vertex) + 15) / 16 * 16,
    USUAL_ROOM = 2 * sizeof(Operand) + 6 * sizeof(Instruction), /* after the head */
    MOST_SPARE = 1024
};

static const Layout REPLICATED = {0};

/* What a vertex is spoiled by when there is no memory for its own error. */
static const Error LOST = {ERROR_MEMORY, "an array was lost to an earlier error"};

const Layout *vertex_layout(const Vertex *vertex)
{
    return vertex->storage ? &vertex->storage->layout : &REPLICATED;
}

void *vertex_data(Vertex *vertex)
{
    return vertex->storage ? vertex->storage->data : &vertex->scalar;
}

static void become_input(Vertex *vertex)
{
    Node *node = &vertex->node;
    node->kind = NODE_INPUT;
    node->operand_count = node->body.count = 0;
    node->reducer = NULL;
    node->signature = NULL;
    node->hash = (Hash){node->type, 0};
    shape_hash(&node->shape, &node->hash);
    layout_hash(vertex_layout(vertex), &node->hash);
    if ((vertex->is_homed = vertex->storage && vertex->storage->is_foreign))
        hash_hash(&node->hash, vertex->storage->berth.hash);
}

/* A loop frees a window of vertices at once, which is more than malloc keeps at hand. */
static Vertex *allocate_vertex(shale_context *cx, size_t room)
{
    Recording *recording = &cx->recording;
    Vertex *vertex = recording->spare;
    if (room > USUAL_ROOM || !vertex)
        return context_malloc(cx, HEAD + (room > USUAL_ROOM ? room : USUAL_ROOM));
    recording->spare = vertex->next;
    recording->spare_count--;
    return vertex;
}

static void free_vertex(Recording *recording, Vertex *vertex)
{
    if (!vertex->is_usual || recording->spare_count == MOST_SPARE) {
        free(vertex);
        return;
    }
    vertex->next = recording->spare;
    recording->spare = vertex;
    recording->spare_count++;
}

void recording_free(Recording *recording)
{
    for (Vertex *next; recording->spare; recording->spare = next) {
        next = recording->spare->next;
        free(recording->spare);
    }
}

Vertex *vertex_new(shale_context *cx, const Node *draft)
{
    Recording *recording = &cx->recording;
    for (int i = 0; i < draft->operand_count; i++) {
        const Error *spoiled = vertex_of(draft->operands[i].node)->spoiled;
        if (spoiled)
            record_fail(cx, spoiled->code, "%s", spoiled->message);
    }
    if (shape_count(&draft->domain) == INT64_MAX || shape_count(&draft->shape) == INT64_MAX)
        record_fail(cx, ERROR_VALUE, "array is too big: %s has over 2^63 elements",
                    shape_text(&draft->domain).text);
    size_t size = node_copy_size(draft);
    Vertex *vertex = record_active(cx) ? allocate_vertex(cx, size) : NULL;
    if (!vertex)
        return NULL;
    memset(&vertex->references, 0, sizeof *vertex - offsetof(Vertex, references));
    node_copy(&vertex->node, (char *)vertex + HEAD, draft);
    vertex->node.location = recording->location;
    vertex->node.number = NONE;
    vertex->references = 1;
    vertex->is_usual = size <= USUAL_ROOM;
    recording->is_dirty = true;
    vertex->serial = ++recording->serial;
    if (draft->placement)
        hash_hash(&vertex->node.hash, ((const Placement *)draft->placement)->hash);
    hash_word(&recording->calls, vertex->node.hash.low);
    for (int i = 0; i < draft->operand_count; i++)
        hash_word(&recording->calls, vertex_retain(vertex_of(draft->operands[i].node))->serial);

    if (vertex_is_pending(vertex)) {
        vertex->previous = recording->last;
        *(recording->last ? &recording->last->next : &recording->first) = vertex;
        recording->last = vertex;
        recording->pending_count++;
        recording->since_evaluation++;
    }
    return vertex;
}

Vertex *vertex_new_scalar(shale_context *cx, Type type, const void *value)
{
    Vertex *vertex = vertex_new(cx, &(Node){.kind = NODE_INPUT, .type = type});
    if (vertex) {
        memcpy(&vertex->scalar, value, (size_t)type_size(type));
        vertex->from_host = true;
        become_input(vertex);
        /* A scalar that differs between ranks would make replicas differ. */
        hash_hash(&cx->recording.calls,
                  (Hash){vertex->scalar.uint64, (uint64_t)vertex->scalar.bytes[15]});
    }
    return vertex;
}

Vertex *vertex_new_input(shale_context *cx, Type type, const Shape *shape, const Storage *storage)
{
    Vertex *vertex = vertex_new(cx, &(Node){.kind = NODE_INPUT, .type = type, .shape = *shape});
    if (!vertex || !(vertex->storage = context_malloc(cx, sizeof *storage))) {
        vertex_release(cx, vertex);
        return NULL;
    }
    *vertex->storage = *storage;
    become_input(vertex);
    return vertex;
}

Vertex *vertex_new_stored(shale_context *cx, Type type, const Shape *shape, const Layout *layout)
{
    Box box = layout_box(layout, &cx->mesh, shape, cx->network.rank);
    int64_t size = saturating_multiply(box_count(&box), type_size(type));
    Vertex *vertex = vertex_new_input(cx, type, shape, &(Storage){.layout = *layout});
    if (vertex && pool_acquire(cx, size, &vertex->storage->data)) {
        vertex->storage->size = size;
        return vertex;
    }
    if (vertex)
        error_set(
            &cx->held, ERROR_MEMORY,
            "rank %d has no memory, within its limit of %s, for its part of a %s array of shape %s",
            cx->rank, bytes_text((double)cx->settings.memory_limit).text, type_info[type].name,
            shape_text(shape).text);
    vertex_release(cx, vertex);
    return NULL;
}

static void unlink_pending(Recording *recording, Vertex *vertex)
{
    *(vertex->previous ? &vertex->previous->next : &recording->first) = vertex->next;
    *(vertex->next ? &vertex->next->previous : &recording->last) = vertex->previous;
    recording->pending_count--;
    const Signature *signature = vertex->node.signature;
    if (signature && signature->routine->release)
        signature->routine->release(vertex->node.payload);
}

/* The dead wait in a list, since a chain may be too long for the stack. */
static Vertex *drop(shale_context *cx, Vertex *vertex, Vertex *dead)
{
    if (--vertex->references > 0)
        return dead;
    if (vertex_is_pending(vertex))
        unlink_pending(&cx->recording, vertex);
    vertex->next = dead;
    return vertex;
}

static void storage_free(shale_context *cx, Storage *storage)
{
    if (storage && !storage->is_foreign)
        pool_release(cx, storage->data, storage->size);
    else if (storage && storage->release)
        storage->release(storage->user);
    free(storage);
}

void vertex_drop_twin(shale_context *cx, Vertex *vertex)
{
    storage_free(cx, vertex->twin);
    vertex->twin = NULL;
    vertex->was_gathered = false;
}

void vertex_release(shale_context *cx, Vertex *vertex)
{
    for (Vertex *dead = vertex ? drop(cx, vertex, NULL) : NULL; dead;) {
        vertex = dead;
        dead = vertex->next;
        for (int i = 0; i < vertex->node.operand_count; i++)
            dead = drop(cx, vertex_of(vertex->node.operands[i].node), dead);
        storage_free(cx, vertex->storage);
        storage_free(cx, vertex->twin);
        if (vertex->spoiled != &LOST)
            free(vertex->spoiled);
        free_vertex(&cx->recording, vertex);
    }
}

void vertex_store(shale_context *cx, Vertex *vertex, Storage *storage)
{
    int operand_count = vertex->node.operand_count;
    unlink_pending(&cx->recording, vertex);
    vertex->storage = storage;
    become_input(vertex);
    for (int i = 0; i < operand_count; i++)
        vertex_release(cx, vertex_of(vertex->node.operands[i].node));
}

void vertex_spoil(shale_context *cx, Vertex *vertex, const Error *error)
{
    Error *copy = malloc(sizeof *copy);
    vertex->spoiled = copy ? memcpy(copy, error, sizeof *copy) : (Error *)&LOST;
    vertex->is_constant = false;
    if (vertex_is_pending(vertex))
        vertex_store(cx, vertex, NULL);
}

void recording_spoil(shale_context *cx, const Error *everything)
{
    /* Spoiling frees only earlier vertices, so the next one stays. */
    for (Vertex *vertex = cx->recording.first, *next; vertex; vertex = next) {
        const Error *error = everything;
        next = vertex->next;
        for (int i = 0; i < vertex->node.operand_count && !error; i++)
            error = vertex_of(vertex->node.operands[i].node)->spoiled;
        if (error)
            vertex_spoil(cx, vertex, error);
    }
}
