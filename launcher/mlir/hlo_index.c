/* stablehlo.gather and stablehlo.scatter. Both lay windows on an operand, at starts that are data.
 * The "outer" tensor, a gather's result or a scatter's updates, has the windows' own dimensions
 * and those over which the starts vary. */
#include "launcher/mlir/hlo.h"
#include "launcher/mlir/node.h"

/* The two operations' names for the same attributes. */
typedef struct {
    const char *window, *collapsed, *batched, *index_batched, *indexed;
} Vocabulary;

typedef struct {
    int indices; /* which operand holds the starts */
    Dims extents, index_extents, outer;
    int vector_axis; /* of the indices */
    Dims indexed;    /* the operand's dimensions that have a start */
    Dims batched, index_batched;
    Dims spanned, window;   /* the dimensions that a window keeps: in the operand, and in `outer` */
    Dims index_axes, batch; /* the indices' other dimensions: there, and in `outer` */
    Dims sizes;             /* of a window, in each of the operand's dimensions */
} IndexWindows;

static void batches_verify(OpRun *step, const IndexWindows *w, const Vocabulary *names)
{
    require_axes(step, names->batched, &w->batched, w->extents.count);
    require_axes(step, names->index_batched, &w->index_batched, w->index_extents.count);
    for (int i = 0; i < w->batched.count; i++)
        REQUIRE(step,
                w->index_batched.at[i] != w->vector_axis &&
                    dims_find(&w->indexed, w->batched.at[i]) < 0 &&
                    w->extents.at[w->batched.at[i]] == w->index_extents.at[w->index_batched.at[i]],
                "%s and %s must pair dimensions of one size that serve nothing else",
                names->batched, names->index_batched);
}

/* Reads all but the sizes and the outer shape. */
static IndexWindows windows_read(OpRun *step, int indices, const Vocabulary *names)
{
    IndexWindows w = {.indices = indices, .extents = *step_shape(step, 0)};
    w.index_extents = *step_shape(step, indices);
    REQUIRE(step, step_operand(step, indices)->element->kind & INTEGER,
            "its indices must be integers");
    const int64_t axis = step_integer_or(step, "index_vector_dim", 0);
    REQUIRE(step, axis >= 0 && axis <= w.index_extents.count, "index_vector_dim is out of range");
    w.vector_axis = (int)axis;
    w.indexed = step_dims(step, names->indexed);
    require_axes(step, names->indexed, &w.indexed, w.extents.count);
    REQUIRE(step, w.indexed.count == (axis < w.index_extents.count ? w.index_extents.at[axis] : 1),
            "%s must have an entry for each part of an index", names->indexed);
    w.batched = step_dims(step, names->batched);
    w.index_batched = step_dims_or(step, names->index_batched, w.batched.count, DYNAMIC);
    batches_verify(step, &w, names);
    const Dims collapsed = step_dims(step, names->collapsed);
    require_axes(step, names->collapsed, &collapsed, w.extents.count);
    for (int d = 0; d < w.extents.count; d++)
        if (dims_find(&collapsed, d) < 0 && dims_find(&w.batched, d) < 0)
            w.spanned.at[w.spanned.count++] = d;
    w.window = step_dims(step, names->window);
    REQUIRE(step,
            w.window.count == w.spanned.count &&
                w.window.count + collapsed.count + w.batched.count == w.extents.count,
            "%s, %s and %s must account for each of the operand's dimensions once", names->window,
            names->collapsed, names->batched);
    w.index_axes = dims_others(&(Dims){1, {axis}}, w.index_extents.count);
    w.outer.count = w.window.count + w.index_axes.count;
    if (w.outer.count > SHALE_MAX_DIMS)
        step_lack(step, "a tensor may have at most %d dimensions", SHALE_MAX_DIMS);
    require_axes(step, names->window, &w.window, w.outer.count);
    REQUIRE(step, dims_rise(&w.window), "%s must be in rising order", names->window);
    w.batch = dims_others(&w.window, w.outer.count);
    for (int i = 0; i < w.batch.count; i++)
        w.outer.at[w.batch.at[i]] = w.index_extents.at[w.index_axes.at[i]];
    return w;
}

