/* Binds a step's kernel to a box of points: buffers, offsets and strides. */
#include "sharding/schedule/binder.h"

/* What a launch costs beside its points, in simple operations. */
enum { LAUNCH_WORK = 500 };

static bool is_held(const Binder *binder, const Read *read, const Box *image)
{
    return binder->plan->holdings.at[read->value].is_tile ||
           box_contains(&binder->schedule->stores[read->value].box, image);
}

bool piece_is_local(const Binder *binder, const Step *step, const Box *piece)
{
    for (int r = 0; r < step->stage.reads.count; r++) {
        const Read *read = &step->stage.reads.at[r];
        Box image = read->value == NONE ? BOX_NOTHING : read_image(binder->plan, read, piece);
        if (read->value != NONE && !is_held(binder, read, &image))
            return false;
    }
    return true;
}

/* An access's offset and strides in an array that has the elements from `origin` on, by `steps`. */
static void address(const Map *map, const Box *points, const int64_t *origin, const int64_t *steps,
                    const int64_t *strides, int64_t *arguments)
{
    int64_t index[MAX_DIMS];
    memcpy(index, map->offset, (size_t)map->ndim * sizeof *index);
    for (int t = 0; t < map->term_count; t++) {
        int to = map->to[t];
        index[to] += map->step[t] * points->start[map->from[t]];
        arguments[1 + map->from[t]] += map->step[t] / (steps ? steps[to] : 1) * strides[to];
    }
    for (int d = 0; d < map->ndim; d++)
        arguments[0] += (index[d] - origin[d]) / (steps ? steps[d] : 1) * strides[d];
}

static bool bind_access(const Binder *binder, const Progress *progress, int access,
                        const Box *points, Place *place, int64_t *arguments, int64_t *size)
{
    const Stage *stage = &binder->plan->steps.at[progress->number].stage;
    const Read *read = access < stage->reads.count ? &stage->reads.at[access] : NULL;
    const Map *map = stage_access_map(stage, access);
    int value = stage_access_value(stage, access);
    if (value == NONE) {
        address(map, points, (int64_t[MAX_DIMS]){0}, NULL, (int64_t[MAX_DIMS]){1}, arguments);
        return true;
    }
    Box image = read ? read_image(binder->plan, read, points) : BOX_NOTHING;
    if (!read || is_held(binder, read, &image)) {
        const Store *store = &binder->schedule->stores[value];
        *place = (Place){store->slot, 0};
        *size = store->count;
        address(map, points, store->box.start, NULL, store->strides, arguments);
    } else {
        const Fetch *fetch = progress->fetch;
        int i = 0, count = fetch && fetch->places ? fetch->needs.regions.count : 0;
        while (i < count && !region_serves(&fetch->needs.regions.at[i], read, &image))
            i++;
        if (i == count)
            return error_set(binder->error, ERROR_INTERNAL,
                             "plan step %d reads what it has not fetched", progress->number);
        const Region *region = &fetch->needs.regions.at[i];
        Shape shape = region_shape(region, &region->box);
        int64_t strides[MAX_DIMS];
        shape_strides(&shape, strides);
        *place = fetch->places[i];
        *size = shape_count(&shape);
        address(map, points, region->box.start, region->step, strides, arguments);
    }
    if (read && read->is_table)
        arguments[0] = *size;
    return true;
}

/* Folds outer loops into the vector loop wherever every access runs straight on. */
static void join_loops(const Stage *stage, int dim, int64_t *arguments)
{
    int ndim = stage->domain.ndim;
    int64_t *extents = arguments + ARGUMENT_EXTENTS;
    for (int outer = dim - 1; outer >= 0; outer--) {
        bool continues = !((stage->reduced >> outer ^ stage->reduced >> dim) & 1);
        for (int a = 0; continues && a < stage_access_count(stage); a++)
            continues = arguments[argument_stride(ndim, a, outer)] ==
                        arguments[argument_stride(ndim, a, dim)] * extents[dim];
        if (continues) {
            extents[dim] *= extents[outer];
            extents[outer] = 1;
        }
    }
}

static bool covers(const Box *part, const Box *whole, DimSet dims)
{
    for (int d = 0; d < whole->ndim; d++)
        if (dims >> d & 1 && box_extent(part, d) != box_extent(whole, d))
            return false;
    return true;
}

void launch_add_identities(Binder *binder, Progress *progress)
{
    const Stage *stage = &binder->plan->steps.at[progress->number].stage;
    for (int w = 0; w < stage->writes.count; w++) {
        const Write *write = &stage->writes.at[w];
        const Store *store = &binder->schedule->stores[write->value];
        if (!write->reducer || write->accumulates ||
            (write->base != NONE && box_is_empty(&progress->box)))
            continue;
        Copy fill = {.shape = {1, {store->count}},
                     .size = type_size(plan_value(binder->plan, write->value)->type),
                     .to = {store->slot, 0},
                     .to_strides = {1},
                     .constant = &write->reducer->identities[write->component]};
        if (!box_is_empty(&progress->box)) {
            int64_t arguments[1 + MAX_DIMS] = {0};
            address(&write->map, &progress->box, store->box.start, NULL, store->strides, arguments);
            fill.shape = box_shape(&progress->box);
            fill.to.offset = arguments[0] * fill.size;
            for (int d = 0; d < fill.shape.ndim; d++) {
                fill.shape.extent[d] = stage->reduced >> d & 1 ? 1 : fill.shape.extent[d];
                fill.to_strides[d] = arguments[1 + d];
            }
        }
        if (store->count > 0)
            binder_add_copy(binder, progress->number, &fill);
    }
    progress->has_begun = true;
}

