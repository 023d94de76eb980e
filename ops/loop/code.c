#include "ops/loop/code.h"

#include "ops/graph/space.h"

void code_begin(Code *code, Arena *arena, Error *error)
{
    *code = (Code){.arena = arena, .error = error, .work = NONE};
    code->kernel = (Kernel){.buffers = ARENA_NEW(arena, BufferUse, TYPE_COUNT),
                            .buffer_count = TYPE_COUNT,
                            .lanes = LOOP_LANES,
                            .vector_dim = NONE};
    for (Type type = 0; type < TYPE_COUNT; type++)
        code->kernel.buffers[type] = (BufferUse){type, true};
}

void code_refuse(Code *code, ErrorCode error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(code->error, error, format, arguments);
    va_end(arguments);
    longjmp(*code->arena->escape, 1);
}

int code_put(Code *code, Statement statement)
{
    int at = code->kernel.statements.count;
    if (at == MAX_LOOP_STATEMENTS)
        code_refuse(code, ERROR_UNSUPPORTED, "its body is too long");
    bool varies = statement.kind == DO_LOOP ||
                  (code->depth > 0 && statement.kind != DO_OP && statement.kind != DO_ARGUMENT);
    for (int k = 0; k < 3; k++) {
        const Knowledge *input = statement.in[k] == NONE ? NULL : &code->known.at[statement.in[k]];
        if (input && !input->is_visible)
            code_refuse(code, ERROR_VALUE,
                        "a value is used after the block that made it; keep it in a variable");
        varies |= input && input->varies;
    }
    Interval range = statement.type == TYPE_BOOL ? (Interval){0, 1} : ANY_INTEGER;
    *LIST_PUSH(code->arena, code->kernel.statements) = statement;
    *LIST_PUSH(code->arena, code->known) = (Knowledge){range, at, 0, true, varies};
    if (code->depth > 0)
        code->open[code->depth - 1].weight++;
    return at;
}

int code_reuse(Code *code, Statement statement)
{
    for (int i = code->reusable.count; i--;) {
        const Statement *other = &code->kernel.statements.at[code->reusable.at[i]];
        if (other->immediate.bits == statement.immediate.bits &&
            !memcmp(other, &statement, offsetof(Statement, immediate)))
            return code->reusable.at[i];
    }
    int at = code_put(code, statement);
    *LIST_PUSH(code->arena, code->reusable) = at;
    return at;
}

static Statement constant(Type type, int64_t number)
{
    return (Statement){DO_OP, OP_constant, type, 1, {NONE, NONE, NONE}, {.number = number}};
}

static int known_constant(Code *code, Type type, int64_t number)
{
    int at = code_reuse(code, constant(type, number));
    code->known.at[at] = (Knowledge){{number, number}, NONE, number, true, false};
    return at;
}

int code_number(Code *code, int64_t number)
{
    return known_constant(code, TYPE_INT64, number);
}

int code_truth(Code *code, bool truth)
{
    return known_constant(code, TYPE_BOOL, truth);
}

int code_assume(Code *code, int value, Interval range)
{
    Interval old = code_range(code, value);
    Interval both = {max64(old.low, range.low), min64(old.high, range.high)};
    /* With nothing in both, this code never runs. */
    if (both.low > both.high)
        return value;
    if (both.low != old.low || both.high != old.high) {
        *LIST_PUSH(code->arena, code->narrowings) = (Narrowing){value, old};
        code->known.at[value].range = both;
    }
    return both.low == both.high ? known_constant(code, code_type(code, value), both.low) : value;
}

int code_argument(Code *code, int number)
{
    code->kernel.argument_count = (int)max64(code->kernel.argument_count, number + 1);
    return code_reuse(
        code, (Statement){DO_ARGUMENT, 0, TYPE_INT64, 1, {NONE, NONE, NONE}, {.number = number}});
}

/* A statement of the type and width of its first input. */
static Statement like(const Code *code, StatementKind kind, int a, int b)
{
    return (Statement){kind,         0,  code_type(code, a), (uint8_t)code_width(code, a),
                       {a, b, NONE}, {0}};
}

int code_widen(Code *code, int value, int width)
{
    Statement splat = like(code, DO_SPLAT, value, NONE);
    splat.width = (uint8_t)width;
    return code_width(code, value) == width ? value : code_reuse(code, splat);
}

