/* The passes of plan_build, and what they share. */
#ifndef SHARDING_PASSES_PASSES_H
#define SHARDING_PASSES_PASSES_H

#include "sharding/plan/plan.h"

/* Verifies and fuses the graph, for a plan that has its settings and arenas. */
bool plan_start(Plan *plan, const Graph *graph, const Given *given, Error *error);

/* ---- Layouts through index maps (propagate.c) ---- */

/* A step for the stage with its frame set, and no layout yet. */
Step step_from_stage(const Program *program, const Stage *stage);

/* Splits the domain of `map` as its range is split, by factors that `layout` does not use yet.
 * Cuts follow too if `aligned`, or if they are the caller's own. */
void layout_pull(Layout *layout, const Shape *domain, const Map *map, const Shape *range,
                 const Layout *from, bool aligned);

/* The layout of the range of `map` in which each rank holds the image of its box of the domain. */
Layout layout_push(const Layout *from, const Shape *domain, const Map *map, const Shape *range);

/* The step's layout over its domain. False if that is not exactly the boxes that ranks run. */
bool step_domain_layout(const Step *step, Layout *layout);

/* The dimensions of a value in which some rank may read what it does not hold. */
DimSet step_remote_dims(const Plan *plan, const Step *step, int read);

/* ---- Choosing shardings (options.c, cost.c, choose.c) ---- */

/* One way to shard a stage. */
typedef struct {
    const Layout *layout;             /* of the frame, or of a call's leading port */
    const Layout *results[MAX_PORTS]; /* of the writes, with partial results finished */
    const char *reason;
    double seconds;
} Option;

typedef struct {
    Plan *plan;
    Step *steps;          /* one for each stage */
    const Layout **hints; /* for each value: a layout that its readers would like, or NULL */
    LIST(const Layout *) known;
} Chooser;

Chooser chooser_start(Plan *plan);

/* The one copy of a layout, so that equal ones have equal addresses. */
const Layout *chooser_intern(Chooser *chooser, const Layout *layout);

/* Whether a read gathers all of a value that lies as `held`, into a layout small enough to keep. */
bool gather_may_be_kept(const Plan *plan, const Step *step, const Read *read, const Layout *held,
                        Layout *wanted);

enum { MAX_OPTIONS = 48 };

/* The options worth trying when values lie as `layouts` says. Returns their number. */
int chooser_options(Chooser *chooser, int stage, const Layout *const *layouts, Option *options);

/* Fills in the results and the cost of an option whose layout is set. */
void chooser_assess(Chooser *chooser, int stage, const Layout *const *layouts, Option *option);

/* The cheapest option for each stage that a beam search finds. */
Option *chooser_search(Chooser *chooser);

/* How operand `operand` of a call must lie, if its first port lies as `leading`. */
Layout call_operand_layout(const Plan *plan, const Stage *stage, int operand, const Layout *leading,
                           const Layout *const *layouts);

/* Whether a value is under the split threshold and has no spec. */
bool value_is_small(const Plan *plan, int value);

/* The ranks by which costs and traffic are judged. Returns their number. */
enum { MAX_SAMPLES = 8 };
int sample_ranks(const Mesh *mesh, int most, int *ranks);

/* ---- From stages to steps ---- */

/* Whether two passes over an update's points cost less than one over its destination. */
static inline bool update_is_small(const Step *step)
{
    return shape_count(&step->stage.domain) <= shape_count(&step->frame) / 3;
}

/* Makes the steps, with those that move values and finish reductions (partition.c). */
void plan_partition(Plan *plan, Chooser *chooser, const Option *options);
int plan_add_value(Plan *plan, int like, const Layout *layout);
void plan_add_move(Plan *plan, int to, int from, int node, const char *reason);

/* Folds scaling and adding into the products that they follow (accumulate.c). */
void plan_fold_products(Plan *plan);

/* Reorders steps, and merges those that can share a loop nest or a message (merge.c). */
void plan_merge(Plan *plan);

/* Works out Holding.producer and last_use again (buffers.c). */
void plan_find_lifetimes(Plan *plan);

/* Puts outputs in the buffers that they belong in (homes.c). */
void plan_settle_homes(Plan *plan);

/* Names each step's traffic, and cuts large fetches into rounds (traffic.c). */
void plan_find_traffic(Plan *plan);

/* Groups steps into bands (bands.c). */
void plan_find_bands(Plan *plan);

/* Decides what is written in place (buffers.c). */
void plan_reuse_buffers(Plan *plan);
bool plan_may_overwrite(const Plan *plan, int step, int write, int old);
bool step_uses(const Step *step, int value);

/* The values that a write might go over: its base, or else what it reads. Some are NONE. */
int write_choice_count(const Stage *stage, int write);
int write_choice(const Stage *stage, int write, int choice);

#endif
