/* stablehlo.reduce and stablehlo.reduce_window. */
#include "launcher/mlir/hlo.h"
#include "launcher/mlir/node.h"
#include "launcher/mlir/parser.h"

/* A window of up to this many elements is written out, in order, and fuses like a stencil. */
enum { MAX_UNROLLED_WINDOW = 16 };

/* ---- Syntax ---- */

/* (%a init: %x), (%b init: %y), which are the operands %a, %b, %x, %y. */
static void parse_pairs(Parser *parser, Operation *op)
{
    Operation pairs = {0};
    do
        parse_format(parser, &pairs, "( % init : % )");
    while (lex_accept(parser, ","));
    for (int side = 0; side < 2; side++)
        for (int i = side; i < pairs.operands.count; i += 2)
            APPEND(parser->module, op->operands, pairs.operands.at[i]);
}

/* reducer(%a: t, %x: t) (%b: u, %y: u) {...}, whose arguments are in that same order. */
static void parse_reducer(Parser *parser, Operation *op)
{
    Parameters sides[2] = {{0}};
    lex_expect(parser, "reducer");
    while (lex_accept(parser, "(")) {
        for (int side = 0; side < 2; side++) {
            parse_typed_parameter(parser, &sides[side]);
            lex_expect(parser, side ? ")" : ",");
        }
    }
    for (int i = 0; i < sides[1].count; i++)
        APPEND(parser->module, sides[0], sides[1].at[i]);
    parse_region(parser, op, &sides[0]);
}

static void parse_reduce(Parser *parser, Operation *op)
{
    parse_pairs(parser, op);
    if (lex_accept(parser, "applies")) {
        const MlirType *type = op->operands.at[op->operands.count - 1]->type;
        parse_implied_region(parser, op, (Types){2, (const MlirType *[]){type, type}}, type);
    }
    parse_format(parser, op, "across dimensions = $dimensions {} : F");
    if (op->region_count == 0)
        parse_reducer(parser, op);
}

/* ---- What both have ---- */

void require_combiner(OpRun *step, int count)
{
    MlirType *singles = step_take(step, count, sizeof *singles);
    const MlirType **types = step_take(step, 2 * count, sizeof(void *));
    for (int i = 0; i < count; i++) {
        const Element *from = step_operand(step, i)->element, *to = step_result(step, i)->element;
        REQUIRE(step,
                (from->kind == to->kind || (from->kind & INTEGER && to->kind & INTEGER)) &&
                    from->bits <= to->bits,
                "it cannot make %s from %s", to->name, from->name);
        singles[i] = (MlirType){to, true, {0}};
        types[i] = types[count + i] = &singles[i];
    }
    require_region(step, 0, (Types){2 * count, types}, (Types){count, types});
}

/* Checks the inputs and their initial values, and returns how many there are of each. */
static int inputs_verify(OpRun *step)
{
    const int count = step->op->results.count;
    REQUIRE(step, count > 0, "it needs a result");
    if (count > SHALE_MAX_REDUCED)
        step_lack(step, "it may reduce at most %d arrays together", SHALE_MAX_REDUCED);
    require_operand_count(step, 2 * count);
    for (int i = 0; i < count; i++) {
        require_shape(step, i, step_shape(step, 0));
        require_single(step, count + i, step_operand(step, count + i)->element);
    }
    if (!step->run || step->op->is_dynamic)
        require_combiner(step, count);
    return count;
}

static void require_results(OpRun *step, const Dims *shape)
{
    for (int i = 0; i < step->op->results.count; i++)
        require_result(step, i, step_result(step, i)->element, shape);
}

static shale_array step_initial(OpRun *step, int index)
{
    return array_as(step_array(step, step->op->results.count + index),
                    step_result(step, index)->element);
}

static void step_give_initials(OpRun *step, const Dims *shape)
{
    for (int i = 0; i < step->op->results.count; i++)
        step_give(step, i, array_broadcast(step_initial(step, i), shape));
}

static void combine_by_region(const shale_array *left, const shale_array *right,
                              shale_array *combined, void *user)
{
    OpRun *step = user;
    const int count = step->op->results.count;
    shale_array arguments[2 * SHALE_MAX_REDUCED];
    for (int i = 0; i < count; i++) {
        arguments[i] = left[i];
        arguments[count + i] = right[i];
    }
    region_lift(step, step->op->regions[0], arguments, combined);
}

/* JAX's argmax keeps its left NaN, and so counts on the order that Shale does not keep. But its
 * last input is the position, by which each pair can be put back in order. */
static void combine_by_position(const shale_array *left, const shale_array *right,
                                shale_array *combined, void *user)
{
    const int count = ((OpRun *)user)->op->results.count;
    shale_array is_swapped = shale_greater(left[count - 1], right[count - 1]);
    shale_array earlier[SHALE_MAX_REDUCED], later[SHALE_MAX_REDUCED];
    for (int i = 0; i < count; i++) {
        earlier[i] = shale_where(is_swapped, right[i], left[i]);
        later[i] = shale_where(is_swapped, left[i], right[i]);
    }
    combine_by_region(earlier, later, combined, user);
}

