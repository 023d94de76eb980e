/* Binds a time tile. Threads sweep a strip of the rows each, as ranks would. */
#include "sharding/schedule/binder.h"

static int64_t strip_rows(const Binder *binder, RowRange rows)
{
    return (rows.stop - rows.start) / binder->plan->settings->threads;
}

Run run_of_time_tile(const Binder *binder, const TimeTile *tile)
{
    Run run = {.first = tile->first, .time_tile = tile, .rows = {0, INT64_MAX}};
    for (RowRange rows = run.rows; run.length < tile->length; run.length++) {
        const Step *step = &binder->plan->steps.at[tile->first + run.length];
        /* The boundaries on a strip's two sides must not meet. */
        if (!step_narrow_rows(binder->plan, step, binder->rank, &rows) ||
            strip_rows(binder, rows) <= 2 * tile->skews[run.length])
            break;
        run.rows = rows;
    }
    return run.length > 1 ? run : (Run){.first = tile->first, .length = 1};
}

/* The step's points that write those rows of the frame. */
static Box cursor_rows(const Step *step, const StepCursor *cursor, int64_t low, int64_t high)
{
    Box rows = box_whole(&step->frame);
    cursor_narrow(cursor, &rows, low, high);
    return map_preimage(&step->to_frame, &cursor->box, &rows);
}

/* The dimension of the domain that moves through the frame's rows, if any. */
static DimSet row_dims(const Step *step)
{
    int u = map_sole_term(&step->to_frame, ROWS);
    return u < 0 ? 0 : 1U << step->to_frame.from[u];
}

static bool rows_cut_reduction(const Step *step)
{
    return step->stage.reduced & row_dims(step);
}

/* Rows begin their own elements of a reduction: the others may still hold an earlier value. */
static bool bind_rows(Binder *binder, StepCursor *cursor, int64_t low, int64_t high)
{
    const Step *step = &binder->plan->steps.at[cursor->number];
    StepCursor own = *cursor;
    own.box = cursor_rows(step, cursor, low, high);
    launch_add_borders(binder, cursor, low, high);
    cursor = rows_cut_reduction(step) ? cursor : &own;
    return cursor->fetch ? cursor_launch_within(binder, cursor, &own.box)
                         : launch_add(binder, cursor, &own.box);
}

/* Binds the same rows of each strip: as one launch if they are alike, so that each thread keeps to
 * its own strip's data. Elements of a reduction that must be begun apart make them unlike. */
static bool bind_strips(Binder *binder, const Run *run, StepCursor *cursor, int64_t low,
                        int64_t high)
{
    const Step *step = &binder->plan->steps.at[cursor->number];
    int strips = binder->plan->settings->threads;
    int64_t spacing = strip_rows(binder, run->rows), last = (strips - 1) * spacing;
    Box first_rows = cursor_rows(step, cursor, low, high),
        last_rows = cursor_rows(step, cursor, low + last, high + last);
    int dim = row_dims(step) ? __builtin_ctz(row_dims(step)) : NONE;
    bool are_alike =
        strips > 1 && dim != NONE && !box_is_empty(&first_rows) &&
        box_extent(&first_rows, dim) == high - low && box_extent(&last_rows, dim) == high - low &&
        (rows_cut_reduction(step) || !binder->plan->kernels.at[step->kernel].always_accumulates);
    for (int64_t shift = spacing; shift <= last; shift += spacing)
        if (are_alike)
            launch_add_borders(binder, cursor, low + shift, high + shift);
        else if (!bind_rows(binder, cursor, low + shift, high + shift))
            return false;
    cursor->repeat = are_alike ? (Repeat){strips, dim, spacing} : (Repeat){0};
    bool is_bound = bind_rows(binder, cursor, low, high);
    cursor->repeat = (Repeat){0};
    return is_bound;
}

/* What the sweep left of a step: the rows beside the halos, and those where strips meet. */
static bool bind_boundaries(Binder *binder, const Run *run, StepCursor *cursor, int64_t skew)
{
    Fetch fetch;
    binder->staged[0] = 0;
    fetch_start(binder, cursor->number, 0, 0, &fetch);
    fetch_finish(binder, cursor->number, &fetch);
    cursor_use_fetch(binder, cursor, &fetch);
    int strips = binder->plan->settings->threads;
    int64_t spacing = strip_rows(binder, run->rows);
    int64_t rows = binder->plan->steps.at[cursor->number].frame.extent[ROWS];
    for (int strip = 0; strip <= strips; strip++) {
        int64_t boundary = run->rows.start + strip * spacing;
        if (!bind_rows(binder, cursor, strip == 0 ? 0 : boundary - skew,
                       strip == strips ? rows : boundary + skew))
            return false;
    }
    return true;
}

static bool bind_sweep(Binder *binder, const Run *run, StepCursor *cursor)
{
    const TimeTile *tile = run->time_tile;
    int64_t end = run->rows.start + strip_rows(binder, run->rows);
    for (int64_t front = run->rows.start; front < end; front += tile->rows)
        for (int i = 0; i < run->length; i++) {
            int64_t low = max64(run->rows.start + tile->skews[i], front - tile->skews[i]);
            int64_t high = min64(end, front + tile->rows) - tile->skews[i];
            if (low < high && !bind_strips(binder, run, &cursor[i], low, high))
                return false;
        }
    return true;
}

bool bind_time_tile(Binder *binder, const Run *run)
{
    const TimeTile *tile = run->time_tile;
    binder->schedule->time_tiles++;
    const Step *steps = binder->plan->steps.at + run->first;
    StepCursor *cursor = ARENA_NEW(binder->plan->scratch, StepCursor, run->length);
    for (int i = 0; i < run->length; i++)
        cursor[i] = cursor_begin(binder, run->first + i, rows_cut_reduction(&steps[i]));
    for (int64_t block = 1; block <= tile->column_blocks; block++) {
        for (int i = 0; i < run->length && tile->column_blocks > 1; i++) {
            cursor[i].in_block = true;
            cursor[i].left = cursor[i].right;
            cursor[i].right =
                block == tile->column_blocks
                    ? INT64_MAX
                    : max64(0, even_cut(steps->frame.extent[COLUMNS], tile->column_blocks, block) -
                                   tile->skews[i]);
        }
        if (!bind_sweep(binder, run, cursor))
            return false;
    }
    for (int i = 0; i < run->length; i++) {
        cursor[i].in_block = false;
        if (!bind_boundaries(binder, run, &cursor[i], tile->skews[i]))
            return false;
    }
    return true;
}
