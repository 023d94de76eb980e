/* Adopted arrays: cells whose values live in the caller's buffers. */
#ifndef RUNTIME_RECORD_EXTERNAL_H
#define RUNTIME_RECORD_EXTERNAL_H

#include "runtime/record/handle.h"

typedef struct Halo Halo;

/* The cell's dimensions are in the order of memory, and the caller's handle is a view of it. */
typedef struct ExternalBuffer {
    struct ExternalBuffer *next;
    Cell *cell;       /* which it keeps until the cell's assignments have landed */
    Vertex *resident; /* the value that is in the buffer */
    shale_buffer buffer;
    int order[MAX_DIMS]; /* the caller's number for each of the cell's dimensions */
    Halo *halo;          /* the exchange that fills its ghost cells, or NULL */
    void (*free_halo)(shale_context *cx, Halo *halo);
} ExternalBuffer;

/* The buffer of a cell, or NULL. */
ExternalBuffer *external_of(const shale_context *cx, const Cell *cell);

/* Forgets the buffers that have no handles and nothing left to do; or all of them. */
void externals_collect(shale_context *cx, bool all);

#endif
