/* Bands: runs of steps that pass their values on a tile at a time, so that those stay in cache and
 * are never stored whole. That is row-wise fusion (softmax) and tiling through products
 * (attention). A band's tile axes start as the dimensions of its first result, and each step that
 * joins keeps those leading ones along which it reads only its own tile. */
#include "sharding/passes/passes.h"

enum {
    NARROW_PRODUCT = 256,    /* a product repacks one operand for each tile, cheaply up to here */
    MOST_FETCHED = 64 << 20, /* bytes: a band fetches all its operands before it starts */
    LONGEST_BAND = 32
};

static int64_t extent_of(const Shape *domain, DimSet dims)
{
    int64_t extent = 1;
    for (int d = 0; d < domain->ndim; d++)
        extent = saturating_multiply(extent, dims >> d & 1 ? domain->extent[d] : 1);
    return extent;
}

static bool can_be_tiled(const Plan *plan, const Step *step, Layout *layout)
{
    int64_t fetched = 0;
    for (int t = 0; t < step->traffic.count; t++)
        fetched += step->traffic.at[t].bytes;
    return step->kind == STEP_LOOPS && shape_count(&step->stage.domain) > 0 &&
           (step->rounds == 1 ||
            fetched <= min64(MOST_FETCHED, plan->settings->memory_limit / 8)) &&
           step_domain_layout(step, layout);
}

static bool product_suits(const Step *step, int axes)
{
    const Product *product = &step->product;
    DimSet tiled = 0;
    for (int j = 0; j < axes; j++)
        tiled |= 1U << step->tile_dims[j];
    const DimSet sides[] = {product->rows, product->columns, product->inner};
    int64_t narrowest = INT64_MAX;
    for (int i = 0; i < COUNT_OF(sides); i++)
        if (!(sides[i] & tiled))
            narrowest = min64(narrowest, extent_of(&step->stage.domain, sides[i]));
    return !step->is_product || narrowest <= NARROW_PRODUCT ||
           !(tiled & (sides[0] | sides[1] | sides[2]));
}

/* The dimension of the domain that `map` takes unchanged to `to`, and nowhere else; or NONE. */
static int source_dim(const Map *map, const Shape *domain, const Shape *range, int to)
{
    int t = map_sole_term(map, to);
    if (t < 0 || map->step[t] != 1 || map->offset[to] ||
        domain->extent[map->from[t]] != range->extent[to])
        return NONE;
    for (int other = 0; other < map->term_count; other++)
        if (other != t && map->from[other] == map->from[t])
            return NONE;
    return map->from[t];
}

/* Notes along which dimensions each write is tiled. One that a tile leaves unfinished is not. */
static void mark_writes(Plan *plan, const Step *step, int axes)
{
    for (int w = 0; w < step->stage.writes.count; w++) {
        const Write *write = &step->stage.writes.at[w];
        Holding *holding = &plan->holdings.at[write->value];
        const Shape *shape = &plan_value(plan, write->value)->shape;
        holding->tile_axes = 0;
        for (int j = 0; j == holding->tile_axes && j < axes && write->base == NONE; j++)
            for (int d = 0; d < shape->ndim; d++)
                if (source_dim(&write->map, &step->stage.domain, shape, d) == step->tile_dims[j])
                    holding->tile_dims[holding->tile_axes++] = (int8_t)d;
    }
}

/* How many of the band's `axes` step `s` can keep. It sets the step's tile_dims. */
static int joining_axes(Plan *plan, int first, int s, int axes)
{
    Step *step = &plan->steps.at[s];
    const Step *head = &plan->steps.at[first];
    Layout layout, head_layout;
    bool linked = false;
    if (!can_be_tiled(plan, step, &layout) || !step_domain_layout(head, &head_layout))
        return 0;
    for (int w = 0; w < step->stage.writes.count; w++)
        for (int earlier = first; earlier < s; earlier++) {
            const Write *write = &step->stage.writes.at[w];
            int old = plan->holdings.at[write->value].overwrites;
            if ((write->base != NONE && step_uses(&plan->steps.at[earlier], write->base)) ||
                (old != NONE && step_uses(&plan->steps.at[earlier], old)))
                return 0;
        }
    for (int r = 0; r < step->stage.reads.count; r++) {
        const Read *read = &step->stage.reads.at[r];
        if (read->value == NONE || plan->holdings.at[read->value].producer < first)
            continue;
        const Holding *holding = &plan->holdings.at[read->value];
        axes = read->is_table || step_remote_dims(plan, step, r)
                   ? 0
                   : (int)min64(axes, holding->tile_axes);
        for (int j = 0; j < axes; j++) {
            int dim = source_dim(&read->map, &step->stage.domain,
                                 &plan_value(plan, read->value)->shape, holding->tile_dims[j]);
            if (dim == NONE || (linked && dim != step->tile_dims[j]) ||
                !layout_same_factors(&layout, dim, &head_layout, head->tile_dims[j]) ||
                !cuts_equal(&layout.cuts[dim], &head_layout.cuts[head->tile_dims[j]]))
                axes = j;
            else
                step->tile_dims[j] = (int8_t)dim;
        }
        linked = true;
    }
    return linked ? axes : 0;
}

