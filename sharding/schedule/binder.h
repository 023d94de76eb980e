/* What the parts of schedule_bind share. */
#ifndef SHARDING_SCHEDULE_BINDER_H
#define SHARDING_SCHEDULE_BINDER_H

#include "sharding/plan/needs.h"
#include "sharding/schedule/schedule.h"

/* Consecutive steps that are run interleaved. */
typedef struct {
    int first, length;
    bool is_wave;
    int64_t tile[MAX_DIMS];   /* a band's tile along each axis; a wave's rows at a time */
    int64_t low, high, *lags; /* a wave's rows, and how far each step keeps behind the first */
    int strips;               /* equal runs of those rows, each swept by a thread of its own */
    int64_t blocks;           /* of columns, swept one after another */
} Run;

/* One round of a step's fetching. */
typedef struct {
    Needs needs;
    Place *places; /* of the regions */
    Exchange *exchange;
    LIST(Copy) unpacking;
} Fetch;

typedef struct {
    Schedule *schedule;
    const Plan *plan;
    int rank;
    Error *error;
    LIST(Run) runs;
    int *loose_in; /* for each value: the last wave, plus one, that does not take it row by row */
    int64_t staged[STAGING_SLOTS];
    bool is_flying; /* an exchange has started, and has not been waited for */
    Interval *ranges;
    Needs peer_needs;
} Binder;

/* What a step has done so far. */
typedef struct {
    int number;
    Box box;
    const Fetch *fetch; /* or NULL before it has started */
    bool is_divided;    /* several launches reduce into the same elements */
    Repeat repeat;      /* of its launches */
    bool has_begun;     /* the reductions' elements hold partial results */
    bool in_block;      /* a wave is at work on columns `left` to `right` of the frame */
    int64_t left, right;
} Progress;

static inline void binder_add(Binder *binder, Action action)
{
    *LIST_PUSH(binder->plan->arena, binder->schedule->actions) = action;
}

/* ---- slots.c ---- */

void binder_assign_slots(Binder *binder);

/* ---- waves.c ---- */

/* Makes `run` a wave if steps from its first on are worth one. */
void binder_find_wave(Binder *binder, Run *run);

/* Cuts a box of the step's frame to rows `low` to `high`, and to the block of columns at work. */
void progress_narrow(const Progress *progress, Box *box, int64_t low, int64_t high);

/* The step's points that write that part of the frame. */
Box progress_rows(const Step *step, const Progress *progress, int64_t low, int64_t high);

/* ---- fetch.c ---- */

/* Adds the actions that start a round's fetching into staging slot `turn`, and that finish it. */
void fetch_start(Binder *binder, int step, int round, int turn, Fetch *fetch);
void fetch_finish(Binder *binder, int step, const Fetch *fetch);

/* Takes bytes of a staging slot, until binder->staged is reset. */
Place binder_stage(Binder *binder, int turn, int64_t size);

/* The place of the element at `index` of a value's local block. */
Place binder_place(const Binder *binder, int value, const int64_t *index);
void binder_add_copy(Binder *binder, int step, const Copy *copy);

/* ---- launches.c ---- */

/* Whether a piece needs nothing that is fetched. */
bool piece_is_local(const Binder *binder, const Step *step, const Box *piece);

/* Adds a launch on points that lie in one piece. */
bool launch_add(Binder *binder, Progress *progress, const Box *points);

/* Copies what the step's updates keep of their bases, in rows `low` to `high`. */
void launch_add_borders(Binder *binder, const Progress *progress, int64_t low, int64_t high);

/* Sets the step's reductions to their identities. */
void launch_add_identities(Binder *binder, Progress *progress);

#endif
