#include "runtime/routines/scratch.h"

#include "collectives/control.h"
#include "runtime/context/pool.h"

void *scratch_take(Scratch *scratch, int64_t count, int64_t size)
{
    void *data = NULL;
    if (!scratch->is_short && scratch->count < MAX_SCRATCH)
        data =
            context_allocate(scratch->frame->context, max64(1, saturating_multiply(count, size)));
    if (data)
        scratch->held[scratch->count++] = data;
    else
        scratch->is_short = true;
    return data;
}

static bool is_whole(const Scratch *scratch, Error *error)
{
    return !scratch->is_short ||
           error_set(error, ERROR_MEMORY, "rank %d is out of memory for working buffers",
                     scratch->frame->network->rank);
}

bool scratch_check(const Scratch *scratch)
{
    return is_whole(scratch, scratch->frame->error);
}

bool scratch_agree(Scratch *scratch)
{
    Error error = {0};
    is_whole(scratch, &error);
    return control_agree(scratch->frame->network, &error) ||
           error_set(scratch->frame->error, error.code, "%s", error.message);
}

void scratch_release(Scratch *scratch)
{
    while (scratch->count > 0)
        context_free(scratch->frame->context, scratch->held[--scratch->count]);
}
