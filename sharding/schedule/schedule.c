/* Orders one rank's work: single steps, bands tile by tile, and waves row by row. */
#include "sharding/schedule/binder.h"
#include "sharding/passes/passes.h"

#include <math.h>

enum { PRODUCT_TILE = 256 }; /* rows that pay for BLIS repacking the other operand */

/* MPI moves data over a network only while it is called, so work beside it stops this often. */
static const double POLL_SECONDS = 4e-3;

static Progress begin_step(const Binder *binder, int number, bool is_divided)
{
    const Step *step = &binder->plan->steps.at[number];
    return (Progress){.number = number,
                      .box = step_box(step, binder->plan->settings->mesh, binder->rank),
                      .is_divided = is_divided && step->stage.reduced};
}

static void use_fetch(const Binder *binder, Progress *progress, const Fetch *fetch)
{
    progress->fetch = fetch;
    DimSet reduced = binder->plan->steps.at[progress->number].stage.reduced;
    for (int p = 0; p < fetch->needs.pieces.count; p++)
        for (int d = 0; d < progress->box.ndim; d++)
            progress->is_divided |= reduced >> d & 1 && box_extent(&fetch->needs.pieces.at[p], d) !=
                                                            box_extent(&progress->box, d);
}

static bool launch_polling(Binder *binder, Progress *progress, const Box *points)
{
    const Settings *settings = binder->plan->settings;
    const Step *step = &binder->plan->steps.at[progress->number];
    double seconds = (double)box_count(points) *
                     (step->is_product ? 2 : 4 * stage_weight(&step->stage)) /
                     settings->machine.flops / settings->threads;
    if (!binder->is_flying || step->in_one_piece ||
        settings->machine.node_ranks == settings->mesh->size)
        return launch_add(binder, progress, points);
    int dim = NONE;
    for (int d = 0; d < points->ndim; d++)
        if (!(step->stage.reduced >> d & 1) && box_extent(points, d) > 1 &&
            (dim == NONE || (step->is_product && box_extent(points, d) > box_extent(points, dim))))
            dim = d;
    if (seconds <= POLL_SECONDS || dim == NONE) {
        binder_add(binder, (Action){.kind = ACTION_POLL, .step = progress->number});
        return launch_add(binder, progress, points);
    }
    Box first = *points, second = *points;
    first.stop[dim] = second.start[dim] = points->start[dim] + box_extent(points, dim) / 2;
    return launch_polling(binder, progress, &first) && launch_polling(binder, progress, &second);
}

static bool launch_pieces(Binder *binder, Progress *progress, bool local)
{
    const Needs *needs = &progress->fetch->needs;
    for (int p = 0; p < needs->pieces.count; p++)
        if (piece_is_local(binder, &binder->plan->steps.at[progress->number],
                           &needs->pieces.at[p]) == local &&
            !launch_polling(binder, progress, &needs->pieces.at[p]))
            return false;
    return true;
}

/* Starts rounds up to the next that has anything to fetch or send. Returns the one after it. */
static int start_rounds(Binder *binder, int number, int round, int turn, Fetch *fetches)
{
    for (bool is_idle = true; is_idle && round < binder->plan->steps.at[number].rounds; round++) {
        binder->staged[turn] = 0;
        fetch_start(binder, number, round, turn, &fetches[round]);
        is_idle = !fetches[round].exchange && fetches[round].needs.regions.count == 0;
    }
    return round;
}

/* A round's local pieces run while its data travels, and the others while the next data does. Only
 * one exchange is under way, since a second would share the link and delay the first. */
static bool bind_single(Binder *binder, int number)
{
    int rounds = binder->plan->steps.at[number].rounds, turn = 0;
    Progress progress = begin_step(binder, number, rounds > 1);
    Fetch *fetches = ARENA_NEW(binder->plan->scratch, Fetch, rounds);
    int started = start_rounds(binder, number, 0, turn, fetches);
    launch_add_borders(binder, &progress, 0, INT64_MAX);
    if (box_is_empty(&progress.box))
        launch_add_identities(binder, &progress);
    for (int round = 0; round < rounds; round++) {
        use_fetch(binder, &progress, &fetches[round]);
        if (!launch_pieces(binder, &progress, true))
            return false;
        fetch_finish(binder, number, &fetches[round]);
        if (round + 1 == started)
            started = start_rounds(binder, number, started, turn ^= 1, fetches);
        if (!launch_pieces(binder, &progress, false))
            return false;
    }
    return true;
}

static bool launch_within(Binder *binder, Progress *progress, const Box *window)
{
    const Needs *needs = &progress->fetch->needs;
    for (int p = 0; p < needs->pieces.count; p++) {
        Box points = box_intersect(&needs->pieces.at[p], window);
        if (!launch_add(binder, progress, &points))
            return false;
    }
    return true;
}

