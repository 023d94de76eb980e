/* Keeps the ranks in step: nothing communicates until all have said that they mean the same. */
#include "runtime/context/state.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The ballot is reduced by its maximum, so a word and its complement show whether ranks differ. */
enum {
    FAILED,
    DAMAGED,
    COMPILES,
    STAYS,
    CALLS,
    NOT_CALLS,
    LIVE,
    NOT_LIVE,
    SERIAL,
    NOT_SERIAL,
    BALLOT_SIZE
};

static const uint64_t CLOSING = UINT64_MAX, COMMUNICATING = UINT64_MAX - 1;

static void vote(shale_context *cx, uint64_t purpose, bool wants_compiling, int64_t *ballot)
{
    Hash calls = cx->recording.calls;
    hash_word(&calls, purpose);
    if (cx->is_damaged)
        error_set(&cx->held, ERROR_MEMORY,
                  "rank %d ran out of memory in a compiled function, and arrays were overwritten; "
                  "the context can only be closed",
                  cx->rank);
    ballot[DAMAGED] = cx->is_damaged;
    ballot[FAILED] = cx->held.code != ERROR_NONE;
    ballot[COMPILES] = wants_compiling;
    ballot[STAYS] = purpose != CLOSING;
    ballot[CALLS] = (int64_t)calls.low;
    ballot[LIVE] = (int64_t)cx->handles.live_hash;
    ballot[SERIAL] = (int64_t)cx->recording.serial;
    for (int word = CALLS; word < BALLOT_SIZE; word += 2)
        ballot[word + 1] = ~ballot[word];
    if (cx->size > 1 && cx->options.roll_call > 0)
        roll_call_reduce(cx, ballot, BALLOT_SIZE);
    else if (cx->size > 1)
        MPI_Allreduce(MPI_IN_PLACE, ballot, BALLOT_SIZE, MPI_INT64_T, MPI_MAX, cx->network.comm);
}

static bool differs(const int64_t *ballot, int word)
{
    return ballot[word] != ~ballot[word + 1];
}

/* Names the places of two ranks that disagree. */
static void describe_divergence(shale_context *cx, uint64_t purpose, const int64_t *ballot,
                                Error *error)
{
    Hash calls = cx->recording.calls;
    hash_word(&calls, purpose);
    Location at = cx->recording.location;
    Error places[2] = {{0}, {0}};
    error_set(&places[(int64_t)calls.low == ballot[CALLS]], ERROR_DIVERGED,
              at.file ? "rank %d %s %.300s:%d" : "rank %d %s a call with no location", cx->rank,
              purpose == CLOSING ? "finished after" : "is at", at.file, at.line);
    network_agree(&cx->network, &places[0]);
    network_agree(&cx->network, &places[1]);
    int first = strcmp(places[0].message, places[1].message) > 0;
    error_set(
        error, ERROR_DIVERGED,
        "the ranks made different calls: %s, but %s. All ranks must do the same array operations, "
        "with the same scalars, and printing an array is one",
        places[first].message, places[!first].message);
}

