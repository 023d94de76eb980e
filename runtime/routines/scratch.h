/* A routine's working memory: it asks for all that it needs, and then agrees once. */
#ifndef RUNTIME_ROUTINES_SCRATCH_H
#define RUNTIME_ROUTINES_SCRATCH_H

#include "runtime/record/call.h"

/* Buffers that one routine may hold. */
enum { MAX_SCRATCH = 12 };

/* Start one as {.frame = frame}. */
typedef struct {
    const CallFrame *frame;
    void *held[MAX_SCRATCH];
    int count;
    bool is_short;
} Scratch;

/* Room for `count` items of `size` bytes. Touch it only after one of the checks below. */
void *scratch_take(Scratch *scratch, int64_t count, int64_t size);

/* For a routine that will not communicate. False, with the frame's error set, if it is short. */
bool scratch_check(const Scratch *scratch);

/* Collective over all ranks. False everywhere, with the frame's error set, if any is short. */
bool scratch_agree(Scratch *scratch);

void scratch_release(Scratch *scratch);

/* For a routine's bound on its workspace: its buffers are never empty. */
enum { SCRATCH_SLACK = 64 };

#endif
