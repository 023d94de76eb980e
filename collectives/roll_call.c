/* With the option roll-call, ranks that have waited too long at an agreement tell each other, and
 * the lowest of them names those that it has not heard from. */
#include "runtime/context/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const double GRACE_SECONDS = 1;
enum { MOST_NAMED = 64, NAP_MICROSECONDS = 1000 };

/* Receives what has been sent. Each message numbers the agreement that its sender waits at. */
static void take_calls(shale_context *cx, bool *heard, int agreement)
{
    for (int found = 1; found;) {
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ROLL_CALL, cx->network.comm, &found, &status);
        int number = 0;
        if (found)
            MPI_Recv(&number, 1, MPI_INT, status.MPI_SOURCE, TAG_ROLL_CALL, cx->network.comm,
                     MPI_STATUS_IGNORE);
        if (found && heard && number == agreement)
            heard[status.MPI_SOURCE] = true;
    }
}

static void report(const shale_context *cx, const bool *heard)
{
    int missing = 0;
    for (int rank = 0; rank < cx->network.rank; rank++)
        if (heard[rank])
            return;
    Location at = cx->recording.location;
    fprintf(stderr, "shale: after %lld s at %s:%d, still waiting for rank",
            (long long)cx->options.roll_call, at.file ? at.file : "?", at.line);
    for (int rank = 0; rank < cx->size; rank++)
        if (!heard[rank] && missing++ < MOST_NAMED)
            fprintf(stderr, "%s %d", missing > 1 ? "," : "", cx->seats[rank].rank);
    fprintf(stderr, missing > MOST_NAMED ? " and %d more\n" : "\n", missing - MOST_NAMED);
}

static bool wait_until(shale_context *cx, MPI_Request *request, double deadline, bool *heard)
{
    double began = MPI_Wtime();
    for (int done = 0; MPI_Wtime() < deadline;) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return true;
        if (heard)
            take_calls(cx, heard, cx->roll_calls);
        if (MPI_Wtime() > began + GRACE_SECONDS / 10)
            usleep(NAP_MICROSECONDS);
    }
    return false;
}

void roll_call_reduce(shale_context *cx, int64_t *ballot, int count)
{
    MPI_Request request;
    cx->roll_calls++;
    MPI_Iallreduce(MPI_IN_PLACE, ballot, count, MPI_INT64_T, MPI_MAX, cx->network.comm, &request);
    bool *heard = wait_until(cx, &request, MPI_Wtime() + (double)cx->options.roll_call, NULL)
                      ? NULL
                      : calloc((size_t)cx->size, sizeof *heard);
    for (int rank = 0; heard && rank < cx->size; rank++) {
        MPI_Request sent;
        MPI_Isend(&cx->roll_calls, 1, MPI_INT, rank, TAG_ROLL_CALL, cx->network.comm, &sent);
        MPI_Request_free(&sent); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    }
    if (heard && !wait_until(cx, &request, MPI_Wtime() + GRACE_SECONDS, heard))
        report(cx, heard);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    take_calls(cx, NULL, 0);
    free(heard);
}
