/* Runs a loop's trips, in rounds. Every rank runs a round of dependent trips, on its own copies of
 * the arrays, so all get the same results and the same failures with no message. A round of
 * independent trips is shared among ranks and threads, and the slabs that they wrote are then
 * all-gathered. */
#ifndef RUNTIME_LOOP_TRIPS_H
#define RUNTIME_LOOP_TRIPS_H

#include "runtime/loop/memory.h"

/* Collective. False if sharing lost the last value of a variable: the loop must be run afresh, and
 * not shared. */
bool loop_run_trips(LoopMemory *memory);

#endif