int code_variable(Code *code, int initial)
{
    return code_put(code, like(code, DO_VARIABLE, initial, NONE));
}

int code_get(Code *code, int variable)
{
    return code_put(code, like(code, DO_GET, variable, NONE));
}

void code_set(Code *code, int variable, int value)
{
    code_put(code, like(code, DO_SET, variable, value));
}

int code_load(Code *code, Type type, int index)
{
    return code_put(code, (Statement){DO_LOAD, 0, type, 1, {index, NONE, NONE}, {.number = type}});
}

void code_store(Code *code, int index, int value)
{
    Type type = code_type(code, value);
    code_put(code, (Statement){DO_STORE, 0, type, 1, {index, NONE, value}, {.number = type}});
}

void code_require(Code *code, int condition, const DataCheck *check)
{
    if (code_is(code, condition, true))
        return;
    code_put(code,
             (Statement){DO_REQUIRE, 0, TYPE_BOOL, 1, {condition, NONE, NONE}, {.check = check}});
    code_assume(code, condition, (Interval){true, true});
}

static void open_block(Code *code, StatementKind kind, int a, int b, int64_t step)
{
    if (code->depth == MAX_NESTING)
        code_refuse(code, ERROR_UNSUPPORTED, "it is nested too deeply");
    int opener =
        code_put(code, (Statement){kind, 0, TYPE_INT64, 1, {a, b, NONE}, {.number = step}});
    code->open[code->depth++] =
        (OpenBlock){opener, code->reusable.count, code->narrowings.count, 0, NONE};
}

void code_open_if(Code *code, int condition)
{
    open_block(code, DO_IF, condition, NONE, 0);
}

static int put_arithmetic(Code *code, Op op, int a, int b)
{
    return code_put(code, (Statement){DO_OP, op, TYPE_INT64, 1, {a, b, NONE}, {0}});
}

static void add_work(Code *code, int amount)
{
    if (code->work != NONE)
        code_set(code, code->work,
                 put_arithmetic(code, OP_add, code_get(code, code->work), amount));
}

int code_open_loop(Code *code, int start, int stop, int64_t step)
{
    int64_t low = code_range(code, start).low, end = code_range(code, stop).high;
    open_block(code, DO_LOOP, start, stop, step);
    OpenBlock *loop = &code->open[code->depth - 1];
    loop->weight_constant = code_put(code, constant(TYPE_INT64, 0));
    add_work(code, loop->weight_constant);
    return code_assume(code, loop->opener, (Interval){low, end > low ? end - 1 : low});
}

/* A vector of elements weighs as much as one narrow statement does. */
void code_open_vector(Code *code, int start, int stop)
{
    int weight = code_put(code, constant(TYPE_INT64, 0));
    int count = put_arithmetic(code, OP_subtract, stop, start);
    int shift = code_number(code, __builtin_ctz(LOOP_LANES));
    count = put_arithmetic(code, OP_add, put_arithmetic(code, OP_right_shift, count, shift),
                           code_number(code, 1));
    add_work(code, put_arithmetic(code, OP_multiply, count, weight));
    open_block(code, DO_VECTOR, start, stop, 0);
    code->open[code->depth - 1].weight_constant = weight;
}

void code_close(Code *code)
{
    int end = code_put(code, (Statement){DO_END, 0, TYPE_BOOL, 1, {NONE, NONE, NONE}, {0}});
    const OpenBlock *block = &code->open[--code->depth];
    for (int at = block->opener; at <= end; at++)
        code->known.at[at].is_visible = false;
    code->reusable.count = block->reusable_count;
    while (code->narrowings.count > block->narrowing_count) {
        const Narrowing *narrowing = &code->narrowings.at[--code->narrowings.count];
        code->known.at[narrowing->value].range = narrowing->range;
    }
    if (block->weight_constant != NONE)
        code->kernel.statements.at[block->weight_constant].immediate.number = block->weight;
    else if (code->depth > 0)
        code->open[code->depth - 1].weight += block->weight;
}

void code_leave(Code *code, int condition, int depth)
{
    Immediate opener = {.number = code->open[depth].opener};
    if (!code_is(code, condition, false))
        code_put(code, (Statement){DO_LEAVE, 0, TYPE_BOOL, 1, {condition, NONE, NONE}, opener});
}
