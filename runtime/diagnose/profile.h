/* Where the time goes, by source line; the timeline; and the plans of a planning context. */
#ifndef RUNTIME_DIAGNOSE_PROFILE_H
#define RUNTIME_DIAGNOSE_PROFILE_H

#include "runtime/evaluate/plan_cache.h"

typedef enum {
    PHASE_COMPUTE,
    PHASE_COMMUNICATION,
    PHASE_WAITING,
    PHASE_COMPILING,
    PHASE_IO,
    PHASE_COUNT
} Phase;

typedef struct {
    Location location;
    double seconds[PHASE_COUNT];
    double flops, bytes; /* of all ranks: in products, and read or written elsewhere */
} LineTotals;

typedef struct {
    double start, seconds;
    int line, phase;
} Event;

typedef struct {
    bool is_on;
    LineTotals *lines; /* in the same order on every rank */
    int *step_lines;   /* of the plan being run */
    Event *events;
    int line_count, event_count, capacities[5];
    double origin;
    char *plans[2]; /* as text and as JSON */
    int plan_lengths[2];
} Profile;

/* These do nothing unless the profile is on. */
double profile_now(const shale_context *cx);
bool profile_begin_plan(shale_context *cx, const Prepared *prepared);
void profile_add(shale_context *cx, int step, Phase phase, double began);

/* Charges the time since `began` to the line that is being recorded, which writes `bytes`. */
void profile_add_output(shale_context *cx, double began, double bytes);

void profile_keep_plan(shale_context *cx, const char *text, const char *json);

/* Both are collective. */
const char *profile_report(shale_context *cx);
void profile_write_trace(shale_context *cx);

void profile_free(Profile *profile);

#endif
