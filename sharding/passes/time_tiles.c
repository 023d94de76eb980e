/* Waves: tiling through time. Consecutive steps that read only nearby rows sweep down the block
 * together, each a few rows behind the one before, so a row is in cache for all of them. The sweep
 * covers the trapezoid that needs no halo; the rows beside it follow, step by step, with their
 * exchanges. No value is computed twice, the messages are those of the plain order, and so each
 * rank may decide for itself. Threads sweep a strip of the rows each, as ranks would.
 *
 * Where a row is too large for the cache, as a plane of a cube may be, the sweep is made for one
 * block of columns after another. Each step keeps as many columns behind as it does rows. */
#include "sharding/schedule/binder.h"
#include "sharding/passes/passes.h"

enum { WIDEST_REACH = 8, LONGEST_WAVE = 128, LOOSE = -1 };
enum { ROWS, COLUMNS };
enum { CACHED_ROWS = 16 }; /* of a block of columns: enough for a wave that pays */

/* What the wave so far has done with a value. */
enum { READ_LOOSELY = 1, WRITTEN = 2, WRITTEN_LOOSELY = 4 };

/* How far along `dim` an access is from the element that its point writes, or LOOSE. */
static int64_t reach_along(const Plan *plan, const Step *step, int access, int dim)
{
    const Map *map = stage_access_map(&step->stage, access), *frame = &step->to_frame;
    int value = stage_access_value(&step->stage, access);
    if (map->ndim <= dim || frame->ndim <= dim ||
        (access < step->stage.reads.count && step->stage.reads.at[access].is_table) ||
        !layout_same_factors(plan_layout(plan, value), dim, step->layout, dim))
        return LOOSE;
    int t = map_sole_term(map, dim), u = map_sole_term(frame, dim);
    bool moves_alike = u < 0 ? map_main_term(map, dim, &step->stage.domain) < 0
                             : t >= 0 && map->from[t] == frame->from[u] && map->step[t] == 1 &&
                                   frame->step[u] == 1;
    int64_t distance = abs64(map->offset[dim] - frame->offset[dim]);
    return moves_alike && distance <= WIDEST_REACH ? distance : LOOSE;
}

static int64_t reach(const Plan *plan, const Step *step, int access)
{
    return reach_along(plan, step, access, ROWS);
}

void progress_narrow(const Progress *progress, Box *box, int64_t low, int64_t high)
{
    box->start[ROWS] = max64(box->start[ROWS], low);
    box->stop[ROWS] = min64(box->stop[ROWS], high);
    if (progress->in_block) {
        box->start[COLUMNS] = max64(box->start[COLUMNS], progress->left);
        box->stop[COLUMNS] = min64(box->stop[COLUMNS], progress->right);
    }
}

Box progress_rows(const Step *step, const Progress *progress, int64_t low, int64_t high)
{
    Box rows = box_whole(&step->frame);
    progress_narrow(progress, &rows, low, high);
    return map_preimage(&step->to_frame, &progress->box, &rows);
}

typedef struct {
    int64_t low, high, reach, row_bytes;
} Fit;

static bool has_rows(const Step *step)
{
    int u = step->frame.ndim ? map_sole_term(&step->to_frame, 0) : NONE;
    return step->kind == STEP_LOOPS && step->band_length == 1 && !step->is_product &&
           step->rounds == 1 && !step->in_one_piece && step->frame.ndim > 0 &&
           step->frame.extent[0] > 1 && (u < 0 || step->to_frame.step[u] == 1);
}

/* Narrows the wave's rows to those that a row-wise access holds, and counts its bytes. */
static void fit_value(const Binder *binder, int value, bool counts, Fit *fit)
{
    Box held = plan_held(binder->plan, value, binder->rank);
    fit->low = max64(fit->low, held.start[0]);
    fit->high = min64(fit->high, held.stop[0]);
    held.stop[0] = held.start[0] + 1;
    fit->row_bytes +=
        counts ? box_count(&held) * type_size(plan_value(binder->plan, value)->type) : 0;
}

static bool fit_step(const Binder *binder, const Step *step, const uint8_t *done, Fit *fit)
{
    const Plan *plan = binder->plan;
    const Stage *stage = &step->stage;
    Box frame = layout_box(step->layout, plan->settings->mesh, &step->frame, binder->rank);
    Box points = step_box(step, plan->settings->mesh, binder->rank);
    if (stage->reduced && box_is_empty(&points)) /* no row would write its identities */
        return false;
    *fit = (Fit){max64(fit->low, frame.start[0]), min64(fit->high, frame.stop[0]), 0, 0};
    for (int a = 0; a < stage_access_count(stage); a++) {
        int value = stage_access_value(stage, a), first = 0;
        if (value == NONE)
            continue;
        int64_t distance = reach(plan, step, a);
        DimSet remote = a < stage->reads.count ? step_remote_dims(plan, step, a) : 0;
        if (done[value] & WRITTEN_LOOSELY || remote > (distance != LOOSE) ||
            (distance == LOOSE && done[value] & WRITTEN))
            return false;
        while (stage_access_value(stage, first) != value)
            first++;
        int old = a < stage->reads.count ? NONE : plan->holdings.at[value].overwrites;
        if (distance != LOOSE)
            fit_value(binder, value, first == a && old == NONE, fit);
        fit->reach = max64(fit->reach, distance);
        int base = a < stage->reads.count ? NONE : stage->writes.at[a - stage->reads.count].base;
        if ((old != NONE && (distance == LOOSE || done[old] & READ_LOOSELY)) ||
            (base != NONE && (distance != 0 || done[base] & WRITTEN_LOOSELY)))
            return false;
    }
    /* A row that it reads in place must not be one that it writes elsewhere in the sweep. */
    for (int r = 0; r < stage->reads.count; r++)
        for (int w = 0; w < stage->writes.count; w++)
            if (stage->reads.at[r].value != NONE && reach(plan, step, r) == LOOSE &&
                plan->holdings.at[stage->writes.at[w].value].overwrites == stage->reads.at[r].value)
                return false;
    return true;
}

