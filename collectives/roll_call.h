/* An all-reduce that finds out who is late. Ranks that have waited too long tell each other, and
 * the lowest of them reports those that it has not heard from. */
#ifndef COLLECTIVES_ROLL_CALL_H
#define COLLECTIVES_ROLL_CALL_H

#include "collectives/network.h"

/* `heard` has an entry for each rank. */
typedef void LateReport(const bool *heard, void *user);

/* As control_reduce by MAX_OF_INT64. */
void roll_call_max(Network *network, int64_t *words, int count, double seconds, LateReport *report,
                   void *user);

#endif
