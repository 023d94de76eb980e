/* The caches of plans and kernels, and running what is in them. */
#ifndef RUNTIME_EVALUATE_PLAN_CACHE_H
#define RUNTIME_EVALUATE_PLAN_CACHE_H

#include "collectives/exchange.h"
#include "runtime/record/vertex.h"
#include "sharding/schedule/schedule.h"

/* What is known of one kernel, across plans. */
typedef struct Code {
    struct Code *next;
    Hash key;
    KernelFunction *function; /* NULL while it is interpreted */
    double work;              /* done by the interpreter so far */
    bool is_refused;          /* the compiler has had its chance */
} Code;

/* A plan bound to this rank, with all that a run needs but its buffers. */
typedef struct Prepared {
    struct Prepared *next; /* less recently used */
    Hash key;
    Arena arena;
    Plan plan;
    Schedule schedule;
    const Graph *graph; /* of the run: for payloads and locations, which the plan leaves out */
    Code **codes;       /* by kernel */
    unsigned char *wanted;
    char **slots;
    Storage **storages; /* by slot, for outputs */
    Flight flight;
    size_t scratch_size;   /* for each thread */
    Error **failures;      /* by step, for those that can fail */
    const Error **spoiled; /* by value */
    bool can_fail;
} Prepared;

enum { CODE_BUCKETS = 256, MOST_UNITS = 192 };

typedef struct {
    Prepared *recent;
    Code *codes[CODE_BUCKETS];
    int code_count, unit_count;
    struct {
        void *library;
        int file;
    } units[MOST_UNITS];
    char *scratch;
    size_t scratch_size;
    bool cache_is_read_only;
} Plans;

/* The plan for cx->selection, from the cache or new. NULL with a held error. */
Prepared *plans_find(shale_context *cx);

/* Likewise, but always new, and the caller's. */
Prepared *plans_build(shale_context *cx);
void prepared_free(Prepared *prepared);
bool plans_reserve_scratch(shale_context *cx, const Prepared *prepared);

/* Plans cx->selection only to describe it. */
void plans_explain(shale_context *cx, Text *text);

void plans_forget(Plans *plans);

/* Also unloads the compiled kernels. */
void plans_close(Plans *plans);

/* ---- compile.c ---- */

/* Notes which kernels this rank would have compiled by now. True if any. */
bool compile_is_due(const shale_context *cx, Prepared *prepared, double threshold);

/* Collective. Loads the kernels that any rank wants, from the disk cache or the compiler. */
bool compile_wanted(shale_context *cx, Prepared *prepared);

/* ---- calls.c ---- */

/* The most that any of the plan's routines takes from the pool, on any rank. */
int64_t calls_workspace(shale_context *cx, const Plan *plan, const Graph *graph);
void call_run(shale_context *cx, const Prepared *prepared, int number);

/* ---- execute.c, launch.c ---- */

/* Runs the schedule to its end, whatever fails on the way. */
void execute(shale_context *cx, Prepared *prepared);

/* Returns as a KernelFunction. */
int launch_run(shale_context *cx, const Prepared *prepared, const Step *step, const Launch *launch);

/* Runs a combiner kernel on `count` tuples. */
void launch_combine(shale_context *cx, const Prepared *prepared, int kernel, char *const *into,
                    char *const *from, int64_t count);

/* Each thread's scratch has this much room for partial results, after the interpreter's. */
enum { PRIVATE_BYTES = 128 << 10 };

#endif
