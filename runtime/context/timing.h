/* Where the time goes, by source line and as a timeline. runtime/diagnose reports it. */
#ifndef RUNTIME_CONTEXT_TIMING_H
#define RUNTIME_CONTEXT_TIMING_H

#include "sharding/plan/plan.h"

#include <shale.h>

typedef enum {
    PHASE_COMPUTE,
    PHASE_COMMUNICATION,
    PHASE_WAITING,
    PHASE_COMPILING,
    PHASE_IO,
    PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

typedef struct {
    Location location;
    double seconds[PHASE_COUNT];
    double flops; /* of all ranks, in products */
    double bytes; /* that all ranks read or wrote elsewhere */
} LineTotals;

typedef struct {
    double start, seconds;
    int line; /* in Timings.lines */
    Phase phase;
} Event;

typedef struct Timings {
    bool is_on;
    double origin;     /* the time of the first evaluation */
    LineTotals *lines; /* in the same order on every rank */
    int line_count, line_capacity;
    int *step_lines; /* for each step of the plan being run */
    int step_capacity;
    Event *events;
    int event_count, event_capacity;
} Timings;

Timings *context_timings(const shale_context *cx);
void timings_free(Timings *timings);

/* These do nothing unless timing is on. */
double timing_now(const shale_context *cx);
bool timing_begin_plan(shale_context *cx, const Plan *plan, const Graph *graph, int action_count);

/* Likewise for work that is no plan: its one step is the line that is being recorded. */
void timing_begin_line(shale_context *cx);

/* Charges the time since `began` to a step of that plan. */
void timing_add(shale_context *cx, int step, Phase phase, double began);

/* Likewise to the line that is being recorded, which writes `bytes`. */
void timing_add_output(shale_context *cx, double began, double bytes);

#endif
