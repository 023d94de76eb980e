/* Waves: tiling through time. Consecutive steps that read only nearby rows sweep down the block
 * together, each a few rows behind the one before, so a row is in cache for all of them. The sweep
 * covers the trapezoid that needs no halo; the rows beside it follow, step by step, with their
 * exchanges. No value is computed twice, the messages are those of the plain order, and so each
 * rank may decide for itself. Threads sweep a strip of the rows each, as ranks would. */
#include "sharding/binder.h"
#include "sharding/passes.h"

enum { WIDEST_REACH = 8, LONGEST_WAVE = 128, LOOSE = -1 };

/* What the wave so far has done with a value. */
enum { READ_LOOSELY = 1, WRITTEN = 2, WRITTEN_LOOSELY = 4 };

/* How many rows an access is from the row that its point writes, or LOOSE. */
static int64_t reach(const Plan *plan, const Step *step, int access)
{
    const Map *map = stage_access_map(&step->stage, access), *frame = &step->to_frame;
    int value = stage_access_value(&step->stage, access);
    if (map->ndim == 0 ||
        (access < step->stage.reads.count && step->stage.reads.at[access].is_table) ||
        !layout_same_factors(plan_layout(plan, value), 0, step->layout, 0))
        return LOOSE;
    int t = map_sole_term(map, 0), u = map_sole_term(frame, 0);
    bool moves_alike = u < 0 ? map_main_term(map, 0, &step->stage.domain) < 0
                             : t >= 0 && map->from[t] == frame->from[u] && map->step[t] == 1;
    int64_t distance = abs64(map->offset[0] - frame->offset[0]);
    return moves_alike && distance <= WIDEST_REACH ? distance : LOOSE;
}

Box step_rows(const Step *step, const Box *box, int64_t low, int64_t high)
{
    Box rows = box_whole(&step->frame);
    rows.start[0] = low;
    rows.stop[0] = high;
    return map_preimage(&step->to_frame, box, &rows);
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

void binder_find_wave(Binder *binder, Run *run)
{
    const Plan *plan = binder->plan;
    const Settings *settings = plan->settings;
    int64_t tile_bytes = settings->tile_bytes;
    const Step *steps = plan->steps.at + run->first;
    if (!has_rows(steps) || run->first + 1 == plan->steps.count)
        return;
    Fit fit = {0, INT64_MAX, 0, 0}, kept = fit;
    int64_t lags[LONGEST_WAVE], row_bytes = 1;
    uint8_t *done = ARENA_NEW(plan->scratch, uint8_t, plan->program.values.count);
    int length = 0;
    for (; length < LONGEST_WAVE && run->first + length < plan->steps.count; length++) {
        if (!has_rows(&steps[length]) || !fit_step(binder, &steps[length], done, &fit))
            break;
        /* Behind the rows that it reads, and behind the last reader of those that it overwrites. */
        lags[length] = length ? lags[length - 1] + max64(fit.reach, kept.reach) : fit.reach;
        int64_t bytes = max64(row_bytes, fit.row_bytes),
                rows = (fit.high - fit.low) / settings->threads;
        if (4 * lags[length] >= rows || rows <= 4 * tile_bytes / bytes ||
            (lags[length] + 2) * bytes > settings->wave_bytes)
            break;
        note_step(binder, &steps[length], done);
        row_bytes = bytes;
        kept = fit;
    }
    if (length < 2)
        return;
    *run = (Run){.first = run->first,
                 .length = length,
                 .is_wave = true,
                 .tile = {max64(1, tile_bytes / row_bytes)},
                 .strips = settings->threads,
                 .low = kept.low,
                 .high = kept.high,
                 .lags = arena_copy(plan->scratch, lags, (size_t)length * sizeof *lags)};
}