static void windows_set_sizes(OpRun *step, IndexWindows *w, const Dims *sizes)
{
    w->sizes = *sizes;
    for (int i = 0; i < w->window.count; i++) {
        const int64_t d = w->spanned.at[i];
        REQUIRE(step, sizes->at[d] >= 0 && sizes->at[d] <= w->extents.at[d],
                "a window of %s does not fit in %s", dims_phrase(sizes).text,
                dims_phrase(&w->extents).text);
        w->outer.at[w->window.at[i]] = sizes->at[d];
    }
}

/* The coordinate in dimension `d` of the operand, over the `axes` of the outer tensor. A start is
 * first brought between `least` and `most`. */
static shale_array windows_coordinate(OpRun *step, const IndexWindows *w, int d, const Dims *axes,
                                      int64_t least, int64_t most)
{
    shale_context *cx = step->cx;
    ViewTerms view = {.shape = dims_pick(&w->outer, axes)};
    const int part = dims_find(&w->indexed, d), batch = dims_find(&w->batched, d);
    const int span = dims_find(&w->spanned, d);
    const int64_t along = span >= 0 ? w->window.at[span]
                          : batch >= 0
                              ? w->batch.at[dims_find(&w->index_axes, w->index_batched.at[batch])]
                              : -1;
    shale_array offset = along < 0 ? shale_zeros(cx, SHALE_INT64, view.shape.count, view.shape.at)
                                   : shale_iota(cx, SHALE_INT64, view.shape.count, view.shape.at,
                                                dims_find(axes, along));
    if (part < 0)
        return offset;
    if (w->vector_axis < w->index_extents.count)
        view.start[w->vector_axis] = part;
    for (int i = 0; i < w->batch.count; i++)
        view_add(&view, w->index_axes.at[i], dims_find(axes, w->batch.at[i]), 1);
    shale_array start = start_clamped(view_apply(&view, step_array(step, w->indices)), least, most);
    return along < 0 ? start : shale_add(start, offset);
}

/* ---- Gather ---- */

/* Dimensions in which every window starts at 0 are carried along whole, so that a gather of rows
 * moves rows and not single elements. */
static shale_array gather_record(OpRun *step, const IndexWindows *w)
{
    Dims carried = {0}, carried_outer = {0};
    for (int i = 0; i < w->spanned.count; i++) {
        const int64_t d = w->spanned.at[i];
        if (dims_find(&w->indexed, d) < 0 || w->sizes.at[d] == w->extents.at[d]) {
            carried.at[carried.count++] = d;
            carried_outer.at[carried_outer.count++] = w->window.at[i];
        }
    }
    const Dims picked = dims_others(&carried, w->extents.count);
    const Dims axes = dims_others(&carried_outer, w->outer.count);
    ViewTerms source = {.shape = w->extents}, result = {.shape = w->outer};
    shale_array coordinates[SHALE_MAX_DIMS];
    for (int i = 0; i < w->extents.count; i++) {
        const int d = (int)(i < picked.count ? picked.at[i] : carried.at[i - picked.count]);
        source.shape.at[i] = i < picked.count ? w->extents.at[d] : w->sizes.at[d];
        view_add(&source, d, i, 1);
        if (i < picked.count)
            coordinates[i] =
                windows_coordinate(step, w, d, &axes, 0, w->extents.at[d] - w->sizes.at[d]);
    }
    /* With nothing picked, every window is the same, and the result repeats it. */
    const int leading = picked.count > 0 ? axes.count : 0;
    for (int i = 0; i < leading + carried.count; i++)
        view_add(&result, i, i < leading ? axes.at[i] : carried_outer.at[i - leading], 1);
    return view_apply(
        &result, array_gather(view_apply(&source, step_array(step, 0)), picked.count, coordinates));
}

