/* The ways to shard one stage that are worth costing: as an operand lies, as a reader would like,
 * and a few fresh grids. */
#include "sharding/passes/passes.h"

/* Work on small arrays is shared out only if it takes longer than this many seconds. */
static const double WORTH_MESSAGES = 1e-3;
enum { FEW_FACTORS = 2 };

typedef struct {
    Chooser *chooser;
    const Step *step;
    const Mesh *mesh;
    const Spec *spec;
    DimSet splittable, parallel; /* of the frame */
    bool may_replicate, aligned;
    Option *options;
    int count;
} Offers;

bool value_is_small(const Plan *plan, int value)
{
    const Value *found = plan_value(plan, value);
    return !found->placement && value_bytes(found) < plan->settings->split_threshold;
}

const Layout *chooser_intern(Chooser *chooser, const Layout *layout)
{
    for (int i = 0; i < chooser->known.count; i++)
        if (layout_equal(chooser->known.at[i], layout))
            return chooser->known.at[i];
    Layout tidy = layout_keep(layout, ALL_DIMS);
    return *LIST_PUSH(chooser->plan->scratch, chooser->known) =
               arena_copy(chooser->plan->arena, &tidy, sizeof tidy);
}

/* Offers a layout as far as the stage allows it. It is filled unless it may be `as_it_is`. */
static void offer(Offers *offers, const Layout *wanted, bool as_it_is, const char *reason)
{
    Layout layout = layout_keep(wanted, offers->splittable);
    if (offers->spec) {
        Layout open = layout;
        layout = offers->spec->layout;
        for (int d = 0; d < offers->step->frame.ndim; d++)
            layout_take(&layout, d, &open, d);
        reason = "its spec says so";
    }
    if (!as_it_is || !(layout.count || offers->may_replicate)) {
        layout_fill(&layout, offers->mesh, &offers->step->frame,
                    offers->splittable & offers->parallel);
        layout_fill(&layout, offers->mesh, &offers->step->frame, offers->splittable);
    }
    const Layout *known = chooser_intern(offers->chooser, &layout);
    for (int i = 0; i < offers->count; i++)
        if (offers->options[i].layout == known)
            return;
    if (offers->count < MAX_OPTIONS)
        offers->options[offers->count++] = (Option){.layout = known, .reason = reason};
}

/* A layout of the domain, as one of the frame. */
static Layout in_frame(const Offers *offers, const Layout *layout)
{
    const Step *step = offers->step;
    Layout pushed = layout_push(layout, &step->stage.domain, &step->to_frame, &step->frame);
    for (int d = 0; d < step->frame.ndim && !offers->aligned; d++)
        if (!pushed.cuts[d].table)
            pushed.cuts[d] = (Cuts){0};
    return pushed;
}

static Layout pulled(const Offers *offers, int access, const Layout *from)
{
    const Stage *stage = &offers->step->stage;
    Layout layout = {0};
    layout_pull(&layout, &stage->domain, stage_access_map(stage, access),
                &plan_value(offers->chooser->plan, stage_access_value(stage, access))->shape, from,
                offers->aligned);
    return layout;
}

static void offer_inherited(Offers *offers, const Layout *const *layouts)
{
    const Stage *stage = &offers->step->stage;
    Layout joint[2] = {{0}, {0}};
    for (int r = 0; r < stage->reads.count; r++) {
        int value = stage->reads.at[r].value;
        if (value == NONE || layouts[value]->count == 0)
            continue;
        Layout own = pulled(offers, r, layouts[value]);
        Layout framed = in_frame(offers, &own);
        /* Element-wise work keeps its operand's replicas: that is what users expect to see. */
        bool is_like =
            !stage->reduced && shape_count(&plan_value(offers->chooser->plan, value)->shape) >=
                                   shape_count(&stage->domain);
        offer(offers, &framed, is_like || stage->reduced, "an operand lies so");
        if (!is_like)
            offer(offers, &framed, false, "an operand lies so");
    }
    /* For a product, these keep the result in place: rows as one operand, columns as the other. */
    for (int turn = 0; turn < 2; turn++) {
        for (int i = 0; i < stage->reads.count; i++) {
            int r = turn ? stage->reads.count - 1 - i : i, value = stage->reads.at[r].value;
            Layout own = value == NONE ? (Layout){0} : pulled(offers, r, layouts[value]);
            for (int d = 0; d < stage->domain.ndim; d++)
                if (!(stage->reduced >> d & 1))
                    layout_take(&joint[turn], d, &own, d);
        }
        Layout framed = in_frame(offers, &joint[turn]);
        if (framed.count)
            offer(offers, &framed, !stage->reduced, "the operands lie so");
    }
}

