/* The small messages that keep all ranks in step. They are collective, are counted apart from the
 * arrays' data, and do nothing in a job of one rank or one that is only planned. */
#ifndef COLLECTIVES_CONTROL_H
#define COLLECTIVES_CONTROL_H

#include "collectives/network.h"

/* Only what every MPI gets right: see collectives/reduce.h. */
typedef enum {
    MAX_OF_INT64,
    MIN_OF_INT64,
    OR_OF_BYTES,
    AND_OF_BYTES,
    SUM_OF_DOUBLES,
    MAX_OF_DOUBLES
} ControlReduction;

/* In place. */
void control_reduce(Network *network, ControlReduction reduction, void *data, int count);
bool control_any(Network *network, bool condition);
void control_barrier(Network *network);

/* Gives all ranks the error of the lowest rank that has one. True if none has. */
bool control_agree(Network *network, Error *error);

void control_broadcast(Network *network, void *data, int size, int root);

/* For a root that is busy for long: ranks that spun while they waited would take its cores. */
void control_broadcast_sleeping(Network *network, void *data, int size, int root);

/* `all` gets each rank's `size` bytes, in order. */
void control_all_gather(Network *network, const void *own, int size, void *all);

/* How long a waiting rank sleeps: longer takes less from others, and wakes later. */
enum { NAP_MICROSECONDS = 1000 };

#endif