static void apply_gather(OpRun *step)
{
    static const Vocabulary names = {"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                                     "start_indices_batching_dims", "start_index_map"};
    IndexWindows w = windows_read(step, 1, &names);
    const Dims sizes = step_dims_or(step, "slice_sizes", w.extents.count, DYNAMIC);
    windows_set_sizes(step, &w, &sizes);
    const bool is_empty = dims_find(&w.outer, 0) >= 0;
    for (int d = 0; d < sizes.count; d++)
        REQUIRE(step,
                dims_find(&w.spanned, d) >= 0 || (sizes.at[d] == 1 && w.extents.at[d] > 0) ||
                    (is_empty && sizes.at[d] == 0),
                "dimension %d is not kept, so its slice size must be 1", d);
    const Element *element = step_operand(step, 0)->element;
    require_result(step, 0, element, &w.outer);
    if (step->run)
        step_give(step, 0,
                  is_empty ? shale_zeros(step->cx, element->type, w.outer.count, w.outer.at)
                           : gather_record(step, &w));
}

/* ---- Scatter. As the specification says, elements that fall outside the operand are skipped. ----
 */

typedef struct {
    OpRun *step;
    int count;
    shale_array *targets, *updates;
    shale_array *arguments; /* for the combiner: the elements in place, and then the updates */
} HloScatter;

static bool region_replaces(const MlirRegion *region)
{
    const Variables yielded = region->last->operands;
    for (int i = 0; i < yielded.count; i++)
        if (yielded.at[i] != region->arguments.at[yielded.count + i])
            return false;
    return true;
}

/* Leaves the combined values in the updates' half of the arguments. */
static shale_array *scatter_combine(const HloScatter *scatter)
{
    const MlirRegion *region = scatter->step->op->regions[0];
    shale_array *combined = scatter->arguments + scatter->count;
    if (!region_replaces(region))
        region_lift(scatter->step, region, scatter->arguments, combined);
    return combined;
}

/* One window at a known start is a plain update, as JAX's `.at[1:-1].set(...)` should be. */
static void scatter_window(const HloScatter *scatter, const IndexWindows *w,
                           const MlirValue *starts)
{
    ViewTerms place = {.shape = w->outer}, part = {.shape = w->outer};
    for (int d = 0; d < w->extents.count; d++) {
        const int index = dims_find(&w->indexed, d), span = dims_find(&w->spanned, d);
        const int64_t start = index >= 0 ? starts->integers[index] : 0;
        if (start >= w->extents.at[d] || start <= -w->sizes.at[d] ||
            (start < 0 && starts->type.element->kind == UNSIGNED))
            return;
        place.start[d] = start < 0 ? 0 : start;
        if (span < 0)
            continue;
        const int64_t axis = w->window.at[span], end = start + w->sizes.at[d];
        part.start[axis] = place.start[d] - start;
        part.shape.at[axis] = (end < w->extents.at[d] ? end : w->extents.at[d]) - place.start[d];
        view_add(&place, d, axis, 1);
        view_add(&part, axis, axis, 1);
    }
    place.shape = part.shape;
    for (int i = 0; i < scatter->count; i++) {
        scatter->arguments[i] = view_apply(&place, scatter->targets[i]);
        scatter->arguments[scatter->count + i] = view_apply(&part, scatter->updates[i]);
    }
    const shale_array *combined = scatter_combine(scatter);
    for (int i = 0; i < scatter->count; i++)
        shale_assign(scatter->arguments[i], combined[i]);
}

/* For each update, the flat index of its element, or -1. */
static shale_array scatter_places(OpRun *step, const IndexWindows *w)
{
    const Dims axes = dims_others(&(Dims){0}, w->outer.count);
    shale_array flat = shale_zeros(step->cx, SHALE_INT64, w->outer.count, w->outer.at);
    shale_array is_inside = shale_scalar_bool(step->cx, true);
    for (int d = 0; d < w->extents.count; d++) {
        shale_array at = windows_coordinate(step, w, d, &axes, -w->sizes.at[d], w->extents.at[d]);
        shale_array extent = formula_integer(at, w->extents.at[d]);
        is_inside = shale_logical_and(is_inside, shale_greater_equal(at, formula_integer(at, 0)));
        is_inside = shale_logical_and(is_inside, shale_less(at, extent));
        flat = shale_add(shale_multiply(flat, extent), at);
    }
    return shale_where(is_inside, flat, formula_integer(flat, -1));
}

static void scatter_distinct(const HloScatter *scatter, shale_array places)
{
    for (int i = 0; i < scatter->count; i++) {
        scatter->arguments[i] =
            shale_take(scatter->targets[i], places, SHALE_FLAT, SHALE_BOUNDS_DROP);
        scatter->arguments[scatter->count + i] = scatter->updates[i];
    }
    const shale_array *combined = scatter_combine(scatter);
    for (int i = 0; i < scatter->count; i++)
        shale_put(scatter->targets[i], places, combined[i], SHALE_UPDATE_SET, SHALE_BOUNDS_DROP);
}

/* Any combiner, with places that may repeat: each round applies the first update left at each. */
static void scatter_in_rounds(const HloScatter *scatter, const IndexWindows *w, shale_array places)
{
    shale_context *cx = scatter->step->cx;
    const int64_t total = dims_product(&w->outer);
    shale_array none = shale_scalar_int(cx, -1);
    shale_array turns = array_reshape(shale_arange(cx, SHALE_INT64, 0, total, 1), &w->outer);
    for (bool more = true; more && shale_ok(cx);) {
        shale_scope round = shale_enter(cx);
        shale_array firsts =
            shale_full(shale_scalar_int(cx, total), SHALE_INT64, w->extents.count, w->extents.at);
        shale_put(firsts, places, turns, SHALE_UPDATE_MINIMUM, SHALE_BOUNDS_DROP);
        shale_array is_due =
            shale_equal(shale_take(firsts, places, SHALE_FLAT, SHALE_BOUNDS_DROP), turns);
        scatter_distinct(scatter, shale_where(is_due, places, none));
        shale_assign(places, shale_where(is_due, none, places));
        more = shale_item_int(shale_max(places, NULL)) >= 0;
        shale_leave(round);
    }
}

static void scatter_anywhere(const HloScatter *scatter, const IndexWindows *w)
{
    static const char *const reducers[] = {[SHALE_UPDATE_ADD] = "add",
                                           [SHALE_UPDATE_MULTIPLY] = "multiply",
                                           [SHALE_UPDATE_MINIMUM] = "minimum",
                                           [SHALE_UPDATE_MAXIMUM] = "maximum"};
    OpRun *step = scatter->step;
    const MlirRegion *region = step->op->regions[0];
    shale_array places = scatter_places(step, w);
    shale_update update = SHALE_UPDATE_MAXIMUM;
    while (update != SHALE_UPDATE_SET &&
           region_reducer(region) != shale_ufunc_find(reducers[update]))
        update--;
    if (update != SHALE_UPDATE_SET || region_replaces(region))
        for (int i = 0; i < scatter->count; i++)
            shale_put(scatter->targets[i], places, scatter->updates[i], update, SHALE_BOUNDS_DROP);
    else if (step_integer_or(step, "unique_indices", 0))
        scatter_distinct(scatter, places);
    else
        scatter_in_rounds(scatter, w, places);
}

/* A loop node takes one window that lies inside. Any other fails it, and is left to stepping. */
static void scatter_in_node(OpRun *step, const IndexWindows *w)
{
    const Dims batch = dims_pick(&w->outer, &w->batch);
    const Element *element = step_result(step, 0)->element;
    if (step->op->results.count > 1 || dims_product(&batch) != 1 ||
        step_operand(step, 0)->element != element)
        step_lack(step, "a loop node scatters only one window");
    ViewTerms place = {.shape = w->outer};
    for (int i = 0; i < w->indexed.count; i++) {
        ViewTerms part = {0};
        if (w->vector_axis < w->index_extents.count)
            part.start[w->vector_axis] = i;
        MlirValue *start = value_view(step, step->operands[1], &part);
        place.moving[w->indexed.at[i]] = start_clamped(value_array(step, start), -1, INT64_MAX);
        value_drop(step->run, &start);
    }
    for (int i = 0; i < w->spanned.count; i++)
        view_add(&place, w->spanned.at[i], w->window.at[i], 1);
    MlirValue *update = step->operands[2];
    step->operands[2] = NULL;
    if (!region_replaces(step->op->regions[0]))
        update = node_combined(step, step->op->regions[0],
                               node_view(step, step->operands[0], &place), update);
    step->results[0] = node_updated(step, step->operands[0], &place, update);
    value_drop(step->run, &update);
}

static void scatter_record(OpRun *step, const IndexWindows *w)
{
    const int count = step->op->results.count;
    shale_array *arrays = step_take(step, 4 * count, sizeof *arrays);
    const HloScatter scatter = {step, count, arrays, arrays + count, arrays + count + count};
    for (int i = 0; i < count; i++) {
        const Element *element = step_result(step, i)->element;
        scatter.updates[i] = array_as(step_array(step, count + 1 + i), element);
        scatter.targets[i] = array_as(step_writable(step, i), element);
    }
    const Dims batch = dims_pick(&w->outer, &w->batch);
    const bool has_work = dims_product(&w->outer) != 0 && dims_product(&w->extents) != 0;
    if (has_work && dims_product(&batch) == 1 && step->operands[count]->is_known)
        scatter_window(&scatter, w, step->operands[count]);
    else if (has_work)
        scatter_anywhere(&scatter, w);
    for (int i = 0; i < count; i++)
        step_give(step, i, scatter.targets[i]);
}

static void apply_scatter(OpRun *step)
{
    static const Vocabulary names = {"update_window_dims", "inserted_window_dims",
                                     "input_batching_dims", "scatter_indices_batching_dims",
                                     "scatter_dims_to_operand_dims"};
    const int count = step->op->results.count;
    REQUIRE(step, count > 0, "it needs a result");
    require_operand_count(step, 2 * count + 1);
    IndexWindows w = windows_read(step, count, &names);
    const Dims *updates = step_shape(step, count + 1);
    REQUIRE(step, updates->count == w.outer.count, "its updates should have rank %d",
            w.outer.count);
    Dims sizes = dims_filled(w.extents.count, 1);
    for (int i = 0; i < w.window.count; i++)
        sizes.at[w.spanned.at[i]] = updates->at[w.window.at[i]];
    windows_set_sizes(step, &w, &sizes);
    for (int i = 0; i < count; i++) {
        require_shape(step, i, &w.extents);
        require_shape(step, count + 1 + i, &w.outer);
        require_element(step, count + 1 + i, step_operand(step, i)->element);
        require_result(step, i, step_result(step, i)->element, &w.extents);
    }
    if (!step->run || step->op->is_dynamic)
        require_combiner(step, count);
    if (step->run)
        (step->run->node ? scatter_in_node : scatter_record)(step, &w);
}

const Opcode hlo_index_opcodes[] = {
    {"stablehlo.gather", 2, 1, 0, NULL, apply_gather, .traits = NEEDS_SHAPES},
    {"stablehlo.scatter", MANY, MANY, 1, NULL, apply_scatter, NEEDS_SHAPES | IN_NODES,
     .terminator = "stablehlo.return"},
    {0},
};
