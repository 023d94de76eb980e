/* A file that replaces another all at once: a temporary name, checked writes, sync, agreement and
 * a rename. Failures collect in `error`, and later steps do nothing, so that no rank leaves early.
 */
#ifndef RUNTIME_IO_OUTPUT_H
#define RUNTIME_IO_OUTPUT_H

#include "runtime/io/share.h"
#include "runtime/record/call.h"

#define OUTPUT_TEMPORARY_PREFIX ".shale-unfinished-"

typedef struct {
    shale_context *context;
    const char *name; /* as the user wrote it */
    char target[PATH_MAX], temporary[PATH_MAX];
    int descriptor; /* opened at this rank's first write */
    Error error;
} Output;

/* Communicates. If it succeeds, which it does on all ranks or none, call output_finish. */
bool output_start(shale_context *cx, Output *output, const char *path);

void output_write(Output *output, const void *data, int64_t size, int64_t offset);

/* Communicates. Writes the elements of the array that `block` is a part of, in C order. */
void output_write_array(Output *output, const Block *block, int64_t offset);

/* Communicates. Puts the file in place if no rank failed, and otherwise removes it. */
bool output_finish(Output *output);

/* Makes the entry of `path` in its directory survive a power cut. */
bool path_sync_entry(const char *path, Error *error);

/* Communicates. Evaluates `a` for writing, as float32 if it is bfloat16 and `widen` is set. It
 * returns false, with no error, in a planning context. Handles go to the innermost scope. */
bool output_prepare(shale_array a, bool widen, Block *block);

#endif
