/* Chooses between two speeds. Small work on values that every rank holds runs at once, with no
 * plan and no message; the rest is recorded. Three things move work between them:
 *
 *   - A long streak of repeated small work is recorded after all, so that it fuses.
 *   - Small work that has to be recorded, since an operand is pending or split, is a *miss*. Misses
 *     run up a debt on the operand. When the debt would have paid for it, as in ski rental, the
 *     operand is *settled*: stored, and replicated if it may be.
 *   - Repeated large work wipes a debt out, and the planner splits again what that work writes.
 *
 * All of this follows from the sequence of calls, so ranks choose alike. None of it may depend on
 * a count of references, which a garbage collector changes at different times on each. */
#ifndef RUNTIME_RECORD_PACE_H
#define RUNTIME_RECORD_PACE_H

#include "runtime/record/handle.h"

enum {
    /* The nodes that are remembered. A loop with more is not fused, and would take many plans. */
    RECENT_SETS = 64,
    RECENT_WAYS = 4,
    MAX_DEBTORS = 4 /* that one call settles; others wait for their next miss */
};

/* A cell that is to be settled, and what the miss read of it. */
typedef struct {
    Cell *cell;
    Box wanted;
} Debtor;

typedef struct Pace {
    int64_t limit; /* the points of small work; 0 if nothing runs at once */
    uint64_t recent[RECENT_SETS][RECENT_WAYS]; /* hashes of nodes, the newest first */

    int64_t streak; /* points of repeated small work, less what scalars have cost */
    int setbacks;   /* each doubles the streak that is needed */
    bool is_steady; /* repeated small work is being recorded */

    /* Since the last evaluation. */
    int64_t one_offs;    /* new small work that ran at once */
    int misses;          /* of new work, on small pending values; large work resets it too */
    bool has_large_work; /* which should not be cut short for a scalar */

    bool must_settle; /* at the end of the caller's call */
    bool is_settling; /* so the evaluation stores every small value that has a name */
    Debtor debtors[MAX_DEBTORS];
    int debtor_count;
} Pace;

typedef enum {
    PACE_AT_ONCE,
    PACE_RECORDED,
    /* Recorded, but the small parts that it reads of known values are copied out first. Then its
     * plan has no offset in it, and nothing keeps the whole from being written in place. */
    PACE_RECORDED_APART
} PaceChoice;

Pace *context_pace(const shale_context *cx);

/* Forgets all history, for when the options or the mesh change, or the ranks have differed. */
void pace_reset(shale_context *cx);

/* Between these everything is recorded, and leaves no history. Give the second what the first
 * returned. */
int64_t pace_suspend(shale_context *cx);
void pace_resume(shale_context *cx, int64_t limit);

/* Whether anything may run at once now. */
bool pace_is_on(const shale_context *cx);

/* For a node that has its hash, and is about to be made. It may give the node a placement. */
PaceChoice pace_choose(shale_context *cx, Node *node);

/* Whether a value may be written at once. */
bool pace_can_write(const shale_context *cx, const Vertex *base);

/* Gives a recorded update what is known of the use of the value that it replaces. */
void pace_inherit(const shale_context *cx, Vertex *update);

/* Whether operand `i` is one that PACE_RECORDED_APART copies out. */
bool pace_copies_out(const shale_context *cx, const Node *node, int i);

/* Counts a miss for work of `points` points that reads anywhere in `table`, if that is small. */
void pace_note_lookup(shale_context *cx, Vertex *table, int64_t points);

void pace_note_evaluation(shale_context *cx);

/* Whether an evaluation must store this named value. A source is not run just for being small. */
bool pace_wants_stored(const shale_context *cx, const Vertex *vertex, bool is_source);

/* Whether a value may go whole to every rank, though nobody asked. */
bool pace_may_replicate(const shale_context *cx, const Cell *cell);

/* Whether the rank that has the least room has enough for `bytes` more, with some to spare. */
bool pace_has_room(const shale_context *cx, int64_t bytes);

/* ---- settle.c ---- */

/* Settles the debtors, and evaluates. For when `must_settle` is set. */
void pace_settle(shale_context *cx);
void pace_release_debtors(shale_context *cx);

#endif
