/* StableHLO's products and convolutions. Each is a sum over the product of two views. */
#include "launcher/mlir/hlo.h"
#include "launcher/mlir/node.h"
#include "launcher/mlir/parser.h"

static void factors_convert(OpRun *step, shale_array *factors)
{
    const Element *element = step_result(step, 0)->element;
    /* A float result that is narrower than its factors is rounded only at the end. */
    for (int i = 0; i < 2; i++) {
        const Element *own = step_operand(step, i)->element;
        element = own->kind == element->kind && own->bits > element->bits ? own : element;
    }
    for (int i = 0; i < 2; i++)
        factors[i] = array_as(factors[i], element);
}

/* Contracts two arrays whose axes, like the result's, are labelled with loops. */
static shale_array product_record(OpRun *step, shale_array *factors, const Dims *loops)
{
    int labels[3][SHALE_MAX_DIMS];
    factors_convert(step, factors);
    return shale_einsum_by(
        2, factors,
        (const int *[]){dims_narrow(&loops[0], labels[0]), dims_narrow(&loops[1], labels[1])},
        loops[2].count, dims_narrow(&loops[2], labels[2]));
}

/* ---- dot_general and dot ---- */

static MlirValue *dot_in_node(OpRun *step, const Dims *paired, int batch_count, const Dims *shape)
{
    shale_loop *loop = step->run->node->loop;
    const Element *element = step_result(step, 0)->element;
    if (batch_count > 0 || paired[0].count != 1)
        step_lack(step, "a loop node multiplies only vectors and matrices");
    shale_array factors[2];
    for (int side = 0; side < 2; side++) {
        factors[side] = shale_loop_hold(loop, node_full(step, step->operands[side]));
        if (step_shape(step, side)->count == 2 && paired[side].at[0] == side)
            factors[side] = shale_loop_transpose(loop, factors[side]);
    }
    factors_convert(step, factors);
    shale_array product = array_as(shale_loop_matmul(loop, factors[0], factors[1]), element);
    return node_value(step, element, shape, shale_loop_hold(loop, product), IS_STEADY);
}

/* `paired` has each side's batch dimensions, and after them its contracted ones. */
static void dot_apply(OpRun *step, const Dims *paired, int batch_count)
{
    const Dims *shapes[2] = {step_shape(step, 0), step_shape(step, 1)};
    for (int side = 0; side < 2; side++)
        require_axes(step, "its batch and contracted dimensions", &paired[side],
                     shapes[side]->count);
    Dims shape = dims_pick(shapes[0], &paired[0]);
    const Dims other = dims_pick(shapes[1], &paired[1]);
    REQUIRE(step, shapes_agree(&shape, &other), "it pairs dimensions of sizes %s with %s",
            dims_phrase(&shape).text, dims_phrase(&other).text);
    int loop_count = paired[0].count;
    if (shapes[0]->count + shapes[1]->count - loop_count > SHALE_MAX_DIMS)
        step_lack(step, "a product may have at most %d loops", SHALE_MAX_DIMS);
    Dims loops[3] = {*shapes[0], *shapes[1], dims_others(&(Dims){0}, batch_count)};
    shape.count = batch_count;
    for (int side = 0; side < 2; side++) {
        for (int d = 0; d < shapes[side]->count; d++) {
            loops[side].at[d] = dims_find(&paired[side], d);
            if (loops[side].at[d] >= 0)
                continue;
            loops[side].at[d] = loops[2].at[loops[2].count++] = loop_count++;
            shape.at[shape.count++] = shapes[side]->at[d];
        }
    }
    require_result(step, 0, step_result(step, 0)->element, &shape);
    if (step->run && step->run->node)
        step->results[0] = dot_in_node(step, paired, batch_count, &shape);
    else if (step->run)
        step_give(
            step, 0,
            product_record(step, (shale_array[]){step_array(step, 0), step_array(step, 1)}, loops));
}

