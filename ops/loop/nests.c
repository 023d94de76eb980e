#include "ops/loop/nests.h"

enum {
    /* A loop this short is not worth vectors: its one partial vector goes a lane at a time. */
    MAX_NARROW_EXTENT = 7,
    /* Terms that are added in order before their sum joins the total, so that errors stay small. */
    SUM_BLOCK = 64 * LOOP_LANES
};

static const DataCheck NO_ELEMENTS = {ERROR_VALUE, "a reduction with no identity has no elements"};

typedef struct {
    Code *code;
    Strided shape;
    int vector_dim;        /* the innermost loop, if it is a vector loop; or NONE */
    int counter[MAX_DIMS]; /* of the open loops, and else NONE */
} InnerNest;

static DimSet all_of(const Strided *shape)
{
    return (1U << shape->ndim) - 1;
}

static int64_t most_of(const InnerNest *nest, int dim)
{
    return code_range(nest->code, nest->shape.extent[dim]).high;
}

static InnerNest nest_over(Code *code, const Strided *shape)
{
    InnerNest nest = {.code = code, .shape = *shape, .vector_dim = NONE};
    for (int d = 0; d < MAX_DIMS; d++)
        nest.counter[d] = NONE;
    return nest;
}

static int strided_operands(const InnerNest *nest, const Expression *expression, int dim)
{
    int count = 0;
    for (int i = 0; i < expression->operand_count; i++) {
        const Strided *operand = &expression->operands[i];
        count += operand->is_in_memory && !code_is(nest->code, operand->stride[dim], 0) &&
                 !code_is(nest->code, operand->stride[dim], 1);
    }
    return count;
}

/* Of the dimensions that are long enough, the one along which the fewest operands jump. */
static void choose_vector_dim(InnerNest *nest, const Expression *expression)
{
    for (int d = nest->shape.ndim; d--;)
        if (most_of(nest, d) > MAX_NARROW_EXTENT &&
            (nest->vector_dim == NONE || strided_operands(nest, expression, d) <
                                             strided_operands(nest, expression, nest->vector_dim)))
            nest->vector_dim = d;
}

static DimSet vector_set(const InnerNest *nest)
{
    return nest->vector_dim == NONE ? 0 : 1U << nest->vector_dim;
}

/* The vector loop, if it is among them, is the innermost. */
static void nest_open(InnerNest *nest, DimSet dims)
{
    Code *code = nest->code;
    for (int d = 0; d < nest->shape.ndim; d++)
        if (dims >> d & 1 && d != nest->vector_dim)
            nest->counter[d] = code_open_loop(code, code_number(code, 0), nest->shape.extent[d], 1);
    if (dims & vector_set(nest))
        code_open_vector(code, code_number(code, 0), nest->shape.extent[nest->vector_dim]);
}

static void nest_close(InnerNest *nest, DimSet dims)
{
    for (int d = 0; d < nest->shape.ndim; d++)
        if (dims >> d & 1) {
            nest->counter[d] = NONE;
            code_close(nest->code);
        }
}

static int index_at(const InnerNest *nest, const Strided *array)
{
    int index = array->offset;
    for (int d = 0; d < array->ndim; d++)
        if (nest->counter[d] != NONE)
            index = code_add(nest->code, index,
                             code_multiply(nest->code, nest->counter[d], array->stride[d]));
    return index;
}

static int put_wide_access(const InnerNest *nest, StatementKind kind, const Strided *array,
                           int value)
{
    Code *code = nest->code;
    int index = index_at(nest, array), stride = array->stride[nest->vector_dim];
    return code_put(code, (Statement){kind,
                                      0,
                                      array->type,
                                      LOOP_LANES,
                                      {index, code_is(code, stride, 1) ? NONE : stride, value},
                                      {.number = array->type}});
}

static int load_at(const InnerNest *nest, const Strided *array)
{
    if (!array->is_in_memory)
        return array->scalar;
    if (nest->vector_dim == NONE || code_is(nest->code, array->stride[nest->vector_dim], 0))
        return code_load(nest->code, array->type, index_at(nest, array));
    return put_wide_access(nest, DO_LOAD, array, NONE);
}

static void store_at(const InnerNest *nest, const Strided *array, int value)
{
    if (nest->vector_dim == NONE)
        code_store(nest->code, index_at(nest, array), value);
    else
        put_wide_access(nest, DO_STORE, array, code_widen(nest->code, value, LOOP_LANES));
}

