/* Reading a strided part of a file through a bounded buffer. */
#ifndef RUNTIME_IO_READ_H
#define RUNTIME_IO_READ_H

#include "runtime/io/input.h"
#include "runtime/io/npy.h"
#include "runtime/record/call.h"

/* For each point i of `part`, fills that element of `block` with the stored array's at map(i).
 * The map is separable. */
bool read_part(shale_context *cx, const Input *input, const StoredArray *stored, const Map *map,
               const Box *part, const Block *block, Error *error);

/* The workspace of a routine that calls read_part. */
double read_workspace(const CallFrame *frame);

#endif