static void apply_dot_general(OpRun *step)
{
    static const char *const keys[2][2] = {
        {"lhs_batching_dimensions", "lhs_contracting_dimensions"},
        {"rhs_batching_dimensions", "rhs_contracting_dimensions"}};
    Dims paired[2];
    const int batch_count = step_dims(step, keys[0][0]).count;
    for (int side = 0; side < 2; side++) {
        paired[side] = step_dims_or(step, keys[side][0], batch_count, DYNAMIC);
        const Dims contracted = step_dims(step, keys[side][1]);
        REQUIRE(step, batch_count + contracted.count <= SHALE_MAX_DIMS,
                "it names too many dimensions");
        for (int i = 0; i < contracted.count; i++)
            paired[side].at[paired[side].count++] = contracted.at[i];
    }
    dot_apply(step, paired, batch_count);
}

static void apply_dot(OpRun *step)
{
    const int rank = step_shape(step, 0)->count;
    REQUIRE(step, rank <= 2 && step_shape(step, 1)->count <= 2, "it takes vectors and matrices");
    dot_apply(step, (Dims[]){{1, {rank - 1}}, {1, {0}}}, 0);
}

/* ---- Convolution ---- */

/* In a layout, the places of the two lettered dimensions come before those of the spatial ones. */
enum { BATCH, FEATURE, SPATIAL };
enum { KERNEL_OUTPUT, KERNEL_INPUT };

/* [b, 0, 1, f] */
static const Attribute *parse_layout(Parser *parser, const char *first, const char *second)
{
    const char *at = lex_here(parser);
    Dims roles = {0};
    lex_expect(parser, "[");
    for (; lex_next(parser, roles.count, "]"); roles.count++) {
        if (roles.count == SHALE_MAX_DIMS)
            parser_lack(parser, at, "a tensor may have at most %d dimensions", SHALE_MAX_DIMS);
        roles.at[roles.count] = lex_accept(parser, first) ? 0
                                : lex_accept(parser, second)
                                    ? 1
                                    : (int64_t)((uint64_t)lex_integer(parser) + SPATIAL);
    }
    Attribute *places = attribute_new(parser, ATTRIBUTE_LIST);
    for (int role = 0; role < roles.count || role < SPATIAL; role++) {
        if (dims_find(&roles, role) < 0)
            parser_refuse(parser, at, "this list needs %s, %s and spatial dimensions from 0 up",
                          first, second);
        attribute_append(parser, places, attribute_integer(parser, dims_find(&roles, role)));
    }
    return places;
}

const Attribute *parse_convolution_dimensions(Parser *parser)
{
    Attribute *layouts = attribute_new(parser, ATTRIBUTE_DICTIONARY);
    attribute_put(parser, layouts, span_of("input"), parse_layout(parser, "b", "f"));
    lex_expect(parser, "x");
    attribute_put(parser, layouts, span_of("kernel"), parse_layout(parser, "o", "i"));
    lex_expect(parser, "->");
    attribute_put(parser, layouts, span_of("output"), parse_layout(parser, "b", "f"));
    return layouts;
}

static void parse_convolution(Parser *parser, Operation *op)
{
    operation_put(parser, op, "dimension_numbers", parse_convolution_dimensions(parser));
    parse_format(parser, op, ", window = {");
    for (int i = 0; lex_next(parser, i, "}"); i++) {
        const int known = op->attributes.count;
        parse_format(parser, op,
                     "?( stride = $window_strides )? ?( pad = $padding )? "
                     "?( lhs_dilate = $lhs_dilation )? ?( rhs_dilate = $rhs_dilation )? "
                     "?( reverse = $window_reversal )?");
        if (op->attributes.count == known)
            lex_expected(parser, "stride, pad, lhs_dilate, rhs_dilate or reverse");
    }
}

typedef struct {
    Dims input, kernel, output; /* layouts */
    Dims strides, dilations, reversals;
    Padding padding; /* over all of the input's dimensions */
    int64_t feature_groups, batch_groups;
    Dims shape;
} Convolution;