/* The rank's box along the band's tile axes. It is the same for all the band's steps, but for
 * those that have no points here. */
static Box band_box(const Binder *binder, const Run *run)
{
    const Step *head = &binder->plan->steps.at[run->first];
    Layout layout;
    step_domain_layout(head, &layout);
    Box points =
        layout_box(&layout, binder->plan->settings->mesh, &head->stage.domain, binder->rank);
    Box box = {.ndim = head->tile_axes};
    for (int j = 0; j < head->tile_axes; j++) {
        box.start[j] = points.start[head->tile_dims[j]];
        box.stop[j] = points.stop[head->tile_dims[j]];
    }
    return box;
}

static void choose_tile(const Binder *binder, Run *run)
{
    const Plan *plan = binder->plan;
    Box box = band_box(binder, run);
    double bytes = 0; /* for one point of the tile axes, in the hungriest step */
    int64_t fewest = 1;
    for (int s = run->first; s < run->first + run->length; s++) {
        const Step *step = &plan->steps.at[s];
        double own = 0;
        for (int a = 0; a < stage_access_count(&step->stage); a++) {
            int value = stage_access_value(&step->stage, a);
            if (value == NONE || !(map_dims_used(stage_access_map(&step->stage, a)) >>
                                       step->tile_dims[box.ndim - 1] &
                                   1))
                continue;
            Box held = plan_held(plan, value, binder->rank);
            own += (double)box_count(&held) * type_size(plan_value(plan, value)->type) /
                   fmax(1, (double)box_count(&box));
        }
        bytes = fmax(bytes, own);
        const Product *product = &step->product;
        if (step->is_product &&
            (product->rows | product->columns | product->inner) >> step->tile_dims[box.ndim - 1] &
                1)
            fewest = min64(PRODUCT_TILE, ceil_div(plan->settings->tile_bytes, 1024));
    }
    int64_t left = max64(fewest, (int64_t)((double)plan->settings->tile_bytes / fmax(1, bytes))) *
                   plan->settings->threads;
    for (int j = box.ndim; j--;) {
        int64_t extent = max64(1, box_extent(&box, j));
        run->tile[j] = ceil_div(extent, ceil_div(extent, left));
        left = max64(1, left / extent);
    }
}

static bool tiles_cut_reduction(const Step *step)
{
    for (int j = 0; j < step->tile_axes; j++)
        if (step->stage.reduced >> step->tile_dims[j] & 1)
            return true;
    return false;
}

static bool bind_tile(Binder *binder, const Run *run, Progress *progress, const Box *tile)
{
    for (int i = 0; i < run->length; i++) {
        const Step *step = &binder->plan->steps.at[run->first + i];
        Box window = box_whole(&step->stage.domain);
        for (int j = 0; j < tile->ndim; j++) {
            window.start[step->tile_dims[j]] = tile->start[j];
            window.stop[step->tile_dims[j]] = tile->stop[j];
        }
        for (int w = 0; w < step->stage.writes.count; w++) {
            const Holding *holding = &binder->plan->holdings.at[step->stage.writes.at[w].value];
            for (int j = 0; holding->is_tile && j < tile->ndim; j++)
                binder->schedule->stores[step->stage.writes.at[w].value]
                    .box.start[holding->tile_dims[j]] = tile->start[j];
        }
        /* Unless the tiles cut a reduction, each has elements of its own to begin. */
        Progress own = progress[i];
        own.box = box_intersect(&own.box, &window);
        if (!launch_within(binder, tiles_cut_reduction(step) ? &progress[i] : &own, &window))
            return false;
    }
    return true;
}

static bool bind_band(Binder *binder, const Run *run)
{
    const Plan *plan = binder->plan;
    Progress *progress = ARENA_NEW(plan->scratch, Progress, run->length);
    Fetch *fetches = ARENA_NEW(plan->scratch, Fetch, run->length);
    for (int i = 0; i < run->length; i++) {
        progress[i] = begin_step(binder, run->first + i,
                                 tiles_cut_reduction(&plan->steps.at[run->first + i]));
        fetch_start(binder, run->first + i, 0, 0, &fetches[i]);
        launch_add_borders(binder, &progress[i], 0, INT64_MAX);
        fetch_finish(binder, run->first + i, &fetches[i]);
        use_fetch(binder, &progress[i], &fetches[i]);
        if (box_is_empty(&progress[i].box))
            launch_add_identities(binder, &progress[i]);
    }
    Box box = band_box(binder, run), tile = box;
    for (int j = box_is_empty(&box) ? -1 : 0; j >= 0;) {
        for (int k = 0; k < box.ndim; k++)
            tile.stop[k] = min64(box.stop[k], tile.start[k] + run->tile[k]);
        if (!bind_tile(binder, run, progress, &tile))
            return false;
        for (j = box.ndim - 1; j >= 0 && (tile.start[j] = tile.stop[j]) == box.stop[j]; j--)
            tile.start[j] = box.start[j];
    }
    return true;
}