/* Starts the tile axes from the dimensions of the step's largest result, without the last if that
 * would cut a product's rows into pieces. */
static int leading_axes(Plan *plan, Step *step)
{
    Layout layout;
    if (!can_be_tiled(plan, step, &layout))
        return 0;
    int axes = 0;
    for (int d = 0; d < step->stage.domain.ndim; d++)
        if (step->stage.domain.extent[d] > 1 && !(step->stage.reduced >> d & 1))
            step->tile_dims[axes++] = (int8_t)d;
    axes -= step->is_product;
    while (axes > 0 && !product_suits(step, axes))
        axes--;
    return axes;
}

static bool is_large(const Plan *plan, const Step *step)
{
    for (int a = 0; a < stage_access_count(&step->stage); a++) {
        int value = stage_access_value(&step->stage, a);
        if (value != NONE && value_bytes(plan_value(plan, value)) /
                                     mesh_group_size(plan->settings->mesh,
                                                     layout_factors(plan_layout(plan, value))) >
                                 plan->settings->tile_bytes)
            return true;
    }
    return false;
}

/* A value that a stored one can overwrite lives in that one's buffer. It takes no more memory, and
 * the buffer's cache misses then overlap the work that makes the value. */
static void share_stored_buffers(Plan *plan, int s)
{
    const Stage *stage = &plan->steps.at[s].stage;
    for (int w = 0; w < stage->writes.count; w++) {
        const Holding *written = &plan->holdings.at[stage->writes.at[w].value];
        for (int c = 0;
             !written->is_tile && !written->is_settled && c < write_choice_count(stage, w); c++) {
            int old = write_choice(stage, w, c);
            if (old == NONE || !plan->holdings.at[old].is_tile)
                continue;
            plan->holdings.at[old].is_tile = false;
            if (stage->writes.count == 1 && plan_may_overwrite(plan, s, w, old))
                break;
            plan->holdings.at[old].is_tile = true;
        }
    }
}

/* A band's first read of a value waits for memory, and later ones find it in cache. So the busiest
 * of those prefetches the next tile, while it has no other use for the memory bus. */
static void prefetch_for(Step *steps, int first_reader, int end, int value)
{
    Read *best = NULL;
    int most = 0, dim = 0;
    for (Step *step = steps + first_reader + 1; step < steps + end; step++)
        for (int r = 0; r < step->stage.reads.count && !step->is_product; r++) {
            Read *read = &step->stage.reads.at[r];
            int along = (uint8_t)step->tile_dims[step->tile_axes - 1];
            if (read->value == value && map_dims_used(&read->map) >> along & 1 &&
                stage_weight(&step->stage) > most) {
                best = read;
                most = stage_weight(&step->stage);
                dim = along;
            }
        }
    if (best)
        best->ahead = 1U << dim;
}

static void mark_prefetches(Plan *plan, int first, int end)
{
    Step *steps = plan->steps.at;
    for (int s = first; s < end; s++)
        for (int r = 0; r < steps[s].stage.reads.count; r++) {
            int value = steps[s].stage.reads.at[r].value, reader = first;
            while (value != NONE && !step_uses(&steps[reader], value))
                reader++;
            if (value != NONE && reader == s && plan->holdings.at[value].producer < first)
                prefetch_for(steps, s, end, value);
        }
}

static int grow_band(Plan *plan, int first)
{
    Step *steps = plan->steps.at;
    int axes = is_large(plan, &steps[first]) ? leading_axes(plan, &steps[first]) : 0,
        end = first + 1;
    for (; axes > 0 && end < plan->steps.count && end - first < LONGEST_BAND; end++) {
        mark_writes(plan, &steps[end - 1], axes);
        int kept = joining_axes(plan, first, end, axes);
        while (kept > 0 && !product_suits(&steps[end], kept))
            kept--;
        /* Giving up an axis must not leave the band's tiles too coarse to help. */
        if (kept == 0 || (kept < axes && end > first + 1 && !is_large(plan, &steps[end])))
            break;
        axes = kept;
    }
    steps[first].band_length = end - first;
    for (int s = first; s < end && end > first + 1; s++) {
        steps[s].tile_axes = axes;
        steps[s].rounds = 1;
        mark_writes(plan, &steps[s], axes);
        for (int w = 0; w < steps[s].stage.writes.count; w++) {
            int value = steps[s].stage.writes.at[w].value;
            Holding *holding = &plan->holdings.at[value];
            holding->is_tile = holding->tile_axes == axes && !holding->is_settled &&
                               holding->last_use < end && !plan_value(plan, value)->is_output;
        }
    }
    share_stored_buffers(plan, end - 1);
    mark_prefetches(plan, first, end);
    return end;
}

void plan_find_bands(Plan *plan)
{
    for (int first = 0; first < plan->steps.count;)
        first = grow_band(plan, first);
}