static void convolution_read(OpRun *step, Convolution *c)
{
    const int rank = step_shape(step, 0)->count, spatial = rank - SPATIAL;
    REQUIRE(step, spatial >= 0 && step_shape(step, 1)->count == rank,
            "its operands must have one rank, of at least 2");
    Dims *layouts[] = {&c->input, &c->kernel, &c->output};
    for (int i = 0; i < 3; i++) {
        *layouts[i] =
            step_dims_or(step, (const char *[]){"input", "kernel", "output"}[i], rank, DYNAMIC);
        require_axes(step, "its dimension numbers", layouts[i], rank);
    }
    c->strides = step_dims_or(step, "window_strides", spatial, 1);
    c->dilations = step_dims_or(step, "rhs_dilation", spatial, 1);
    c->reversals = step_dims_or(step, "window_reversal", spatial, 0);
    c->feature_groups = step_integer_or(step, "feature_group_count", 1);
    c->batch_groups = step_integer_or(step, "batch_group_count", 1);
    Padding given = {.dilation = step_dims_or(step, "lhs_dilation", spatial, 1)};
    step_pairs(step, "padding", spatial, &given.low, &given.high);
    c->padding = (Padding){dims_filled(rank, 0), dims_filled(rank, 0), dims_filled(rank, 1)};
    for (int s = 0; s < spatial; s++) {
        const int64_t d = c->input.at[SPATIAL + s];
        c->padding.low.at[d] = given.low.at[s];
        c->padding.high.at[d] = given.high.at[s];
        c->padding.dilation.at[d] = given.dilation.at[s];
    }
}

static void convolution_measure(OpRun *step, Convolution *c)
{
    const Dims padded = padding_shape(step, &c->padding, step_shape(step, 0));
    const Dims input = dims_pick(&padded, &c->input),
               kernel = dims_pick(step_shape(step, 1), &c->kernel);
    REQUIRE(step,
            c->feature_groups > 0 && c->batch_groups > 0 &&
                (c->feature_groups == 1 || c->batch_groups == 1),
            "its group counts must be positive, and one of them 1");
    REQUIRE(step,
            input.at[BATCH] % c->batch_groups == 0 && input.at[FEATURE] % c->feature_groups == 0 &&
                kernel.at[KERNEL_OUTPUT] % (c->feature_groups * c->batch_groups) == 0,
            "its groups must divide the batch and the features");
    REQUIRE(step, input.at[FEATURE] / c->feature_groups == kernel.at[KERNEL_INPUT],
            "the kernel should have %" PRId64 " input features",
            input.at[FEATURE] / c->feature_groups);
    if (2 * input.count > SHALE_MAX_DIMS)
        step_lack(step, "it may have at most %d spatial dimensions", SHALE_MAX_DIMS / 2 - SPATIAL);
    c->shape.count = input.count;
    c->shape.at[c->output.at[BATCH]] = input.at[BATCH] / c->batch_groups;
    c->shape.at[c->output.at[FEATURE]] = kernel.at[KERNEL_OUTPUT];
    for (int d = SPATIAL; d < input.count; d++)
        c->shape.at[c->output.at[d]] =
            window_count(step, input.at[d], kernel.at[d], c->strides.at[d - SPATIAL],
                         c->dilations.at[d - SPATIAL]);
}

/* A view whose axes are labelled with loops. */
typedef struct {
    ViewTerms view;
    Dims loops;
} Factor;

static void factor_add(Factor *factor, int loop, int64_t extent, int64_t axis, int64_t step)
{
    view_add(&factor->view, axis, factor->loops.count, step);
    factor->view.shape.at[factor->view.shape.count++] = extent;
    factor->loops.at[factor->loops.count++] = loop;
}

