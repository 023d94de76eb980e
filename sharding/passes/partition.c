/* Turns sharded stages into steps. Most communication needs no step of its own: a step fetches
 * what it reads. Steps are added to finish partial results, and where a value must lie in a given
 * way: for an update, for a call, or as a small output. */
#include "sharding/passes/passes.h"

typedef struct {
    int from, to;
} Move;

typedef struct {
    Plan *plan;
    Chooser *chooser;
    LIST(Move) moves;
} Partition;

int plan_add_value(Plan *plan, int like, const Layout *layout)
{
    Value model = *plan_value(plan, like);
    *LIST_PUSH(plan->arena, plan->holdings) =
        (Holding){.layout = layout, .home = NONE, .overwrites = NONE};
    return program_add_value(&plan->program, model.type, &model.shape);
}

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

void plan_add_move(Plan *plan, int to, int from, int node, const char *reason)
{
    Stage copy = stage_copy(&plan->program, to, from, node);
    Step step = step_from_stage(&plan->program, &copy);
    step.layout = plan_layout(plan, to);
    step.reason = reason;
    add_step(plan, &step);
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

/* A value that is gathered a second time is taken for a loop's invariant, and that copy is kept:
 * for the rest of the plan, and as its twin for later ones. */
static void share_gathers(Partition *partition, Step *step)
{
    Plan *plan = partition->plan;
    for (Read *read = step->stage.reads.at; read < step->stage.reads.at + step->stage.reads.count;
         read++) {
        Layout wanted;
        if (read->value == NONE ||
            !gather_may_be_kept(plan, step, read, plan_layout(plan, read->value), &wanted))
            continue;
        const Layout *layout = chooser_intern(partition->chooser, &wanted);
        int value = read->value, node = plan_value(plan, value)->node;
        const Layout *twin = plan->holdings.at[value].twin;
        bool is_twin = twin && layout_equal(twin, layout),
             is_new = find_move(partition, value, layout) == NONE;
        if (is_twin && is_new)
            *LIST_PUSH(plan->scratch, partition->moves) =
                (Move){value, plan_add_value(plan, value, layout)};
        if (is_twin || plan->holdings.at[value].is_gathered)
            read->value =
                moved(partition, value, layout, step->stage.node, "it is gathered again and again");
        if (read->value != value && is_new && (is_twin || plan->holdings.at[value].keeps_twin)) {
            Value *copy = &plan->program.values.at[read->value];
            copy->node = node;
            *(is_twin ? &copy->is_input : &copy->is_output) = true;
            plan->holdings.at[read->value].is_twin = true;
            plan->holdings.at[value].keeps_twin = false;
        }
        plan->holdings.at[value].is_gathered = true;
    }
}

static void place_call_operands(Partition *partition, Step *step)
{
    Plan *plan = partition->plan;
    Stage *stage = &step->stage;
    const Layout **layouts = ARENA_NEW(plan->scratch, const Layout *, plan->holdings.count);
    const Layout *wanted[MAX_PORTS];
    for (int r = 0; r < stage->reads.count; r++)
        layouts[stage->reads.at[r].value] = plan_layout(plan, stage->reads.at[r].value);
    for (int r = 0; r < stage->reads.count; r++) {
        Layout layout = call_operand_layout(plan, stage, r, step->layout, layouts);
        wanted[r] = chooser_intern(partition->chooser, &layout);
    }
    for (int r = 0; r < stage->reads.count; r++)
        stage->reads.at[r].value = moved(partition, stage->reads.at[r].value, wanted[r],
                                         stage->node, "a routine needs it so");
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
    first.reason = "it reads what it overwrites";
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
                   .reason = "a reduced dimension is split",
                   .rounds = 1,
                   .band_length = 1,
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

static void add_stage(Partition *partition, Step step, const Option *option)
{
    Plan *plan = partition->plan;
    Stage *stage = &step.stage;
    step.layout = option->layout;
    step.reason = option->reason;
    Move outputs[MAX_PORTS];
    int output_count = 0;
    for (int w = 0; w < stage->writes.count; w++) {
        int *value = &stage->writes.at[w].value;
        plan->holdings.at[*value].layout = option->results[w];
        if (plan_value(plan, *value)->is_output && value_is_small(plan, *value) &&
            option->results[w]->count) {
            plan->holdings.at[*value].layout = chooser_intern(partition->chooser, &(Layout){0});
            outputs[output_count] =
                (Move){plan_add_value(plan, *value, option->results[w]), *value};
            *value = outputs[output_count++].from;
        }
    }
    Write *write = &stage->writes.at[0];
    if (!stage->signature)
        share_gathers(partition, &step);
    if (stage->signature) {
        place_call_operands(partition, &step);
    } else if (write->base != NONE) {
        write->base =
            moved(partition, write->base, step.layout, stage->node, "an update needs it so");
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

void plan_partition(Plan *plan, Chooser *chooser, const Option *options)
{
    Partition partition = {.plan = plan, .chooser = chooser};
    for (int s = 0; s < plan->program.stages.count; s++)
        add_stage(&partition, chooser->steps[s], &options[s]);
    for (int s = 0; s < plan->steps.count; s++) {
        Step *step = &plan->steps.at[s];
        if (stage_is_copy(&plan->program, &step->stage) &&
            !plan->holdings.at[step->stage.reads.at[0].value].berth &&
            plan->holdings.at[step->stage.writes.at[0].value].home == NONE)
            step->factors =
                gathered_factors(plan_layout(plan, step->stage.reads.at[0].value), step->layout);
        if (step->kind == STEP_LOOPS && step->factors)
            step->kind = STEP_GATHER;
    }
}
