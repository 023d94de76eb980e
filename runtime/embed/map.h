/* Lends the caller an array's own block. */
#ifndef RUNTIME_EMBED_MAP_H
#define RUNTIME_EMBED_MAP_H

#include "runtime/record/handle.h"

/* A block is made the cell's own in two steps, with an agreement between them, so that a shortage
 * on one rank changes nothing on any. Whether it is shared may differ between ranks, so the steps
 * leave the same trace either way. */

/* A new reference to a value whose block may be written: the cell's, unless something else refers
 * to that. NULL with a local error. */
Vertex *cell_reserve_block(shale_context *cx, const Cell *cell);

/* Takes over that reference. The old contents are kept if `keeps` says so. */
void cell_own_block(shale_context *cx, Cell *cell, Vertex *reserved, bool keeps);

#endif
