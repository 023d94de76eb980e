/* Lends the caller an array's own block. */
#ifndef RUNTIME_EMBED_MAP_H
#define RUNTIME_EMBED_MAP_H

#include "runtime/record/handle.h"

/* Gives the cell a stored value that nothing else refers to, so that its block may be written.
 * The old contents are kept if `keeps` says so. Local: a shortage is a local error. */
bool cell_own_block(shale_context *cx, Cell *cell, bool keeps);

#endif