static bool inputs_end_with_position(const Operation *op)
{
    return op->results.count > 1 &&
           variable_is_made_by(op->operands.at[op->results.count - 1], "stablehlo.iota");
}

/* A traced combiner's identities must come from the host. */
static shale_array identity_fetch(OpRun *step, int index)
{
    const MlirValue *value = step->operands[step->op->results.count + index];
    const Element *element = step_result(step, index)->element;
    shale_array initial = step_initial(step, index);
    if (value->is_literal && value->type.element == element)
        return initial;
    double bytes[2] = {0};
    shale_to_host(initial, bytes);
    return shale_from_host(step->cx, element->type, 0, NULL, bytes);
}

/* Reduces the `axes` of `view` of each of the `inputs`. */
static void reduction_record(OpRun *step, const shale_array *inputs, const ViewTerms *view,
                             const Dims *axes)
{
    const int count = step->op->results.count;
    const shale_ufunc *reducer = region_reducer(step->op->regions[0]);
    shale_combiner *combine =
        inputs_end_with_position(step->op) ? combine_by_position : combine_by_region;
    int loops[SHALE_MAX_DIMS];
    shale_nest_operand operands[SHALE_MAX_REDUCED];
    shale_nest_result results[SHALE_MAX_REDUCED];
    shale_array reduced[SHALE_MAX_REDUCED];
    for (int i = 0; i < count; i++) {
        operands[i] = (shale_nest_operand){array_as(inputs[i], step_result(step, i)->element),
                                           view->start, view->term_count, view->terms};
        results[i] = (shale_nest_result){axes->count, dims_narrow(axes, loops), reducer, {0}};
        if (!reducer)
            results[i].initial = identity_fetch(step, i);
        else if (reducer != shale_ufunc_find("add") || !step->operands[count + i]->is_zero)
            results[i].initial = step_initial(step, i);
    }
    shale_generic(step->cx,
                  &(shale_nest){view->shape.count, view->shape.at, count, operands, count, results,
                                NULL, combine, step},
                  reduced);
    for (int i = 0; i < count; i++)
        step_give(step, i, reduced[i]);
}

/* The same, one step of the `axes` at a time, starting from the initial values. */
static void reduction_unroll(OpRun *step, const shale_array *inputs, const ViewTerms *view,
                             const Dims *axes)
{
    const int count = step->op->results.count;
    const Dims trips = dims_pick(&view->shape, axes);
    shale_array totals[SHALE_MAX_REDUCED], parts[SHALE_MAX_REDUCED];
    for (int i = 0; i < count; i++)
        totals[i] = step_initial(step, i);
    Dims point = dims_filled(trips.count, 0);
    ViewTerms part;
    do {
        part = *view;
        Dims held = dims_filled(view->shape.count, DYNAMIC);
        for (int i = 0; i < axes->count; i++)
            held.at[axes->at[i]] = point.at[i];
        view_hold(&part, &held);
        view_drop(&part, axes);
        for (int i = 0; i < count; i++)
            parts[i] = array_as(view_apply(&part, inputs[i]), step_result(step, i)->element);
        combine_by_region(totals, parts, totals, step);
    } while (dims_advance(&point, &trips));
    for (int i = 0; i < count; i++)
        step_give(step, i, array_broadcast(totals[i], &part.shape));
}

/* ---- The operations ---- */

