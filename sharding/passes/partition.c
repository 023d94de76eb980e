/* Turns sharded stages into steps. Most communication needs no step of its own: a step fetches
 * what it reads. Steps are added to finish partial results, and where a value must lie in a given
 * way: for an update, for a call, or as a small output. */
#include "sharding/passes/passes.h"

#include "sharding/plan/propagate.h"

typedef struct {
    int from, to;
} Move;

typedef struct {
    Plan *plan;
    Chooser *chooser;
    LIST(Move) moves;
} Partition;

static void add_step(Plan *plan, const Step *step)
{
    *LIST_PUSH(plan->arena, plan->steps) = *step;
}

/* The factors to gather over, if `from` is `to` with its first dimension cut further, in the
 * order of the ranks. */
static FactorSet gathered_factors(const Layout *from, const Layout *to)
{
    FactorSet extra = layout_factors(from) & ~layout_factors(to);
    Layout refined = *to;
    for (int f = 0; f < MAX_FACTORS; f++)
        if (extra >> f & 1)
            layout_split(&refined, 0, f);
    if (!layout_factors_of(to, 1))
        refined.cuts[0] = from->cuts[0];
    return layout_equal(&refined, from) ? extra : 0;
}

static int find_move(const Partition *partition, int value, const Layout *layout)
{
    for (const Move *move = partition->moves.at;
         move < partition->moves.at + partition->moves.count; move++)
        if (move->from == value && plan_layout(partition->plan, move->to) == layout)
            return move->to;
    return plan_layout(partition->plan, value) == layout ? value : NONE;
}

/* The value in another layout. Steps that need the same one share it. */
static int moved(Partition *partition, int value, const Layout *layout, int node,
                 const char *reason)
{
    Plan *plan = partition->plan;
    int known = find_move(partition, value, layout);
    if (known != NONE)
        return known;
    int copy = plan_add_value(plan, value, layout);
    plan_add_move(plan, copy, value, node, reason);
    *LIST_PUSH(plan->scratch, partition->moves) = (Move){value, copy};
    return copy;
}

/* Whether the input may leave a gathered copy for later plans, and has none yet. */
static bool may_cache(const Partition *partition, int value)
{
    const Plan *plan = partition->plan;
    const NodeInfo *input = chooser_input(partition->chooser, value);
    if (!input->may_cache_gather || input->cached_gather)
        return false;
    for (int m = 0; m < partition->moves.count; m++) {
        const Move *move = &partition->moves.at[m];
        if (move->from == value && plan->allocations.at[move->to].is_cached_gather)
            return false;
    }
    return true;
}

/* The cached copy belongs to the node of the value that it is a copy of. */
static Value *mark_cached(Plan *plan, int copy, int value)
{
    plan->allocations.at[copy].is_cached_gather = true;
    plan->program.values.at[copy].node = plan_value(plan, value)->node;
    return &plan->program.values.at[copy];
}

/* A value that is gathered a second time is taken for a loop's invariant, and that copy is kept:
 * for the rest of the plan, and for later ones. Returns the value to read. */
static int share_gather(Partition *partition, int value, const Layout *layout, int node)
{
    Plan *plan = partition->plan;
    const Layout *cached = chooser_input(partition->chooser, value)->cached_gather;
    bool is_cached = cached && layout_equal(cached, layout);
    bool was_gathered = plan->allocations.at[value].is_gathered;
    plan->allocations.at[value].is_gathered = true;
    if (!is_cached && !was_gathered)
        return value;
    int copy = find_move(partition, value, layout);
    if (copy != NONE)
        return copy;
    if (is_cached) {
        copy = plan_add_value(plan, value, layout);
        *LIST_PUSH(plan->scratch, partition->moves) = (Move){value, copy};
        mark_cached(plan, copy, value)->is_input = true;
        return copy;
    }
    copy = moved(partition, value, layout, node, "it is gathered again and again");
    if (may_cache(partition, value))
        mark_cached(plan, copy, value)->is_output = true;
    return copy;
}

static void share_gathers(Partition *partition, Step *step)
{
    Plan *plan = partition->plan;
    for (int r = 0; r < step->stage.reads.count; r++) {
        Read *read = &step->stage.reads.at[r];
        Layout wanted;
        if (read->value != NONE &&
            gather_may_be_cached(plan, step, read, plan_layout(plan, read->value), &wanted))
            read->value =
                share_gather(partition, read->value, chooser_intern(partition->chooser, &wanted),
                             step->stage.node);
    }
}

static void place_call_operands(Partition *partition, Step *step)
{
    Plan *plan = partition->plan;
    Stage *stage = &step->stage;
    const Layout **layouts = ARENA_NEW(plan->scratch, const Layout *, plan->allocations.count);
    const Layout *wanted[MAX_PORTS];
    for (int r = 0; r < stage->reads.count; r++)
        layouts[stage->reads.at[r].value] = plan_layout(plan, stage->reads.at[r].value);
    for (int r = 0; r < stage->reads.count; r++) {
        Layout layout = call_operand_layout(plan, stage, r, step->layout, layouts);
        wanted[r] = chooser_intern(partition->chooser, &layout);
    }
    for (int r = 0; r < stage->reads.count; r++)
        stage->reads.at[r].value = moved(partition, stage->reads.at[r].value, wanted[r],
                                         stage->node, "into the layout that a routine needs");
    for (int w = 0; w < stage->writes.count; w++)
        if (stage->writes.at[w].base != NONE)
            stage->writes.at[w].base =
                stage->reads.at[stage->signature->result_ports[w].leader].value;
}

