/* All of the library's state. */
#ifndef RUNTIME_CONTEXT_STATE_H
#define RUNTIME_CONTEXT_STATE_H

#include "runtime/record/call.h"
#include "runtime/record/handle.h"
#include "runtime/record/external.h"
#include "runtime/context/options.h"
#include "runtime/evaluate/plan_cache.h"
#include "runtime/context/pool.h"
#include "runtime/diagnose/profile.h"
#include "sharding/machine/locations.h"

/* Bytes that are kept once, for as long as the context. */
typedef struct Interned {
    struct Interned *next;
    Hash key;
    max_align_t data[];
} Interned;

enum { INTERNED_BUCKETS = 64 };

typedef struct {
    int64_t plans_built, kernels_compiled, compiler_runs, compiler_failures, evaluations,
        gemm_calls;
} Totals;

struct shale_context {
    bool is_planning;
    int rank, size; /* in the caller's communicator; network.rank is the place in the mesh */
    Network network;
    Mesh mesh;
    Seat *seats;     /* in the mesh's order */
    Machine machine; /* as found, before any machine file */
    int target;      /* the best that all ranks run */
    int own_cores;   /* the least of any rank */
    int64_t memory_share;
    Options options;
    Settings settings;
    int configuration; /* counts the changes to the mesh and the options */

    Error error; /* all ranks know it */
    Error held;  /* this rank's alone, until the next agreement */
    /* A compiled function had to write over shared data. Ranks learn it at the next agreement, and
     * then the error cannot be cleared. */
    bool is_damaged, is_broken;

    Handles handles;
    Recording recording;
    Selection selection;
    Home *homes;
    shale_function *functions;
    Plans plans;
    Pool pool;
    Profile profile;
    Totals totals;
    int roll_calls;
    Interned *interned[INTERNED_BUCKETS];
    Arena text; /* what the last call that returns text returned */
};

/* Holds an ERROR_MEMORY on this rank. */
void context_out_of_memory(shale_context *cx);

/* As malloc, but it holds the error. */
void *context_malloc(shale_context *cx, size_t size);

/* Makes room for `count` elements in a malloc'd array. */
bool context_reserve(shale_context *cx, void *array_address, int *capacity, int64_t count,
                     size_t size);

/* The context's own copy of `data`, by a key that stands for it. NULL if memory is short. */
const void *context_intern(shale_context *cx, Hash key, const void *data, size_t size);
const char *context_intern_text(shale_context *cx, const char *text);

/* Runs `write` on a fresh text, and returns that or, after an error, "". */
const char *context_write(shale_context *cx, void (*write)(shale_context *, Text *, const void *),
                          const void *user);

/* The place in the mesh of a rank of the caller's communicator. */
int context_mesh_rank(const shale_context *cx, int rank);

/* ---- agree.c ---- */

typedef enum { VERDICT_GO, VERDICT_COMPILE, VERDICT_PREPARE_AGAIN, VERDICT_FAILED } Verdict;

/* The one small all-reduce before anything communicates. Ranks compare their calls, what they
 * have come for (`purpose`) and their live arrays; a held error becomes everyone's. */
Verdict agree(shale_context *cx, uint64_t purpose, bool wants_compiling);

/* Agrees until every rank is closing. */
void agree_to_close(shale_context *cx);

/* ---- evaluate.c ---- */

bool evaluate(shale_context *cx, int count, Vertex *const *asked, SelectionMode mode);

/* Flushes, unless nothing has been recorded since the last time. False after an error. */
bool evaluate_if_dirty(shale_context *cx);

/* Runs on the buffers in its slots. Returns the first failure, which all ranks then know. */
const Error *prepared_run(shale_context *cx, Prepared *prepared);

/* Evaluates if enough calls have been recorded. An assignment is the better place. */
void evaluate_if_due(shale_context *cx, bool at_assignment);

/* ---- topology.c ---- */

/* Collective. Finds where the ranks are, and fills in the fields from `seats` to `memory_share`.
 * Returns the communicator in the mesh's order. */
MPI_Comm topology_discover(shale_context *cx, MPI_Comm comm, bool keeps_order);

/* Collective, while no array exists. Gives the mesh the caller's order; false if it had it. */
bool topology_reseat(shale_context *cx);
const char *topology_library(void);

/* ---- calibrate.c ---- */

/* Collective. Measures the constants of `machine`. */
bool calibrate(shale_context *cx, Machine *machine);

/* ---- roll_call.c, find_nan.c: what two options add ---- */

/* The agreement's all-reduce, by maximum. */
void roll_call_reduce(shale_context *cx, int64_t *ballot, int count);

/* Returns `result`, or fails if it has a NaN that the operands do not explain. */
shale_array find_nan(shale_array result, const char *operation, int count,
                     const shale_array *operands);

#endif
