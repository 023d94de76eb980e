/* Measures the cost model's constants, with all ranks busy at once as they are in a real job. */
#include "runtime/context/state.h"

#include "ops/kernel/gemm.h"

#include <math.h>

enum { BUFFER = 64 << 20, MESSAGE = 4 << 20, SIDE = 768, TRIALS = 5, SHORT_TRIPS = 200 };

/* The best over trials of the slowest rank's time. */
static double time_best(shale_context *cx, void (*work)(shale_context *, void *), void *user)
{
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        MPI_Barrier(cx->network.comm);
        double seconds = -MPI_Wtime();
        work(cx, user);
        seconds += MPI_Wtime();
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, cx->network.comm);
        best = fmin(best, seconds);
    }
    return best;
}

static void copy_memory(shale_context *cx, void *buffer)
{
    (void)cx;
    memcpy(buffer, (char *)buffer + BUFFER / 2, BUFFER / 2);
}

typedef struct {
    char *buffer;
    int stride, span; /* ranks pass data `stride` on, round rings of `span` ranks */
    int64_t size, trips;
} Ring;

static void pass_round(shale_context *cx, void *user)
{
    const Ring *ring = user;
    Group all = network_group(&cx->network, mesh_all(&cx->mesh));
    int first = all.index / ring->span * ring->span, own = all.index - first;
    for (int64_t trip = 0; trip < ring->trips; trip++)
        group_send_receive(&all, ring->buffer, ring->size,
                           first + (own + ring->stride) % ring->span, ring->buffer + MESSAGE,
                           ring->size, first + (own - ring->stride + ring->span) % ring->span);
}

static void multiply(shale_context *cx, void *buffer)
{
    (void)cx;
    gemm_square(SIDE, buffer);
}

bool calibrate(shale_context *cx, Machine *machine)
{
    char *buffer = context_allocate(cx, BUFFER);
    if (!buffer)
        context_out_of_memory(cx);
    if (context_agree(cx, NULL) && buffer) {
        memset(buffer, 0, BUFFER);
        machine->memory_bandwidth = BUFFER / time_best(cx, copy_memory, buffer);
        const int spans[] = {1, machine->numa_ranks, machine->node_ranks, cx->size};
        for (int distance = 0; distance < DISTANCE_COUNT; distance++) {
            Ring ring = {buffer, spans[distance], spans[distance + 1], sizeof(double), SHORT_TRIPS};
            if (ring.stride == ring.span)
                continue;
            machine->latency[distance] = time_best(cx, pass_round, &ring) / SHORT_TRIPS;
            ring.size = MESSAGE;
            ring.trips = 1;
            machine->bandwidth[distance] = MESSAGE / time_best(cx, pass_round, &ring);
        }
        machine->flops = 2.0 * SIDE * SIDE * SIDE / time_best(cx, multiply, buffer);
    }
    context_free(cx, buffer);
    return shale_ok(cx);
}