/* The dimension of the domain that moves through the frame's rows, if any. */
static DimSet row_dims(const Step *step)
{
    int u = map_sole_term(&step->to_frame, 0);
    return u < 0 ? 0 : 1U << step->to_frame.from[u];
}

static bool rows_cut_reduction(const Step *step)
{
    return step->stage.reduced & row_dims(step);
}

/* Rows begin their own elements of a reduction: the others may still hold an earlier value. */
static bool bind_rows(Binder *binder, Progress *progress, int64_t low, int64_t high)
{
    const Step *step = &binder->plan->steps.at[progress->number];
    Progress own = *progress;
    own.box = progress_rows(step, progress, low, high);
    launch_add_borders(binder, progress, low, high);
    progress = rows_cut_reduction(step) ? progress : &own;
    return progress->fetch ? launch_within(binder, progress, &own.box)
                           : launch_add(binder, progress, &own.box);
}

/* Binds the same rows of each strip: as one launch if they are alike, so that each thread keeps to
 * its own strip's data. Elements of a reduction that must be begun apart make them unlike. */
static bool bind_strips(Binder *binder, const Run *run, Progress *progress, int64_t low,
                        int64_t high)
{
    const Step *step = &binder->plan->steps.at[progress->number];
    int64_t spacing = (run->high - run->low) / run->strips, last = (run->strips - 1) * spacing;
    Box first_rows = progress_rows(step, progress, low, high),
        last_rows = progress_rows(step, progress, low + last, high + last);
    int dim = row_dims(step) ? __builtin_ctz(row_dims(step)) : NONE;
    bool are_alike =
        run->strips > 1 && dim != NONE && !box_is_empty(&first_rows) &&
        box_extent(&first_rows, dim) == high - low && box_extent(&last_rows, dim) == high - low &&
        (rows_cut_reduction(step) || !binder->plan->kernels.at[step->kernel].always_accumulates);
    for (int64_t shift = spacing; shift <= last; shift += spacing)
        if (are_alike)
            launch_add_borders(binder, progress, low + shift, high + shift);
        else if (!bind_rows(binder, progress, low + shift, high + shift))
            return false;
    progress->repeat = are_alike ? (Repeat){run->strips, dim, spacing} : (Repeat){0};
    bool is_bound = bind_rows(binder, progress, low, high);
    progress->repeat = (Repeat){0};
    return is_bound;
}

/* What the sweep left of a step: the rows beside the halos, and those where strips meet. */
static bool bind_seams(Binder *binder, const Run *run, Progress *progress, int64_t lag)
{
    Fetch fetch;
    binder->staged[0] = 0;
    fetch_start(binder, progress->number, 0, 0, &fetch);
    fetch_finish(binder, progress->number, &fetch);
    use_fetch(binder, progress, &fetch);
    int64_t spacing = (run->high - run->low) / run->strips;
    int64_t rows = binder->plan->steps.at[progress->number].frame.extent[0];
    for (int strip = 0; strip <= run->strips; strip++) {
        int64_t seam = run->low + strip * spacing;
        if (!bind_rows(binder, progress, strip == 0 ? 0 : seam - lag,
                       strip == run->strips ? rows : seam + lag))
            return false;
    }
    return true;
}

static bool bind_sweep(Binder *binder, const Run *run, Progress *progress)
{
    int64_t end = run->low + (run->high - run->low) / run->strips;
    for (int64_t front = run->low; front < end; front += run->tile[0])
        for (int i = 0; i < run->length; i++) {
            int64_t low = max64(run->low + run->lags[i], front - run->lags[i]);
            int64_t high = min64(end, front + run->tile[0]) - run->lags[i];
            if (low < high && !bind_strips(binder, run, &progress[i], low, high))
                return false;
        }
    return true;
}

static bool bind_wave(Binder *binder, const Run *run)
{
    const Step *steps = binder->plan->steps.at + run->first;
    Progress *progress = ARENA_NEW(binder->plan->scratch, Progress, run->length);
    for (int i = 0; i < run->length; i++)
        progress[i] = begin_step(binder, run->first + i, rows_cut_reduction(&steps[i]));
    for (int64_t block = 1; block <= run->blocks; block++) {
        for (int i = 0; i < run->length && run->blocks > 1; i++) {
            progress[i].in_block = true;
            progress[i].left = progress[i].right;
            progress[i].right =
                block == run->blocks
                    ? INT64_MAX
                    : max64(0, even_cut(steps->frame.extent[1], run->blocks, block) - run->lags[i]);
        }
        if (!bind_sweep(binder, run, progress))
            return false;
    }
    for (int i = 0; i < run->length; i++) {
        progress[i].in_block = false;
        if (!bind_seams(binder, run, &progress[i], run->lags[i]))
            return false;
    }
    return true;
}