static int value_at(const InnerNest *nest, const Expression *expression)
{
    int inputs[MAX_EXPRESSION_OPERANDS];
    for (int i = 0; i < expression->operand_count; i++)
        inputs[i] = load_at(nest, &expression->operands[i]);
    return code_body(nest->code, &expression->body, expression->yield, inputs);
}

static Type type_of(const Expression *expression)
{
    return expression->body.at[expression->yield].type;
}

static Expression *expression_of(Code *code, const Strided *value)
{
    Expression *expression = ARENA_NEW(code->arena, Expression, 1);
    expression->body = (Body){.at = ARENA_NEW(code->arena, Instruction, 1), .capacity = 1};
    expression->yield = body_leaf(&expression->body, OP_load, value->type, 0);
    expression->operands[expression->operand_count++] = *value;
    return expression;
}

Strided expression_shape(Code *code, const Expression *expression)
{
    Strided shape = {0};
    for (int i = 0; i < expression->operand_count; i++)
        strided_widen(code, &shape, &expression->operands[i]);
    return shape;
}

static InnerNest nest_for(LoopWriter *writer, Expression *expression, const Strided *shape)
{
    Code *code = &writer->code;
    InnerNest nest = nest_over(code, shape);
    for (int i = 0; i < expression->operand_count; i++) {
        expression->operands[i] = strided_broadcast(code, &expression->operands[i], shape);
        nest.shape.moves |= expression->operands[i].moves;
        writer_note_use(writer, &expression->operands[i]);
    }
    limit_points(writer, &nest.shape);
    return nest;
}

/* For a target that no operand conflicts with. */
static void write_all(LoopWriter *writer, Expression *expression, const Strided *target)
{
    InnerNest nest = nest_for(writer, expression, target);
    writer_note_use(writer, target);
    choose_vector_dim(&nest, expression);
    nest_open(&nest, all_of(target));
    store_at(&nest, target, code_cast(nest.code, value_at(&nest, expression), target->type));
    nest_close(&nest, all_of(target));
}

static Strided work_out(LoopWriter *writer, Expression *expression, bool may_be_kept)
{
    Code *code = &writer->code;
    Strided shape = expression_shape(code, expression);
    if (shape.ndim == 0) {
        InnerNest nest = nest_over(code, &shape);
        return strided_scalar(code, value_at(&nest, expression));
    }
    Strided array = temporary_new(writer, type_of(expression), &shape, may_be_kept);
    write_all(writer, expression, &array);
    return array;
}

Strided expression_hold(LoopWriter *writer, Expression *expression)
{
    return work_out(writer, expression, true);
}

static void note_write(LoopWriter *writer, const Strided *target)
{
    if (!target->is_in_memory || target->is_read_only)
        code_refuse(&writer->code, ERROR_VALUE, "assignment destination is read-only");
    writer->written = roots_union(writer->written, target->roots);
}

void expression_store(LoopWriter *writer, Expression *expression, const Strided *target)
{
    Code *code = &writer->code;
    note_write(writer, target);
    bool conflicts = false;
    for (int i = 0; i < expression->operand_count; i++) {
        Strided *operand = &expression->operands[i];
        Strided read = strided_broadcast(code, operand, target);
        if (target->ndim == 0 || !strided_conflict(code, target, &read))
            continue;
        /* A row or a column is less to copy than the result. */
        if (strided_most(code, operand) <= strided_most(code, target) / 4)
            *operand = work_out(writer, expression_of(code, operand), false);
        else
            conflicts = true;
    }
    if (conflicts) {
        Strided result = work_out(writer, expression, false);
        expression = expression_of(code, &result);
    }
    write_all(writer, expression, target);
}

/* ---- Reductions ---- */

static int identity_of(Code *code, Op op, Type type)
{
    Scalar identity = {0};
    if (!op_accepts(op, type) || !op_identity(op, type, &identity))
        code_refuse(code, ERROR_TYPE, "%s cannot reduce %s", op_info[op].name,
                    type_info[type].name);
    return code_constant(code, type, &identity);
}

static void accumulate(Code *code, Op op, int variable, int value)
{
    value = code_cast(code, value, code_type(code, variable));
    value = code_widen(code, value, code_width(code, variable));
    code_set(code, variable, code_apply(code, op, code_get(code, variable), value));
}

static int fold_lanes(Code *code, Op op, int value)
{
    Type type = code_type(code, value);
    for (int distance = LOOP_LANES / 2; distance; distance /= 2) {
        Statement swap = {DO_SWAP, 0, type, LOOP_LANES, {value, NONE, NONE}, {.number = distance}};
        value = code_apply(code, op, value, code_put(code, swap));
    }
    return code_put(code, (Statement){DO_FIRST, 0, type, 1, {value, NONE, NONE}, {0}});
}