/* A small update that reads what it overwrites goes through a temporary, to stay in place. */
static void stage_through_temporary(Partition *partition, Step *step)
{
    Plan *plan = partition->plan;
    Write update = step->stage.writes.at[0];
    if (!stage_reads_across(&step->stage, update.base, &update.map) || !update_is_small(step))
        return;
    Layout layout;
    step_domain_layout(step, &layout);
    int temporary = plan_add_value(plan, update.value, chooser_intern(partition->chooser, &layout));
    plan->program.values.at[temporary].shape = step->stage.domain;

    Stage second = stage_copy(&plan->program, temporary, temporary, step->stage.node);
    step->stage.writes.at[0] = second.writes.at[0];
    step->stage.writes.at[0].yield = update.yield;
    Step first = step_from_stage(&plan->program, &step->stage);
    first.layout = plan_layout(plan, temporary);
    first.reason.text = "it reads what it overwrites";
    add_step(plan, &first);
    update.yield = second.writes.at[0].yield;
    second.writes.at[0] = update;
    step->stage = second;
}

/* Redirects the step's writes to partial values, and returns the step that finishes them. */
static Step finishing_step(Partition *partition, Step *step, FactorSet factors)
{
    Plan *plan = partition->plan;
    Stage *stage = &step->stage;
    Step finish = {.kind = STEP_REDUCE,
                   .stage.node = stage->node,
                   .layout = step->layout,
                   .factors = factors,
                   .reason.text = "a reduced dimension is split",
                   .rounds.count = 1,
                   .kernel = NONE};
    for (int w = 0; w < stage->writes.count; w++) {
        Write *write = &stage->writes.at[w], finished = *write;
        Layout layout = layout_push(step->layout, &stage->domain, &write->map,
                                    &plan_value(plan, write->value)->shape);
        write->value =
            plan_add_value(plan, write->value, chooser_intern(partition->chooser, &layout));
        bool scatters = factors & layout_factors(plan_layout(plan, finished.value));
        finished.base = scatters ? NONE : write->value;
        *LIST_PUSH(plan->arena, finish.stage.reads) = (Read){.value = write->value};
        *LIST_PUSH(plan->arena, finish.stage.writes) = finished;
    }
    return finish;
}

static void add_stage(Partition *partition, Step step, const Strategy *strategy)
{
    Plan *plan = partition->plan;
    Stage *stage = &step.stage;
    step.layout = strategy->layout;
    step.reason = strategy->reason;
    Move outputs[MAX_PORTS];
    int output_count = 0;
    for (int w = 0; w < stage->writes.count; w++) {
        int *value = &stage->writes.at[w].value;
        plan->allocations.at[*value].layout = strategy->results[w];
        if (plan_value(plan, *value)->is_output && value_is_small(plan, *value) &&
            strategy->results[w]->count) {
            plan->allocations.at[*value].layout = chooser_intern(partition->chooser, &(Layout){0});
            outputs[output_count] =
                (Move){plan_add_value(plan, *value, strategy->results[w]), *value};
            *value = outputs[output_count++].from;
        }
    }
    Write *write = &stage->writes.at[0];
    if (!stage->signature) {
        plan_densify_reads(plan, partition->chooser, &step);
        share_gathers(partition, &step);
    }
    if (stage->signature) {
        place_call_operands(partition, &step);
    } else if (write->base != NONE) {
        write->base =
            moved(partition, write->base, step.layout, stage->node, "into the layout of an update");
        stage_through_temporary(partition, &step);
    }
    FactorSet partial = layout_factors_of(step.layout, stage->reduced);
    Step finish = partial ? finishing_step(partition, &step, partial) : (Step){0};
    add_step(plan, &step);
    if (partial)
        add_step(plan, &finish);
    for (int i = 0; i < output_count; i++)
        plan_add_move(plan, outputs[i].to, outputs[i].from, stage->node,
                      "small results are replicated");
}

void plan_partition(Plan *plan, Chooser *chooser, const Strategy *strategies)
{
    Partition partition = {.plan = plan, .chooser = chooser};
    for (int s = 0; s < plan->program.stages.count; s++)
        add_stage(&partition, chooser->steps[s], &strategies[s]);
    for (int s = 0; s < plan->steps.count; s++) {
        Step *step = &plan->steps.at[s];
        if (stage_is_copy(&plan->program, &step->stage) &&
            !plan->allocations.at[step->stage.reads.at[0].value].external &&
            plan_alias_of(plan, chooser->info, step->stage.writes.at[0].value) == NONE)
            step->factors =
                gathered_factors(plan_layout(plan, step->stage.reads.at[0].value), step->layout);
        if (step->kind == STEP_LOOPS && step->factors)
            step->kind = STEP_GATHER;
    }
}
