#include "collectives/roll_call.h"

#include "collectives/control.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long ranks listen for each other: longer blames fewer wrongly, and reports later. */
static const double GRACE_SECONDS = 1;
/* How long a rank spins before it starts to sleep, which would slow every agreement. */
static const double SPIN_SECONDS = 0.1;

/* Receives what has been sent. Each message numbers the roll call that its sender waits at. */
static void take_calls(Network *network, bool *heard)
{
    for (;;) {
        MPI_Status status;
        int found, number;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ROLL_CALL, network->comm, &found, &status);
        if (!found)
            return;
        MPI_Recv(&number, 1, MPI_INT, status.MPI_SOURCE, TAG_ROLL_CALL, network->comm,
                 MPI_STATUS_IGNORE);
        if (heard && number == network->roll_calls)
            heard[status.MPI_SOURCE] = true;
    }
}

static bool wait_for(Network *network, MPI_Request *request, double seconds, bool *heard)
{
    double began = MPI_Wtime();
    for (int done = 0; MPI_Wtime() < began + seconds;) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return true;
        if (heard)
            take_calls(network, heard);
        if (MPI_Wtime() > began + SPIN_SECONDS)
            usleep(NAP_MICROSECONDS);
    }
    return false;
}

static void call_out(Network *network)
{
    for (int rank = 0; rank < network->size; rank++) {
        MPI_Request sent;
        sent_count(&network->control, sizeof network->roll_calls);
        MPI_Isend(&network->roll_calls, 1, MPI_INT, rank, TAG_ROLL_CALL, network->comm, &sent);
        MPI_Request_free(&sent); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    }
}

void roll_call_max(Network *network, int64_t *words, int count, double seconds, LateReport *report,
                   void *user)
{
    MPI_Request request;
    network->roll_calls++;
    sent_count(&network->control, count * (int64_t)sizeof *words);
    MPI_Iallreduce(MPI_IN_PLACE, words, count, MPI_INT64_T, MPI_MAX, network->comm, &request);
    bool is_late = !wait_for(network, &request, seconds, NULL);
    bool *heard = is_late ? calloc((size_t)network->size, sizeof *heard) : NULL;
    if (heard) {
        call_out(network);
        bool is_over = wait_for(network, &request, GRACE_SECONDS, heard);
        bool is_lowest = !memchr(heard, true, (size_t)network->rank);
        if (!is_over && is_lowest)
            report(heard, user);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    take_calls(network, NULL);
    free(heard);
}