static int new_accumulator(Code *code, Op op, Type type, int width)
{
    return code_variable(code, code_widen(code, identity_of(code, op, type), width));
}

/* Each run along the vector loop is folded by itself. Lanes that were carried from one to the next
 * would round otherwise on CPUs with narrower vectors. */
static void accumulate_run(InnerNest *nest, const Expression *expression, Op op, int total)
{
    Code *code = nest->code;
    int start = code_number(code, 0), stop = nest->shape.extent[nest->vector_dim];
    bool has_blocks = op == OP_add && most_of(nest, nest->vector_dim) > SUM_BLOCK;
    if (has_blocks) {
        start = code_open_loop(code, start, stop, SUM_BLOCK);
        stop =
            code_apply(code, OP_minimum, code_add(code, start, code_number(code, SUM_BLOCK)), stop);
    }
    int lanes = new_accumulator(code, op, type_of(expression), LOOP_LANES);
    code_open_vector(code, start, stop);
    accumulate(code, op, lanes, value_at(nest, expression));
    code_close(code);
    accumulate(code, op, total, fold_lanes(code, op, code_get(code, lanes)));
    if (has_blocks)
        code_close(code);
}

/* At one point of the other dimensions. The vector loop, if there is one, is among `axes`. */
static int reduce_in_registers(InnerNest *nest, const Expression *expression, Op op, DimSet axes)
{
    Code *code = nest->code;
    /* Many runs in turn would lose digits of a float32 total. */
    Type type = type_of(expression);
    bool is_long =
        op == OP_add && type == TYPE_FLOAT32 && strided_most(code, &nest->shape) > SUM_BLOCK;
    int total = new_accumulator(code, op, is_long ? TYPE_FLOAT64 : type, 1);
    nest_open(nest, axes & ~vector_set(nest));
    if (nest->vector_dim == NONE)
        accumulate(code, op, total, value_at(nest, expression));
    else
        accumulate_run(nest, expression, op, total);
    nest_close(nest, axes & ~vector_set(nest));
    return code_cast(code, code_get(code, total), type);
}

/* A temporary for the dimensions that are kept, and a view of it over all of them. */
static Strided new_result(LoopWriter *writer, Type type, const Strided *shape, DimSet axes,
                          Strided *spread)
{
    Code *code = &writer->code;
    Strided kept = {.moves = shape->moves};
    for (int d = 0; d < shape->ndim; d++)
        if (!(axes >> d & 1))
            kept.extent[kept.ndim++] = shape->extent[d];
    Strided result = temporary_new(writer, type, &kept, true);
    *spread = strided_view(code, &result);
    for (int d = 0, k = 0; d < shape->ndim; d++)
        strided_add_axis(code, spread, shape->extent[d],
                         axes >> d & 1 ? code_number(code, 0) : result.stride[k++]);
    return result;
}

static void require_elements(Code *code, const Strided *shape, DimSet axes)
{
    for (int d = 0; d < shape->ndim; d++)
        if (axes >> d & 1)
            code_require(code, code_apply(code, OP_less, code_number(code, 0), shape->extent[d]),
                         &NO_ELEMENTS);
}

Strided expression_reduce(LoopWriter *writer, Expression *expression, Op op, DimSet axes)
{
    Code *code = &writer->code;
    Strided shape = expression_shape(code, expression), spread;
    InnerNest nest = nest_for(writer, expression, &shape);
    choose_vector_dim(&nest, expression);
    if (op == OP_maximum || op == OP_minimum)
        require_elements(code, &shape, axes);
    DimSet kept = all_of(&shape) & ~axes;
    if (!kept)
        return strided_scalar(code, reduce_in_registers(&nest, expression, op, axes));

    Strided result = new_result(writer, type_of(expression), &shape, axes, &spread);
    if (kept & vector_set(&nest)) {
        Strided identity = strided_scalar(code, identity_of(code, op, result.type));
        write_all(writer, expression_of(code, &identity), &result);
        nest_open(&nest, all_of(&shape));
        int value = value_at(&nest, expression);
        store_at(&nest, &spread, code_apply(code, op, load_at(&nest, &spread), value));
        nest_close(&nest, all_of(&shape));
        return result;
    }
    nest_open(&nest, kept);
    int value = reduce_in_registers(&nest, expression, op, axes);
    code_store(code, index_at(&nest, &spread), value);
    nest_close(&nest, kept);
    return result;
}

