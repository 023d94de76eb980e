/* A plan is a program with its work shared out over the mesh. It is the same on every rank and has
 * no table over ranks: sharding/schedule/schedule.h binds it to one. */
#ifndef SHARDING_PLAN_PLAN_H
#define SHARDING_PLAN_PLAN_H

#include "ops/kernel/loops.h"
#include "sharding/machine/machine.h"
#include "sharding/layout/spec.h"

/* What planning depends on beside the graph. All ranks hold the same. */
typedef struct {
    const Mesh *mesh;
    Machine machine;
    int threads;
    int64_t split_threshold; /* smaller results without a spec are replicated */
    int64_t tile_bytes;      /* of the data that fused steps pass on in a core's cache */
    int64_t wave_bytes;  /* of the rows that a wave of stencil steps keeps in the shared cache */
    int64_t panel_bytes; /* of what a step fetches at a time */
    int64_t memory_limit;
    bool strict;
} Settings;

/* A block in a caller's buffer, whose strides are this rank's own. */
typedef struct {
    int64_t strides[MAX_DIMS], count; /* in elements; `count` reaches the last one */
    bool is_strided;                  /* on some rank, the last dimension is not contiguous */
    Hash hash;                        /* of all ranks' strides */
} Berth;

/* What the runtime knows of a graph's node. */
typedef struct {
    const Layout *layout; /* of an input */
    bool is_donated;      /* nothing else needs the input, so its buffer is the plan's to use */
    const Berth *berth;   /* NULL for a dense block */
    const Node *home;     /* the input whose buffer an output must end in, or NULL */
    /* An input that outlives plans may have a twin: a gathered copy, kept from an earlier one. */
    bool may_have_twin, was_gathered;
    const Layout *twin;
} Given;

/* How a value is kept. */
typedef struct {
    const Layout *layout;
    bool is_donated;
    const Berth *berth;
    bool is_gathered; /* a step of this plan or an earlier one gathers it */
    bool keeps_twin;
    const Layout *twin;     /* as in Given, while the plan is being built */
    bool is_twin;           /* it is the twin of its node's value */
    int home;               /* as in Given, or NONE */
    bool is_settled;        /* it is in the buffer that is some output's home */
    int producer, last_use; /* steps, or NONE */
    int overwrites;         /* the value whose buffer it is written into, or NONE */
    bool is_tile;           /* it never leaves its band, so one tile of it is enough */
    int tile_axes; /* how many of its band's tile axes it has, and its dimensions on them */
    int8_t tile_dims[MAX_DIMS];
} Holding;

typedef enum {
    STEP_LOOPS,  /* a kernel or a product, after fetching what this rank reads and does not hold */
    STEP_REDUCE, /* finishes partial results over `factors`: write i is made from read i */
    STEP_GATHER, /* an all-gather over `factors`, of blocks that lie end to end */
    STEP_CALL
} StepKind;

typedef enum {
    HALO_EXCHANGE,
    ALL_GATHER,
    ALL_TO_ALL,
    ALL_REDUCE,
    REDUCE_SCATTER,
    EXCHANGE
} Pattern;

/* What one step moves of one value. */
typedef struct {
    Pattern pattern;
    int value;
    FactorSet factors;
    int64_t bytes; /* that the busiest of the sampled ranks receives */
} Traffic;

typedef struct {
    StepKind kind;
    Stage stage;
    /* A rank runs the points that `to_frame` takes into its box of `frame`. The frame is the
     * domain, except that an update is computed where its destination lies. */
    Shape frame;
    Map to_frame;
    const Layout *layout;
    FactorSet factors;
    const char *reason;

    bool is_product;
    Product product;
    LIST(Traffic) traffic;
    bool in_one_piece; /* replicas must reduce in the same order, whatever each holds */
    int rounds, round_read, round_dim; /* a large fetch is made in rounds along one dimension */
    int round_owners;                  /* the blocks that lie along it */

    /* A band is a run of steps that goes tile by tile. Its first step has its length. */
    int band_length, tile_axes;
    int8_t tile_dims[MAX_DIMS];

    int kernel;     /* in Plan.kernels, or NONE */
    int *combiners; /* likewise, for each write that starts a reduction's tuple */
} Step;

typedef struct {
    const Settings *settings;
    Arena *arena, *scratch;
    Program program; /* its stages have become the steps */
    LIST(Holding) holdings;
    LIST(Step) steps;
    LIST(Kernel) kernels;
    double seconds; /* by the cost model */
} Plan;

/* `given` is indexed by node. The plan lives in `arena`; both arenas must be guarded. */
bool plan_build(Plan *plan, const Graph *graph, const Given *given, const Settings *settings,
                Arena *arena, Arena *scratch, Error *error);

/* Checks that every value is written once and before it is read, and that writing in place
 * destroys nothing that is still needed. */
bool plan_verify(const Plan *plan, Error *error);

/* `graph` gives the source lines. `peak` is the bytes that a rank is predicted to hold. */
void plan_print(const Plan *plan, const Graph *graph, int64_t peak, Text *text);
void plan_print_json(const Plan *plan, const Graph *graph, int64_t peak, Text *text);

/* Prints a value as: float64 (8, 8) as "x, -". */
void plan_print_value(const Plan *plan, int value, Text *text);
void location_print(Location location, Text *text);
const char *pattern_name(Pattern pattern);

static inline const Value *plan_value(const Plan *plan, int value)
{
    return &plan->program.values.at[value];
}

static inline const Layout *plan_layout(const Plan *plan, int value)
{
    return plan->holdings.at[value].layout;
}

static inline int64_t value_bytes(const Value *value)
{
    return saturating_multiply(shape_count(&value->shape), type_size(value->type));
}

/* The box of a value that `rank` holds, and the box of a step's points that it runs. */
Box plan_held(const Plan *plan, int value, int rank);
Box step_box(const Step *step, const Mesh *mesh, int rank);

#endif
