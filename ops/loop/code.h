/* Writes a kernel a statement at a time. It reuses repeated operations, and knows the range of each
 * index, so that a check which always holds is left out.
 *
 * Values are statements' numbers. What cannot be written jumps to the arena's escape. */
#ifndef OPS_LOOP_CODE_H
#define OPS_LOOP_CODE_H

#include "ops/kernel/loops.h"
#include "ops/kernel/program.h"

enum {
    /* One vector of doubles at its widest. More would hide more latency, and take longer to
       compile. */
    LOOP_LANES = 8,
    MAX_LOOP_STATEMENTS = 12000 /* the compiler takes seconds for these */
};

#define ANY_INTEGER ((Interval){INT64_MIN, INT64_MAX})

/* Of one statement. The first three are for narrow int64 values and booleans. */
typedef struct {
    Interval range;
    int base; /* the value is base + distance, modulo 2^64; a constant's base is NONE */
    int64_t distance;
    bool is_visible; /* its block is open */
    bool varies;     /* it may differ between the iterations of one run */
} Knowledge;

/* A range as it was before a check narrowed it. */
typedef struct {
    int value;
    Interval range;
} Narrowing;

typedef struct {
    int opener;
    int reusable_count, narrowing_count; /* when it was opened */
    int weight;                          /* its statements, without those of inner loops */
    int weight_constant;                 /* a loop's statement that is to hold that, or NONE */
} OpenBlock;

typedef struct {
    Arena *arena;
    Error *error;
    Kernel kernel; /* it has a buffer for each type, and all are the same address */
    LIST(Knowledge) known;
    LIST(int) reusable; /* the visible statements that give the same whenever they run */
    LIST(Narrowing) narrowings;
    OpenBlock open[MAX_NESTING];
    int depth;
    int counter; /* of the outermost loop */
    int work;    /* the variable that counts the statements run, or NONE */
} Code;

void code_begin(Code *code, Arena *arena, Error *error);
_Noreturn void code_refuse(Code *code, ErrorCode error, const char *format, ...) PRINTF_LIKE(3);

static inline Type code_type(const Code *code, int value)
{
    return code->kernel.statements.at[value].type;
}

static inline int code_width(const Code *code, int value)
{
    return code->kernel.statements.at[value].width;
}

static inline Interval code_range(const Code *code, int value)
{
    return code->known.at[value].range;
}

/* Whether an index is known to be this number. */
static inline bool code_is(const Code *code, int value, int64_t number)
{
    return code_range(code, value).low == number && code_range(code, value).high == number;
}

static inline bool code_is_constant(const Code *code, int value)
{
    return code_range(code, value).low == code_range(code, value).high;
}

/* Takes it as known, until the block ends. Returns the value, or the constant that it must be. */
int code_assume(Code *code, int value, Interval range);

/* ---- Statements ---- */

int code_put(Code *code, Statement statement);

/* Finds the same statement, or else puts it. */
int code_reuse(Code *code, Statement statement);
int code_number(Code *code, int64_t number);
int code_truth(Code *code, bool truth);
int code_argument(Code *code, int number);
int code_widen(Code *code, int value, int width);
int code_variable(Code *code, int initial);
int code_get(Code *code, int variable);
void code_set(Code *code, int variable, int value);

/* One element, at an index that counts elements of its type. */
int code_load(Code *code, Type type, int index);
void code_store(Code *code, int index, int value);

/* ---- Control ---- */

void code_require(Code *code, int condition, const DataCheck *check);
void code_open_if(Code *code, int condition);
int code_open_loop(Code *code, int start, int stop, int64_t step);
void code_open_vector(Code *code, int start, int stop);
void code_close(Code *code);

/* Leaves the block that was opened at this depth, if the condition holds. */
void code_leave(Code *code, int condition, int depth);

/* Drops what nothing uses, and moves operations out of the loops that do not change them. */
Kernel code_finish(Code *code, Arena *arena);

#endif
