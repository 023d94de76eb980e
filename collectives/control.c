#include "collectives/control.h"

#include <string.h>
#include <unistd.h>

static bool is_alone(const Network *network)
{
    return network->size == 1 || network->comm == MPI_COMM_NULL;
}

void control_reduce(Network *network, ControlReduction reduction, void *data, int count)
{
    if (is_alone(network))
        return;
    const struct {
        MPI_Datatype type;
        MPI_Op op;
        int64_t size;
    } forms[] = {[MAX_OF_INT64] = {MPI_INT64_T, MPI_MAX, sizeof(int64_t)},
                 [MIN_OF_INT64] = {MPI_INT64_T, MPI_MIN, sizeof(int64_t)},
                 [OR_OF_BYTES] = {MPI_UNSIGNED_CHAR, MPI_BOR, 1},
                 [AND_OF_BYTES] = {MPI_UNSIGNED_CHAR, MPI_BAND, 1},
                 [SUM_OF_DOUBLES] = {MPI_DOUBLE, MPI_SUM, sizeof(double)},
                 [MAX_OF_DOUBLES] = {MPI_DOUBLE, MPI_MAX, sizeof(double)}};
    sent_count(&network->control, count * forms[reduction].size);
    MPI_Allreduce(MPI_IN_PLACE, data, count, forms[reduction].type, forms[reduction].op,
                  network->comm);
}

bool control_any(Network *network, bool condition)
{
    unsigned char any = condition;
    control_reduce(network, OR_OF_BYTES, &any, 1);
    return any;
}

void control_barrier(Network *network)
{
    control_any(network, false);
}

bool control_agree(Network *network, Error *error)
{
    int64_t first = error->code ? network->rank : INT64_MAX;
    control_reduce(network, MIN_OF_INT64, &first, 1);
    if (first != INT64_MAX)
        control_broadcast(network, error, sizeof *error, (int)first);
    return first == INT64_MAX;
}

static void count_broadcast(Network *network, int64_t size, int root)
{
    if (network->rank == root)
        sent_count(&network->control, size * (network->size - 1));
}

void control_broadcast(Network *network, void *data, int size, int root)
{
    if (is_alone(network))
        return;
    count_broadcast(network, size, root);
    MPI_Bcast(data, size, MPI_BYTE, root, network->comm);
}

void control_broadcast_sleeping(Network *network, void *data, int size, int root)
{
    if (is_alone(network))
        return;
    count_broadcast(network, size, root);
    MPI_Request request;
    int done;
    MPI_Ibcast(data, size, MPI_BYTE, root, network->comm, &request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    while (!done) {
        usleep(NAP_MICROSECONDS);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

void control_all_gather(Network *network, const void *own, int size, void *all)
{
    if (is_alone(network)) {
        memcpy(all, own, (size_t)size);
        return;
    }
    sent_count(&network->control, (int64_t)size * (network->size - 1));
    MPI_Allgather(own, size, MPI_BYTE, all, size, MPI_BYTE, network->comm);
}