/* Whether the step can go a block of columns at a time. That may widen its reach. */
static bool fit_columns(const Plan *plan, const Step *step, Fit *fit)
{
    const Stage *stage = &step->stage;
    for (int a = 0; a < stage_access_count(stage); a++) {
        const Write *write =
            a < stage->reads.count ? NULL : &stage->writes.at[a - stage->reads.count];
        if (stage_access_value(stage, a) == NONE || (!write && reach(plan, step, a) == LOOSE))
            continue;
        int64_t distance = reach_along(plan, step, a, COLUMNS);
        if (distance == LOOSE || reach(plan, step, a) == LOOSE ||
            (write && (write->reducer || (write->base != NONE && distance != 0))))
            return false;
        fit->reach = max64(fit->reach, distance);
    }
    return true;
}

static void note_step(Binder *binder, const Step *step, uint8_t *done)
{
    for (int a = 0; a < stage_access_count(&step->stage); a++) {
        int value = stage_access_value(&step->stage, a);
        if (value == NONE)
            continue;
        bool loose = reach(binder->plan, step, a) == LOOSE;
        if (a >= step->stage.reads.count)
            done[value] |= loose ? WRITTEN_LOOSELY : WRITTEN;
        else if (loose)
            done[value] |= READ_LOOSELY;
        if (loose)
            binder->loose_in[value] = binder->runs.count + 1;
    }
}

/* The longest wave from step `first` on. With `in_blocks`, rows are cut to fit the cache. */
static Run longest_wave(Binder *binder, int first, bool in_blocks)
{
    const Plan *plan = binder->plan;
    const Settings *settings = plan->settings;
    const Step *steps = plan->steps.at + first;
    Run run = {.first = first, .is_wave = true, .strips = settings->threads, .blocks = 1};
    Fit fit = {0, INT64_MAX, 0, 0}, kept = fit;
    int64_t lags[LONGEST_WAVE], row_bytes = 1;
    uint8_t *done = ARENA_NEW(plan->scratch, uint8_t, plan->program.values.count);
    for (int i = 0; i < LONGEST_WAVE && first + i < plan->steps.count; run.length = ++i) {
        if (!has_rows(&steps[i]) || !fit_step(binder, &steps[i], done, &fit) ||
            (in_blocks && !fit_columns(plan, &steps[i], &fit)))
            break;
        /* Behind the rows that it reads, and behind the last reader of those that it overwrites. */
        lags[i] = i ? lags[i - 1] + max64(fit.reach, kept.reach) : fit.reach;
        int64_t bytes = max64(row_bytes, fit.row_bytes),
                rows = (fit.high - fit.low) / settings->threads;
        int64_t blocks = in_blocks
                             ? clamp64(ceil_div(bytes, ceil_div(settings->wave_bytes, CACHED_ROWS)),
                                       1, steps->frame.extent[COLUMNS])
                             : 1;
        if (4 * lags[i] >= rows || rows <= 4 * settings->tile_bytes / bytes ||
            (lags[i] + 2) * (bytes / blocks) > settings->wave_bytes)
            break;
        note_step(binder, &steps[i], done);
        row_bytes = bytes;
        run.blocks = blocks;
        kept = fit;
    }
    run.tile[0] = max64(1, settings->tile_bytes / ceil_div(row_bytes, run.blocks));
    run.low = kept.low;
    run.high = kept.high;
    run.lags = arena_copy(plan->scratch, lags, (size_t)run.length * sizeof *lags);
    return run;
}

void binder_find_wave(Binder *binder, Run *run)
{
    const Step *step = &binder->plan->steps.at[run->first];
    if (!has_rows(step) || run->first + 1 == binder->plan->steps.count)
        return;
    Run wave = longest_wave(binder, run->first, false);
    if (wave.length < CACHED_ROWS / 2 && step->frame.ndim > COLUMNS) {
        Run blocked = longest_wave(binder, run->first, true);
        wave = blocked.length > wave.length ? blocked : wave;
    }
    if (wave.length > 1)
        *run = wave;
}