static shale_array convolution_record(OpRun *step, const Convolution *c)
{
    /* The loops over the result's dimensions have those dimensions' roles for numbers. */
    enum { GROUP = SHALE_MAX_DIMS, CHANNEL, TAP };
    const Dims kernel = dims_pick(step_shape(step, 1), &c->kernel),
               output = dims_pick(&c->shape, &c->output);
    const int64_t groups = c->feature_groups * c->batch_groups, channels = kernel.at[KERNEL_INPUT];
    const int64_t features = output.at[FEATURE] / groups;
    Factor image = {0}, filter = {0};
    if (c->batch_groups > 1)
        factor_add(&image, GROUP, groups, c->input.at[BATCH], output.at[BATCH]);
    else
        factor_add(&image, GROUP, groups, c->input.at[FEATURE], channels);
    factor_add(&image, BATCH, output.at[BATCH], c->input.at[BATCH], 1);
    factor_add(&image, CHANNEL, channels, c->input.at[FEATURE], 1);
    factor_add(&filter, GROUP, groups, c->kernel.at[KERNEL_OUTPUT], features);
    factor_add(&filter, FEATURE, features, c->kernel.at[KERNEL_OUTPUT], 1);
    factor_add(&filter, CHANNEL, channels, c->kernel.at[KERNEL_INPUT], 1);
    Dims loops = {0};
    for (int d = 0; d < output.count; d++) {
        if (d == c->output.at[FEATURE])
            loops.at[loops.count++] = GROUP;
        loops.at[loops.count++] = dims_find(&c->output, d);
        if (d < SPATIAL)
            continue;
        const bool is_reversed = c->reversals.at[d - SPATIAL];
        factor_add(&image, d, output.at[d], c->input.at[d], c->strides.at[d - SPATIAL]);
        factor_add(&image, TAP + d, kernel.at[d], c->input.at[d], c->dilations.at[d - SPATIAL]);
        factor_add(&filter, TAP + d, kernel.at[d], c->kernel.at[d], is_reversed ? -1 : 1);
        filter.view.start[c->kernel.at[d]] = is_reversed ? kernel.at[d] - 1 : 0;
    }
    shale_array zero = shale_zeros(step->cx, step_operand(step, 0)->element->type, 0, NULL);
    shale_array factors[] = {view_apply(&image.view, padding_apply(step, &c->padding, 0, zero)),
                             view_apply(&filter.view, step_array(step, 1))};
    return array_reshape(product_record(step, factors, (Dims[]){image.loops, filter.loops, loops}),
                         &c->shape);
}

static void apply_convolution(OpRun *step)
{
    Convolution convolution = {0};
    convolution_read(step, &convolution);
    convolution_measure(step, &convolution);
    const Dims *shape = &convolution.shape;
    const Element *element = step_result(step, 0)->element;
    require_result(step, 0, element, shape);
    if (step->run)
        step_give(step, 0,
                  dims_product(shape) == 0
                      ? shale_zeros(step->cx, element->type, shape->count, shape->at)
                      : convolution_record(step, &convolution));
}

/* Every product is made at full precision, whatever is asked for. */
#define PRECISION "?( , precision = $precision_config )? ?( , algorithm = <> )? {} : F"

const Opcode hlo_product_opcodes[] = {
    {"stablehlo.dot_general", 2, 1, 0,
     "% , % ?( , batching_dims = $lhs_batching_dimensions x $rhs_batching_dimensions )? "
     ", contracting_dims = $lhs_contracting_dimensions x $rhs_contracting_dimensions " PRECISION,
     apply_dot_general, .traits = NEEDS_SHAPES | IN_NODES},
    {"stablehlo.dot", 2, 1, 0, "% , % " PRECISION, apply_dot, .traits = NEEDS_SHAPES | IN_NODES},
    {"stablehlo.convolution", 2, 1, 0, "( % , % ) dim_numbers = & {} : F", apply_convolution,
     NEEDS_SHAPES, .parse = parse_convolution},
    {0},
};
