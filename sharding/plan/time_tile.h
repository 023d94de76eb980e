/* Time tiling, or time skewing. Consecutive steps that read only nearby rows sweep down a rank's
 * block together, each a few rows behind the one before, so a row is in cache for all of them. The
 * sweep covers the trapezoid that needs no halo; the rows beside it follow, step by step, with
 * their exchanges. No value is computed twice, and the messages are those of the plain order.
 *
 * Where a row is too large for the cache, as a plane of a cube may be, the sweep is made for one
 * block of columns after another. Each step keeps as many columns behind as it does rows.
 *
 * This file says when that is legal; sharding/passes/find_time_tiles.c says when it pays. */
#ifndef SHARDING_PLAN_TIME_TILE_H
#define SHARDING_PLAN_TIME_TILE_H

#include "sharding/plan/plan.h"

enum { ROWS, COLUMNS };

/* The distance of an access that does not move with its point, or is too far from it. */
enum { NOT_UNIFORM = -1 };

/* How far along `dim` an access is from the element that its point writes, or NOT_UNIFORM. */
int64_t access_distance(const Plan *plan, const Step *step, int access, int dim);

/* The steps of a time tile so far. Start it with dependences_start. */
typedef struct {
    const Plan *plan;
    bool in_column_blocks;
    uint8_t *history; /* by value: what those steps have done with it */
    int64_t distance; /* the greatest of the last step's accesses */
    int64_t gap;      /* the least by which the last step must trail the one before, or the front */
} Dependences;

Dependences dependences_start(const Plan *plan, bool in_column_blocks);

/* Takes in the next step, or returns why it cannot be part of the tile. */
const char *dependences_add(Dependences *dependences, int step);

/* From `start` up to `stop`. */
typedef struct {
    int64_t start, stop;
} RowRange;

/* Narrows `rows` to those that `rank` holds of all that the step sweeps. False if the rank has no
 * point of a reduction, since then no row would write its identities. */
bool step_narrow_rows(const Plan *plan, const Step *step, int rank, RowRange *rows);

#endif