static void offer_fresh(Offers *offers)
{
    const Shape *frame = &offers->step->frame;
    offer(offers, &(Layout){0}, false, "leading dimensions are split first");
    const DimSet grids[] = {offers->parallel, ALL_DIMS};
    for (int g = 0; g < COUNT_OF(grids) + frame->ndim; g++) {
        Layout layout = {0};
        DimSet dims = g < COUNT_OF(grids) ? grids[g] : 1U << (g - COUNT_OF(grids));
        layout_spread(&layout, offers->mesh, frame, dims & offers->splittable,
                      mesh_all(offers->mesh), true);
        offer(offers, &layout, false, "this grid moves the least");
    }
}

/* A product is worth trying every grid for, if the mesh has so few factors that all fit. */
static void offer_every_grid(Offers *offers, const Layout *begun)
{
    FactorSet left = mesh_all(offers->mesh) & ~layout_factors(begun);
    if (!left)
        offer(offers, begun, true, "this grid moves the least");
    for (int f = 0; f < offers->mesh->factor_count; f++)
        for (int d = 0; left >> f & 1 && d < offers->step->frame.ndim; d++) {
            Layout layout = *begun;
            layout_split(&layout, d, f);
            if (offers->step->frame.extent[d] > 1)
                offer_every_grid(offers, &layout);
        }
}

static bool is_small_work(const Plan *plan, const Step *step, const Layout *const *layouts)
{
    for (int r = 0; r < step->stage.reads.count; r++) {
        int value = step->stage.reads.at[r].value;
        if (value != NONE && layouts[value]->count)
            return false;
    }
    double work = (double)shape_count(&step->stage.domain) *
                  (step->is_product ? 2 : 4 * stage_weight(&step->stage));
    return work / plan->settings->machine.flops < WORTH_MESSAGES;
}

/* Joining dimensions keeps blocks in one piece only if the leading one of each run is split. */
static DimSet splittable_dims(const Step *step)
{
    const Stage *stage = &step->stage;
    if (stage->signature)
        return ~(stage->reads.count ? stage->signature->operand_ports
                                    : stage->signature->result_ports)
                    ->whole;
    const Map *map = &stage->writes.at[0].map;
    DimSet dims = ALL_DIMS;
    for (int t = 1; t < map->term_count; t++)
        if (map->to[t] == map->to[t - 1])
            dims &= ~(1U << map->from[t]);
    return dims;
}

static void offer_for_call(Offers *offers, const Layout *const *layouts)
{
    const Stage *stage = &offers->step->stage;
    int value = stage_access_value(stage, 0);
    const Layout *current = stage->reads.count ? layouts[value] : offers->chooser->hints[value];
    if (!current)
        return;
    offer(offers, current, !layout_factors_of(current, ~offers->splittable),
          stage->reads.count ? "its operand lies so" : "its reader wants it so");
    const Layout *hint = offers->chooser->hints[stage->writes.at[0].value];
    if (hint && stage->reads.count && stage->signature->result_ports[0].follows)
        offer(offers, hint, false, "its reader wants it so");
}

int chooser_options(Chooser *chooser, int stage_number, const Layout *const *layouts,
                    Option *options)
{
    const Plan *plan = chooser->plan;
    const Step *step = &chooser->steps[stage_number];
    const Stage *stage = &step->stage;
    const Write *write = &stage->writes.at[0];
    const Value *result = plan_value(plan, write->value);
    Offers offers = {.chooser = chooser,
                     .step = step,
                     .mesh = plan->settings->mesh,
                     .spec = result->placement,
                     .splittable = splittable_dims(step) & ((1U << step->frame.ndim) - 1),
                     .parallel = ~stage->reduced,
                     .may_replicate = value_is_small(
                         plan, stage->signature ? stage_access_value(stage, 0) : write->value),
                     .aligned = !result->is_output || result->shape.ndim == 0,
                     .options = options};
    if (offers.spec) {
        offers.splittable &= offers.spec->open;
        offers.may_replicate = !offers.spec->open;
    }
    if (offers.may_replicate || !offers.splittable || offers.mesh->size == 1) {
        offer(&offers, &(Layout){0}, true,
              offers.mesh->size == 1 ? "there is one rank" : "it is small, or must be whole");
        if (offers.mesh->size == 1 || !offers.splittable || is_small_work(plan, step, layouts))
            return 1;
    }
    if (stage->signature) {
        offer_for_call(&offers, layouts);
    } else {
        const Layout *hint = chooser->hints[write->value];
        if (write->base != NONE)
            offer(&offers, layouts[write->base], true, "its destination lies so");
        offer_inherited(&offers, layouts);
        if (hint) {
            Layout wanted = write->base != NONE ? *hint : pulled(&offers, stage->reads.count, hint);
            offer(&offers, &wanted, !stage->reduced, "its reader wants it so");
            layout_fill(&wanted, offers.mesh, &step->frame, stage->reduced);
            offer(&offers, &wanted, !stage->reduced, "its reader wants it so");
        }
    }
    offer_fresh(&offers);
    if (step->is_product && offers.mesh->factor_count <= FEW_FACTORS)
        offer_every_grid(&offers, &(Layout){0});
    return offers.count;
}