static void fail_together(shale_context *cx, uint64_t purpose, const int64_t *ballot)
{
    Error error = cx->held;
    cx->is_broken = ballot[DAMAGED];
    if (ballot[FAILED])
        network_agree(&cx->network, &error);
    else
        describe_divergence(cx, purpose, ballot, &error);
    cx->held = (Error){0};
    record_fail(cx, error.code, "%s", error.message);
    /* Ranks that recorded different things start afresh from what is stored. */
    if (differs(ballot, SERIAL) || (!ballot[FAILED] && cx->recording.first)) {
        Error lost = {0};
        error_set(&lost, error.code, "this array was lost to an earlier error: %.900s",
                  error.message);
        recording_spoil(cx, &lost);
    }
    cx->recording.calls = (Hash){0};
    cx->recording.serial = (uint64_t)ballot[SERIAL];
    cx->recording.since_evaluation = 0;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

typedef struct {
    uint64_t *ids; /* of rank 0's live cells, sorted */
    unsigned char *everywhere;
    int count;
} Census;

static unsigned char *census_entry(const Census *census, const Array *array)
{
    const uint64_t *id =
        bsearch(&array->cell->id, census->ids, (size_t)census->count, sizeof *id, compare_ids);
    return id ? &census->everywhere[id - census->ids] : NULL;
}

static bool is_dead_elsewhere(const Array *array, const void *user)
{
    const unsigned char *entry = array->cell ? census_entry(user, array) : NULL;
    return array->cell && !(entry && *entry);
}

/* A garbage collector may drop an array sooner on some ranks. No rank will use it again, since all
 * make the same calls, so the others drop it too. */
static bool keep_common_arrays(shale_context *cx)
{
    const Handles *handles = &cx->handles;
    MPI_Comm comm = cx->network.comm;
    int room = handles->live_count;
    MPI_Bcast(&room, 1, MPI_INT, 0, comm);
    Census census = {context_malloc(cx, (size_t)room * (sizeof(uint64_t) + 1) + 1), NULL, 0};
    if (!network_agree(&cx->network, &cx->held)) {
        free(census.ids);
        return false;
    }
    for (uint32_t slot = 0; cx->network.rank == 0 && slot < handles_slot_count(handles); slot++)
        if (handles_at(handles, slot)->cell)
            census.ids[census.count++] = handles_at(handles, slot)->cell->id;
    qsort(census.ids, (size_t)census.count, sizeof *census.ids, compare_ids);
    MPI_Bcast(&census.count, 1, MPI_INT, 0, comm);
    MPI_Bcast(census.ids, census.count, MPI_UINT64_T, 0, comm);
    census.everywhere = memset(census.ids + room, 0, (size_t)census.count);
    for (uint32_t slot = 0; slot < handles_slot_count(handles); slot++) {
        const Array *array = handles_at(handles, slot);
        unsigned char *entry = array->cell ? census_entry(&census, array) : NULL;
        if (entry)
            *entry = 1;
    }
    MPI_Allreduce(MPI_IN_PLACE, census.everywhere, census.count, MPI_UNSIGNED_CHAR, MPI_BAND, comm);
    handles_release(cx, is_dead_elsewhere, &census);
    free(census.ids);
    return true;
}

Verdict agree(shale_context *cx, uint64_t purpose, bool wants_compiling)
{
    if (cx->is_planning) {
        cx->error = cx->error.code ? cx->error : cx->held;
        cx->held = (Error){0};
        return shale_ok(cx) ? VERDICT_GO : VERDICT_FAILED;
    }
    int64_t ballot[BALLOT_SIZE];
    vote(cx, purpose, wants_compiling, ballot);
    if (ballot[FAILED] || differs(ballot, CALLS)) {
        fail_together(cx, purpose, ballot);
        return VERDICT_FAILED;
    }
    if (differs(ballot, LIVE) && purpose != COMMUNICATING) {
        keep_common_arrays(cx); /* if it fails, the next vote carries the error */
        return VERDICT_PREPARE_AGAIN;
    }
    return ballot[COMPILES] ? VERDICT_COMPILE : VERDICT_GO;
}

bool context_agree(shale_context *cx, const Error *error)
{
    if (!shale_ok(cx))
        return false;
    if (error && error->code && !cx->held.code)
        cx->held = *error;
    return agree(cx, COMMUNICATING, false) == VERDICT_GO;
}

shale_status shale_barrier(shale_context *cx)
{
    context_agree(cx, NULL);
    return shale_error(cx);
}

void agree_to_close(shale_context *cx)
{
    int64_t ballot[BALLOT_SIZE];
    do {
        /* An error that this rank thinks all know may be why it is leaving alone. */
        cx->held = cx->held.code ? cx->held : cx->error;
        vote(cx, CLOSING, false, ballot);
        if (ballot[FAILED] || differs(ballot, CALLS))
            fail_together(cx, CLOSING, ballot);
    } while (ballot[STAYS]);
}
