/* Runs a schedule's exchanges: halos, all-gathers, all-to-alls and resharding, as nonblocking
 * messages between the ranks that have something for each other. */
#ifndef COLLECTIVES_EXCHANGE_H
#define COLLECTIVES_EXCHANGE_H

#include "collectives/network.h"
#include "sharding/schedule/schedule.h"

typedef struct {
    MPI_Request *requests;
    int count;
} Flight;

/* The requests that an exchange needs. */
int64_t exchange_request_count(const Network *network, const Exchange *exchange);

void exchange_start(Network *network, const Exchange *exchange, char *const *slots, Flight *flight);
void exchange_poll(Flight *flight);
void exchange_wait(Flight *flight);

#endif