static int locate_in_registers(InnerNest *nest, const Expression *expression, Op op, DimSet axes)
{
    Code *code = nest->code;
    int best = new_accumulator(code, op, type_of(expression), 1);
    int place = code_variable(code, code_number(code, 0));
    int count = code_variable(code, code_number(code, 0));
    nest_open(nest, axes);
    int value = value_at(nest, expression), old = code_get(code, best);
    int is_no_better = op == OP_maximum ? code_apply(code, OP_less_equal, value, old)
                                        : code_apply(code, OP_less_equal, old, value);
    int stays =
        code_apply(code, OP_bitwise_or, is_no_better, code_apply(code, OP_not_equal, old, old));
    int here = code_get(code, count);
    code_set(code, best, code_select(code, stays, old, value));
    code_set(code, place, code_select(code, stays, code_get(code, place), here));
    code_set(code, count, code_add(code, here, code_number(code, 1)));
    nest_close(nest, axes);
    return code_get(code, place);
}

Strided expression_locate(LoopWriter *writer, Expression *expression, Op op, DimSet axes)
{
    Code *code = &writer->code;
    Strided shape = expression_shape(code, expression), spread;
    InnerNest nest = nest_for(writer, expression, &shape);
    require_elements(code, &shape, axes);
    DimSet kept = all_of(&shape) & ~axes;
    if (!kept)
        return strided_scalar(code, locate_in_registers(&nest, expression, op, axes));
    Strided result = new_result(writer, TYPE_INT64, &shape, axes, &spread);
    nest_open(&nest, kept);
    int place = locate_in_registers(&nest, expression, op, axes);
    code_store(code, index_at(&nest, &spread), place);
    nest_close(&nest, kept);
    return result;
}

/* ---- Subscripts that are arrays ---- */

/* The extents of the result; and of the indices, which it broadcasts together. */
static Strided picked_shape(Code *code, Picking *picking, Strided *common)
{
    *common = (Strided){0};
    for (int i = 0; i < picking->count; i++)
        strided_widen(code, common, &picking->indices[i]);
    for (int i = 0; i < picking->count; i++)
        picking->indices[i] = strided_broadcast(code, &picking->indices[i], common);
    Strided shape = {.moves = common->moves || picking->array.moves};
    for (int d = 0; d < picking->array.ndim; d++) {
        for (int c = 0; d == picking->axis && c < common->ndim; c++)
            strided_add_axis(code, &shape, common->extent[c], NONE);
        if (d < picking->axis || d >= picking->axis + picking->count)
            strided_add_axis(code, &shape, picking->array.extent[d], NONE);
    }
    return shape;
}

/* What is left of an array at one point of the `count` axes from `axis` on. */
static Strided part_at(Code *code, const Strided *array, int axis, int count, const int *indices)
{
    if (!array->is_in_memory)
        return *array;
    Strided part = strided_view(code, array);
    for (int d = 0; d < array->ndim; d++)
        if (d >= axis && d < axis + count)
            strided_pick(code, &part, array, d, indices[d - axis]);
        else
            strided_add_axis(code, &part, array->extent[d], array->stride[d]);
    return part;
}

static void move_picked(LoopWriter *writer, const Picking *picking, const Strided *common,
                        const Strided *dense, bool reads)
{
    Code *code = &writer->code;
    InnerNest nest = nest_over(code, common);
    nest_open(&nest, all_of(common));
    int indices[MAX_DIMS];
    for (int i = 0; i < picking->count; i++) {
        writer_note_use(writer, &picking->indices[i]);
        indices[i] = code_index(code, load_at(&nest, &picking->indices[i]));
    }
    Strided picked = part_at(code, &picking->array, picking->axis, picking->count, indices);
    Strided other = part_at(code, dense, picking->axis, common->ndim, nest.counter);
    write_all(writer, expression_of(code, reads ? &picked : &other), reads ? &other : &picked);
    nest_close(&nest, all_of(common));
}

Strided picking_read(LoopWriter *writer, Picking *picking)
{
    Strided common, shape = picked_shape(&writer->code, picking, &common);
    Strided result = temporary_new(writer, picking->array.type, &shape, true);
    move_picked(writer, picking, &common, &result, true);
    return result;
}

void picking_write(LoopWriter *writer, Picking *picking, const Strided *values)
{
    Code *code = &writer->code;
    note_write(writer, &picking->array);
    for (Strided *index = picking->indices; index < picking->indices + picking->count; index++)
        if (roots_meet(index->roots, picking->array.roots))
            *index = work_out(writer, expression_of(code, index), false);
    Strided common, shape = picked_shape(code, picking, &common);
    limit_points(writer, &shape);
    Strided spread = strided_broadcast(code, values, &shape);
    move_picked(writer, picking, &common, &spread, false);
}