/* Whether this launch adds to what is in memory. If it must, something is put there first. */
static bool begin_reductions(Binder *binder, Progress *progress, const Box *points)
{
    const Step *step = &binder->plan->steps.at[progress->number];
    bool always = binder->plan->kernels.at[step->kernel].always_accumulates;
    if (progress->has_begun || step->stage.writes.at[0].accumulates)
        return true;
    if (!always && !progress->is_divided)
        return false;
    if (always || !covers(points, &progress->box, ~step->stage.reduced))
        launch_add_identities(binder, progress);
    bool accumulates = progress->has_begun;
    progress->has_begun = true;
    return accumulates;
}

/* Repeats lie between the first and the last, so proving those two is enough. */
static bool prove_launch(const Binder *binder, const Kernel *kernel, int ndim, const Launch *launch,
                         const int64_t *sizes)
{
    if (!kernel_prove_bounds(kernel, launch->arguments, sizes, binder->ranges, binder->error))
        return false;
    const Repeat *repeat = &launch->repeat;
    if (repeat->count == 0)
        return true;
    int64_t *last = arena_copy(binder->plan->scratch, launch->arguments,
                               (size_t)kernel->argument_count * sizeof *last);
    arguments_shift(kernel, ndim, last, repeat->dim, (repeat->count - 1) * repeat->spacing);
    return kernel_prove_bounds(kernel, last, sizes, binder->ranges, binder->error);
}

bool launch_add(Binder *binder, Progress *progress, const Box *points)
{
    const Plan *plan = binder->plan;
    const Step *step = &plan->steps.at[progress->number];
    const Stage *stage = &step->stage;
    const Kernel *kernel = &plan->kernels.at[step->kernel];
    if (box_is_empty(points) ||
        (stage_is_copy(&plan->program, stage) &&
         plan->holdings.at[stage->writes.at[0].value].overwrites == stage->reads.at[0].value))
        return true;
    Launch launch = {ARENA_NEW(plan->arena, Place, kernel->buffer_count),
                     ARENA_NEW(plan->arena, int64_t, kernel->argument_count), progress->repeat};
    int64_t sizes[MAX_BODY];
    launch.arguments[ARGUMENT_ACCUMULATE] = begin_reductions(binder, progress, points);
    for (int d = 0; d < points->ndim; d++)
        launch.arguments[ARGUMENT_EXTENTS + d] = box_extent(points, d);
    for (int a = 0; a < kernel->buffer_count; a++)
        if (!bind_access(binder, progress, a, points, &launch.buffers[a],
                         launch.arguments + argument_offset(points->ndim, a), &sizes[a]))
            return false;
    if (!step->is_product) {
        join_loops(stage, kernel->vector_dim, launch.arguments);
        binder->schedule->work[step->kernel] +=
            ((double)box_count(points) * stage_weight(stage) + LAUNCH_WORK) *
            (double)max64(1, launch.repeat.count);
    }
    binder_add(binder, (Action){ACTION_LAUNCH, progress->number, .launch = launch});
    return prove_launch(binder, kernel, points->ndim, &launch, sizes);
}

/* The box that a write fills completely, if any. */
static Box filled_box(const Write *write, const Box *points)
{
    if (write->accumulates || box_is_empty(points))
        return BOX_NOTHING;
    Box image = map_image(&write->map, points), written = *points;
    for (int d = 0; d < points->ndim; d++)
        if (!(map_dims_used(&write->map) >> d & 1))
            written.stop[d] = written.start[d] + 1;
    return box_count(&image) == box_count(&written) ? image : BOX_NOTHING;
}

void launch_add_borders(Binder *binder, const Progress *progress, int64_t low, int64_t high)
{
    const Stage *stage = &binder->plan->steps.at[progress->number].stage;
    const Store *stores = binder->schedule->stores;
    for (int w = 0; w < stage->writes.count; w++) {
        const Write *write = &stage->writes.at[w];
        if (write->base == NONE ||
            binder->plan->holdings.at[write->value].overwrites == write->base)
            continue;
        Box rows = stores[write->value].box, slabs[2 * MAX_DIMS + 1];
        Box filled = stage->signature ? BOX_NOTHING : filled_box(write, &progress->box);
        progress_narrow(progress, &rows, low, high);
        for (int i = box_subtract(&rows, &filled, slabs); i--;) {
            Copy copy = {.shape = box_shape(&slabs[i]),
                         .size = type_size(plan_value(binder->plan, write->value)->type),
                         .to = binder_place(binder, write->value, slabs[i].start),
                         .from = binder_place(binder, write->base, slabs[i].start)};
            memcpy(copy.to_strides, stores[write->value].strides, sizeof copy.to_strides);
            memcpy(copy.from_strides, stores[write->base].strides, sizeof copy.from_strides);
            binder_add_copy(binder, progress->number, &copy);
        }
    }
}
