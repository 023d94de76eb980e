/* Loops that run as loop nodes. A loop is stepped through until it proves hot, and the rest of it
 * is then recorded once, by the same opcodes, in a run of its own whose `node` is set. If that
 * fails in any way, nothing has changed, and the stepping goes on. */
#ifndef LAUNCHER_MLIR_NODE_H
#define LAUNCHER_MLIR_NODE_H

#include "launcher/mlir/step.h"

struct LoopNode {
    shale_loop *loop;
    int variable_count; /* that have been made */
    int next_variable;  /* each pass uses them in the same order */
};

/* Variables of the node that hold a list of values. The first store fixes their shapes. */
typedef struct {
    int first, count;
    MlirType *types;
} NodeSlots;

/* ---- node_loops.c ---- */

typedef struct {
    NodeSlots carried, results; /* they may be the same */
    shale_array counter;
} NodeTrip;

typedef struct {
    int first_carried;    /* among the operands; any before it are the counter's bounds */
    bool has_own_results; /* which are not the carried values */
    void (*record)(OpRun *step, const NodeTrip *trip);
} LoopForm;

/* The counter's values that are left. */
typedef struct {
    int64_t start, stop, step;
} TripRange;

#define ENDLESS ((TripRange){0, INT64_MAX, 1})

typedef struct {
    int64_t start; /* the run's count of operations when the loop began */
    double due;    /* how many more make it worth a node; 0 until that is known */
} LoopHeat;

/* Before each trip. True if the rest of the loop has been run, and has given its results. */
bool node_offer(OpRun *step, const LoopForm *form, TripRange range, LoopHeat *heat);

/* These are for a run that has a node. The second runs the region for which its condition holds. */
void node_record_loop(OpRun *step, const LoopForm *form);
void node_record_branches(OpRun *step, const shale_array *conditions);

/* Ends the innermost loop unless the condition holds, and lets go of that. */
void node_go_on_if(OpRun *step, MlirValue **condition);

/* ---- node_values.c ---- */

int node_variable(LoopNode *node);
NodeSlots slots_new(OpRun *step, LoopNode *node, int count);

/* The first takes the references in `values`, and the second leaves new ones there. */
void slots_store(OpRun *step, const NodeSlots *slots, MlirValue **values);
void slots_load(OpRun *step, const NodeSlots *slots, MlirValue **values);

/* Copies what would change if an array were written. It must be done before a block opens, too. */
void node_settle(OpRun *step, const MlirValue *spared);

/* `array` is a value of the node, which broadcasts to `shape`. */
MlirValue *node_value(OpRun *step, const Element *element, const Dims *shape, shale_array array,
                      Holding holding);

/* The value's array, with all of its extents. It lasts until the next call here. */
shale_array node_full(OpRun *step, MlirValue *value);

/* What value_array and the step_give functions do in a node. */
shale_array node_known(OpRun *step, const MlirValue *value);
MlirValue *node_elementwise(OpRun *step, const Element *element, shale_array array);
MlirValue *node_view(OpRun *step, MlirValue *value, const ViewTerms *view);
MlirValue *node_reshaped(OpRun *step, MlirValue *value, const Dims *shape);
MlirValue *node_joined(OpRun *step, int axis, const Dims *shape);
MlirValue *node_updated(OpRun *step, MlirValue *target, const ViewTerms *view, MlirValue *update);

/* Runs a region that combines two elements on two values, and takes the references to them. */
MlirValue *node_combined(OpRun *step, const MlirRegion *region, MlirValue *left, MlirValue *right);

#endif