/* The loop node's name for a plain reducer, or NULL. */
static const char *reducer_in_node(const MlirRegion *region, const Element *element)
{
    static const struct {
        const char *ufunc, *name;
        Kind kinds;
    } rows[] = {{"add", "sum", ANY_KIND},        {"multiply", "prod", ANY_KIND},
                {"maximum", "max", ANY_KIND},    {"minimum", "min", ANY_KIND},
                {"bitwise_and", "all", BOOLEAN}, {"bitwise_or", "any", BOOLEAN}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (region_reducer(region) == shale_ufunc_find(rows[i].ufunc) &&
            element->kind & rows[i].kinds)
            return rows[i].name;
    return NULL;
}

static void reduction_in_node(OpRun *step, const Dims *axes, const Dims *shape)
{
    const MlirRegion *region = step->op->regions[0];
    const Element *element = step_result(step, 0)->element;
    const char *name = reducer_in_node(region, element);
    if (!name || axes->count == 0)
        step_lack(step, "a loop node has only plain reductions");
    int loops[SHALE_MAX_DIMS];
    shale_array input = array_as(node_full(step, step->operands[0]), element);
    shale_array total = shale_loop_reduce(step->run->node->loop, name, input, axes->count,
                                          dims_narrow(axes, loops));
    step->results[0] = node_combined(
        step, region, node_value(step, element, &(Dims){0}, step_initial(step, 0), IS_STEADY),
        node_value(step, element, shape, array_as(total, element), READS_ARRAYS));
}

static void apply_reduce(OpRun *step)
{
    const int count = inputs_verify(step);
    ViewTerms view = {.shape = *step_shape(step, 0)};
    const Dims axes = step_dims(step, "dimensions");
    require_axes(step, "its dimensions", &axes, view.shape.count);
    const Dims kept = dims_others(&axes, view.shape.count), shape = dims_pick(&view.shape, &kept);
    require_results(step, &shape);
    if (!step->run)
        return;
    if (step->run->node) {
        reduction_in_node(step, &axes, &shape);
        return;
    }
    shale_array inputs[SHALE_MAX_REDUCED];
    for (int i = 0; i < count; i++)
        inputs[i] = step_array(step, i);
    for (int d = 0; d < view.shape.count; d++)
        view_add(&view, d, d, 1);
    if (dims_product(&view.shape) == 0)
        step_give_initials(step, &shape);
    else
        (axes.count ? reduction_record : reduction_unroll)(step, inputs, &view, &axes);
}

typedef struct {
    Padding padding;
    Dims sizes, strides, dilations;
} Windows;

/* JAX writes a running total as windows that reach back to the start, which would take quadratic
 * time. Returns false if these are anything else. */
static bool windows_scan(OpRun *step, const Windows *windows, const Dims *shape)
{
    const shale_ufunc *reducer = region_reducer(step->op->regions[0]);
    const Padding *padding = &windows->padding;
    int axis = -1;
    for (int d = 0; d < shape->count; d++) {
        const int64_t size = windows->sizes.at[d], low = padding->low.at[d],
                      high = padding->high.at[d];
        if (windows->strides.at[d] != 1 || windows->dilations.at[d] != 1 ||
            padding->dilation.at[d] != 1 || low + high != size - 1 || (low != 0 && high != 0) ||
            (size > 1 && (axis >= 0 || size < shape->at[d])))
            return false;
        axis = size > 1 ? d : axis;
    }
    if (!reducer || axis < 0)
        return false;
    const int flips = padding->high.at[axis] > 0;
    shale_array totals =
        shale_apply_accumulate(reducer, shale_flip(step_array(step, 0), flips, &axis), axis,
                               step_result(step, 0)->element->type);
    step_give(step, 0,
              shale_apply(reducer,
                          (shale_array[]){step_initial(step, 0), shale_flip(totals, flips, &axis)},
                          NULL));
    return true;
}

static void windows_reduce(OpRun *step, const Windows *windows, const Dims *shape)
{
    const bool unrolls = (uint64_t)dims_product(&windows->sizes) <= MAX_UNROLLED_WINDOW;
    if (!unrolls && windows_scan(step, windows, step_shape(step, 0)))
        return;
    ViewTerms view = {.shape = *shape};
    Dims axes = {0};
    for (int d = 0; d < shape->count; d++) {
        view_add(&view, d, d, windows->strides.at[d]);
        if (windows->sizes.at[d] == 1)
            continue;
        if (view.shape.count == SHALE_MAX_DIMS)
            step_lack(step, "the result and the window have more than %d dimensions",
                      SHALE_MAX_DIMS);
        axes.at[axes.count++] = view.shape.count;
        view_add(&view, d, view.shape.count, windows->dilations.at[d]);
        view.shape.at[view.shape.count++] = windows->sizes.at[d];
    }
    shale_array inputs[SHALE_MAX_REDUCED];
    for (int i = 0; i < step->op->results.count; i++)
        inputs[i] = padding_apply(step, &windows->padding, i, step_initial(step, i));
    (unrolls ? reduction_unroll : reduction_record)(step, inputs, &view, &axes);
}

static void apply_reduce_window(OpRun *step)
{
    inputs_verify(step);
    const int rank = step_shape(step, 0)->count;
    Windows windows = {.sizes = step_dims_or(step, "window_dimensions", rank, DYNAMIC)};
    windows.strides = step_dims_or(step, "window_strides", rank, 1);
    windows.dilations = step_dims_or(step, "window_dilations", rank, 1);
    windows.padding.dilation = step_dims_or(step, "base_dilations", rank, 1);
    step_pairs(step, "padding", rank, &windows.padding.low, &windows.padding.high);
    Dims shape = padding_shape(step, &windows.padding, step_shape(step, 0));
    for (int d = 0; d < rank; d++) {
        REQUIRE(step, windows.sizes.at[d] > 0, "a window's sizes must be positive");
        shape.at[d] = window_count(step, shape.at[d], windows.sizes.at[d], windows.strides.at[d],
                                   windows.dilations.at[d]);
    }
    require_results(step, &shape);
    if (step->run && dims_product(&shape) == 0)
        step_give_initials(step, &shape);
    else if (step->run)
        windows_reduce(step, &windows, &shape);
}

const Opcode hlo_reduce_opcodes[] = {
    {"stablehlo.reduce", MANY, MANY, 1, "&", apply_reduce, NEEDS_SHAPES | IN_NODES,
     "stablehlo.return", .parse = parse_reduce},
    {"stablehlo.reduce_window", MANY, MANY, 1, NULL, apply_reduce_window, NEEDS_SHAPES,
     .terminator = "stablehlo.return"},
    {0},
};
