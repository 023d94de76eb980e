/* Runs a plan's routines, and bounds the memory that they work in. */
#ifndef RUNTIME_EVALUATE_RUN_ROUTINE_H
#define RUNTIME_EVALUATE_RUN_ROUTINE_H

#include "runtime/evaluate/prepared.h"

/* The most that any of the plan's routines takes from the pool, on any rank. */
int64_t routines_workspace(shale_context *cx, const Plan *plan, const Graph *graph);

void routine_run(shale_context *cx, const PreparedPlan *prepared, int number);

#endif
