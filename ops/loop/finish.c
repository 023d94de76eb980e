/* Tidies a loop's kernel. A compiler would do the same, but the interpreter does not. */
#include "ops/graph/space.h"
#include "ops/loop/code.h"

static bool is_pure(const Statement *statement)
{
    return statement->kind == DO_OP || statement->kind == DO_ARGUMENT;
}

static bool only_gives_a_value(const Statement *statement)
{
    StatementKind kind = statement->kind;
    return is_pure(statement) || kind == DO_LOAD || kind == DO_IOTA || kind == DO_SPLAT ||
           kind == DO_GET || kind == DO_VARIABLE;
}

static bool *find_needed(const Kernel *kernel, Arena *arena)
{
    bool *is_needed = ARENA_NEW(arena, bool, kernel->statements.count);
    bool *is_read = ARENA_NEW(arena, bool, kernel->statements.count);
    for (int at = 0; at < kernel->statements.count; at++)
        if (kernel->statements.at[at].kind == DO_GET)
            is_read[kernel->statements.at[at].in[0]] = true;
    for (int at = kernel->statements.count; at--;) {
        const Statement *statement = &kernel->statements.at[at];
        is_needed[at] |=
            statement->kind == DO_SET ? is_read[statement->in[0]] : !only_gives_a_value(statement);
        for (int k = 0; k < 3 && is_needed[at]; k++)
            if (statement->in[k] != NONE)
                is_needed[statement->in[k]] = true;
    }
    return is_needed;
}

/* For each statement, the one that it goes before: itself, or the outermost loop that it can leave.
 * Operations cannot fail, so it does no harm if that loop never runs. */
static int *find_places(const Kernel *kernel, Arena *arena)
{
    const Statement *statements = kernel->statements.at;
    int *places = ARENA_NEW(arena, int, kernel->statements.count);
    int *depths = ARENA_NEW(arena, int, kernel->statements.count);
    int open[MAX_NESTING] = {0}, depth = 0;
    for (int at = 0; at < kernel->statements.count; at++) {
        const Statement *statement = &statements[at];
        if (statement->kind == DO_END)
            depth--;
        else if (statement->kind >= DO_LOOP)
            open[depth++] = at;
        int least = is_pure(statement) && statement->width == 1 ? 0 : depth;
        for (int k = 0; k < 3; k++)
            if (statement->in[k] != NONE)
                least = (int)max64(least, depths[statement->in[k]]);
        while (least < depth && statements[open[least]].kind == DO_IF)
            least++;
        depths[at] = (int)min64(least, depth);
        places[at] = least < depth ? open[least] : at;
    }
    return places;
}

static void move_statement(Kernel *to, const Kernel *from, int at, int *renamed)
{
    Statement statement = from->statements.at[at];
    for (int k = 0; k < 3; k++)
        statement.in[k] = statement.in[k] == NONE ? NONE : renamed[statement.in[k]];
    if (statement.kind == DO_LEAVE)
        statement.immediate.number = renamed[statement.immediate.number];
    renamed[at] = to->statements.count;
    to->statements.at[to->statements.count++] = statement;
}

Kernel code_finish(Code *code, Arena *arena)
{
    const Kernel *draft = &code->kernel;
    const bool *is_needed = find_needed(draft, code->arena);
    const int *places = find_places(draft, code->arena);
    int *renamed = ARENA_NEW(code->arena, int, draft->statements.count);
    Kernel kernel = kernel_copy(draft, arena);
    kernel.statements.count = 0;
    for (int at = 0; at < draft->statements.count; at++) {
        StatementKind kind = draft->statements.at[at].kind;
        int end = kind == DO_LOOP || kind == DO_VECTOR ? kernel_block_end(draft, at) : at;
        for (int inner = at + 1; inner < end; inner++)
            if (is_needed[inner] && places[inner] == at)
                move_statement(&kernel, draft, inner, renamed);
        if (is_needed[at] && places[at] == at)
            move_statement(&kernel, draft, at, renamed);
    }
    return kernel;
}
