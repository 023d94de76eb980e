/* A program may keep many small results, such as a residual for each step. With its handle, cell,
 * vertex and storage, each takes kilobytes. So a chunk of handles that are all of that kind, and
 * that has not been used for a while, is packed into what they do not share, and unpacked at its
 * next use. Nothing that the ranks compare changes, so each does this when it likes. */
#ifndef RUNTIME_RECORD_PACK_H
#define RUNTIME_RECORD_PACK_H

#include "runtime/record/handle.h"

/* A look visits every chunk. It comes when this many more handles are unpacked than the last one
 * left, and one more for each chunk, which keeps its cost constant for each handle. */
enum { FEWEST_TO_PACK = 1024 };

static inline int handles_unpacked(const Handles *handles)
{
    return handles->live_count - handles->packed_count * CHUNK_HANDLES;
}

static inline bool handles_may_pack(const Handles *handles)
{
    return handles_unpacked(handles) >= handles->kept_count + FEWEST_TO_PACK + handles->chunk_count;
}

/* Only between calls, when nothing points into an unused handle. */
void handles_pack(shale_context *cx);

/* A shortage of memory is a local error. */
bool chunk_unpack(shale_context *cx, HandleChunk *chunk);
bool handles_unpack(shale_context *cx);

/* Frees a chunk, with the data of any packed arrays. */
void chunk_free(shale_context *cx, HandleChunk *chunk);

#endif