/* The room that collectives/reduce.h asks for. */
static int64_t reduction_room(const Binder *binder, const Step *step)
{
    const Mesh *mesh = binder->plan->settings->mesh;
    int members = mesh_group_size(mesh, step->factors);
    int64_t room = 0;
    for (int w = 0; w < step->stage.writes.count; w++) {
        const Write *write = &step->stage.writes.at[w];
        int64_t count = write->base == NONE ? 0 : binder->schedule->stores[write->value].count;
        for (int m = 0; write->base == NONE && m < members; m++) {
            Box part = plan_held(binder->plan, write->value,
                                 mesh_group_member(mesh, step->factors, binder->rank, m));
            count = max64(count, box_count(&part));
        }
        int size = type_size(plan_value(binder->plan, write->value)->type);
        if (write->base != NONE && count * size > SMALL_ALL_REDUCE)
            count = ceil_div(count, members);
        room += 2 * (count * size + (int64_t)sizeof(Scalar));
    }
    return room;
}

static Binder binder_start(Schedule *schedule, const Plan *plan, int rank, Error *error)
{
    *schedule = (Schedule){.work = ARENA_NEW(plan->arena, double, plan->kernels.count)};
    Binder binder = {.schedule = schedule,
                     .plan = plan,
                     .rank = rank,
                     .error = error,
                     .loose_in = ARENA_NEW(plan->scratch, int, plan->program.values.count)};
    for (int first = 0; first < plan->steps.count;) {
        Run run = {.first = first, .length = plan->steps.at[first].band_length};
        if (run.length > 1)
            choose_tile(&binder, &run);
        else
            binder_find_wave(&binder, &run);
        *LIST_PUSH(plan->scratch, binder.runs) = run;
        first += run.length;
    }
    binder_assign_slots(&binder);
    return binder;
}

bool schedule_bind(Schedule *schedule, const Plan *plan, int rank, Error *error)
{
    Binder binder = binder_start(schedule, plan, rank, error);
    int longest = 0;
    for (int k = 0; k < plan->kernels.count; k++)
        longest = (int)max64(longest, plan->kernels.at[k].statements.count);
    binder.ranges = ARENA_NEW(plan->scratch, Interval, longest);

    for (int r = 0; r < binder.runs.count; r++) {
        const Run *run = &binder.runs.at[r];
        const Step *step = &plan->steps.at[run->first];
        binder.staged[0] = 0;
        if (step->kind == STEP_LOOPS) {
            if (!(run->is_wave      ? bind_wave(&binder, run)
                  : run->length > 1 ? bind_band(&binder, run)
                                    : bind_single(&binder, run->first)))
                return false;
            continue;
        }
        if (step->kind == STEP_REDUCE)
            binder_stage(&binder, 0, reduction_room(&binder, step));
        if (step->kind == STEP_GATHER)
            binder_stage(&binder, 0,
                         mesh_group_size(plan->settings->mesh, step->factors) *
                             (int64_t)sizeof(int64_t));
        for (int w = 0; w < step->stage.writes.count; w++)
            if (step->combiners[w] != NONE)
                schedule->work[step->combiners[w]] +=
                    4 * (double)schedule->stores[step->stage.reads.at[w].value].count;
        launch_add_borders(&binder, &(Progress){.number = run->first, .box = BOX_NOTHING}, 0,
                           INT64_MAX);
        binder_add(&binder, (Action){.kind = ACTION_STEP, .step = run->first});
    }
    return true;
}

void schedule_estimate(Schedule *schedule, const Plan *plan, int rank)
{
    Binder binder = binder_start(schedule, plan, rank, NULL);
    for (int r = 0; r < binder.runs.count; r++) {
        const Run *run = &binder.runs.at[r];
        for (int s = run->first; s < run->first + run->length; s++) {
            const Step *step = &plan->steps.at[s];
            if (s == run->first || run->is_wave)
                binder.staged[0] = binder.staged[1] = 0;
            if (step->kind == STEP_REDUCE)
                binder_stage(&binder, 0, reduction_room(&binder, step));
            /* What arrives may be packed on both sides, and rounds fetch what is local too. */
            for (int t = 0; step->kind == STEP_LOOPS && t < step->traffic.count; t++)
                for (int turn = 0; turn < (step->rounds > 1 ? 2 : 1); turn++)
                    binder_stage(
                        &binder, turn,
                        saturating_multiply(ceil_div(step->traffic.at[t].bytes, step->rounds),
                                            step->rounds > 1 || step->in_one_piece ? 6 : 3));
        }
    }
}
