/* Adopted arrays: cells whose values live in the caller's buffers. */
#ifndef RUNTIME_RECORD_EXTERNAL_H
#define RUNTIME_RECORD_EXTERNAL_H

#include "runtime/record/handle.h"

typedef struct Halo Halo;

/* The cell's dimensions are in the order of memory, and the caller's handle is a view of it. */
typedef struct Home {
    struct Home *next;
    Cell *cell;       /* which the home keeps until its assignments have landed */
    Vertex *resident; /* the value that is in the buffer */
    shale_buffer buffer;
    int order[MAX_DIMS]; /* the caller's number for each of the cell's dimensions */
    Halo *halo;
} Home;

/* Forgets the homes that have no handles and nothing left to do; or all of them. */
void homes_collect(shale_context *cx, bool all);

/* The home of a cell, or NULL. */
Home *home_of(const shale_context *cx, const Cell *cell);

void halo_free(shale_context *cx, Halo *halo);

/* Gives the cell a stored value that nothing else refers to, so that its block may be written.
 * The old contents are kept if `keeps` says so. Local: a shortage is held, and returns false. */
bool cell_own_block(shale_context *cx, Cell *cell, bool keeps);

#endif
