/* The element-wise operations of StableHLO and CHLO. Where the specification leaves a result open,
 * as for a division by zero, it is XLA's. */
#include "launcher/mlir/hlo.h"
#include "launcher/mlir/parser.h"

static bool array_is_integer(shale_array a)
{
    shale_integer_info info;
    return shale_iinfo(shale_dtype(a), &info);
}

static shale_array formula_divide(shale_array a, shale_array b)
{
    if (!array_is_integer(a))
        return shale_divide(a, b);
    shale_array all_ones = shale_invert(shale_zeros(a.context, shale_dtype(a), 0, NULL));
    return shale_where(shale_equal(b, formula_integer(b, 0)), all_ones, shale_trunc_divide(a, b));
}

static shale_array formula_remainder(shale_array a, shale_array b)
{
    shale_array rest = shale_fmod(a, b);
    return array_is_integer(a) ? shale_where(shale_equal(b, formula_integer(b, 0)), a, rest) : rest;
}

/* A zero keeps its sign. */
static shale_array formula_sign(shale_array a)
{
    return shale_where(shale_equal(a, formula_integer(a, 0)), a, shale_sign(a));
}

static shale_array formula_is_positive_infinity(shale_array a)
{
    return shale_equal(a, shale_scalar(a.context, __builtin_inf()));
}

static shale_array formula_is_negative_infinity(shale_array a)
{
    return shale_equal(a, shale_scalar(a.context, -__builtin_inf()));
}

/* Only the result's type need be spelled. */
static void parse_complex(Parser *parser, Operation *op)
{
    parse_format(parser, op, lex_peek(parser) == '(' ? "F" : "R");
}

Comparison comparison_read(OpRun *step)
{
    static const char *const directions[] = {"EQ", "NE", "GE", "GT", "LE", "LT", NULL};
    static const int outcomes[] = {IF_EQUAL,   15 & ~IF_EQUAL,     IF_GREATER | IF_EQUAL,
                                   IF_GREATER, IF_LESS | IF_EQUAL, IF_LESS};
    static const char *const types[] = {"NOTYPE", "FLOAT",    "TOTALORDER",
                                        "SIGNED", "UNSIGNED", NULL};
    static const Kind kinds[] = {ANY_KIND, INEXACT, REAL, SIGNLESS | SIGNED, BOOLEAN | UNSIGNED};
    const int type = operation_attribute(step->op, "compare_type")
                         ? step_choice(step, "compare_type", types)
                         : 0;
    return (Comparison){outcomes[step_choice(step, "comparison_direction", directions)],
                        kinds[type], kinds[type] == REAL};
}

static void apply_compare(OpRun *step)
{
    const Comparison comparison = comparison_read(step);
    comparison_verify(step, comparison.kinds);
    if (step->run && comparison.is_total) {
        shale_array a = array_total_order(step_array(step, 0));
        step_give(step, 0,
                  arrays_compare(a, array_total_order(step_array(step, 1)), comparison.outcomes));
    } else if (step->run) {
        comparison_run(step, AS_TYPED, comparison.outcomes);
    }
}

static void apply_convert(OpRun *step)
{
    require_elementwise(step, 0);
    if (step->run)
        conversion_run(step, AS_TYPED, false);
}

static void apply_clamp(OpRun *step)
{
    const MlirType *type = step_operand(step, 1);
    require_result(step, 0, type->element, &type->shape);
    bool is_known = step->run && type->shape.count == 0 && type->element->type != SHALE_UINT64;
    for (int i = 0; i < 3; i++) {
        require_element(step, i, type->element);
        if (step_operand(step, i)->shape.count != 0)
            require_shape(step, i, &type->shape);
        is_known = is_known && step->operands[i]->is_known;
    }
    if (is_known) {
        MlirValue *const *in = step->operands;
        const int larger = in[0]->integers[0] > in[1]->integers[0] ? 0 : 1;
        step_give_operand(step, 0, in[larger]->integers[0] > in[2]->integers[0] ? 2 : larger);
    } else if (step->run) {
        shale_array raised = shale_maximum(step_array(step, 1), step_array(step, 0));
        step_give(step, 0, shale_minimum(raised, step_array(step, 2)));
    }
}

/* Between widths, the narrow side has a last dimension of pieces, the least significant first. */
static void apply_bitcast(OpRun *step)
{
    const Element *from = step_operand(step, 0)->element, *to = step_result(step, 0)->element;
    const bool splits = from->bits > to->bits;
    const Element *narrow = splits ? to : from, *wide = splits ? from : to;
    const int pieces = wide->bits / narrow->bits;
    Dims shape = *step_shape(step, 0);
    REQUIRE(step, (from->kind == COMPLEX) == (to->kind == COMPLEX), "it cannot make %s from %s",
            to->name, from->name);
    if (pieces > 1 && (narrow->kind & (BOOLEAN | COMPLEX) || shape.count == SHALE_MAX_DIMS))
        step_lack(step, "making %s from %s is not supported", to->name, from->name);
    if (splits)
        shape.at[shape.count++] = pieces;
    else if (pieces > 1)
        REQUIRE(step, shape.count > 0 && shape.at[--shape.count] == pieces,
                "the operand's last dimension must be %d", pieces);
    require_result(step, 0, to, &shape);
    if (!step->run)
        return;
    shale_array bits = step_array(step, 0);
    if (pieces > 1) {
        const shale_type word = element_sized(UNSIGNED, wide->bits)->type;
        shale_array shifts = shale_arange(step->cx, word, 0, wide->bits, narrow->bits);
        bits = shale_astype(array_bits(bits, UNSIGNED), word);
        if (splits)
            bits = shale_right_shift(shale_expand_dims(bits, 1, (int[]){-1}), shifts);
        else
            bits = shale_sum(shale_left_shift(bits, shifts), SHALE_AXIS(-1));
        bits = shale_astype(bits, element_sized(UNSIGNED, to->bits)->type);
    }
    step_give(step, 0, shale_bitcast(bits, to->type));
}

#define UNARY(name, kinds, ...) \
    SCALAR_ROW("stablehlo." name, 1, "% {} : S", kinds, .unary = __VA_ARGS__)
#define BINARY(name, kinds, ...) \
    SCALAR_ROW("stablehlo." name, 2, "% , % {} : S", kinds, .binary = __VA_ARGS__)
#define CHLO(name, kinds, ...) \
    SCALAR_ROW("chlo." name, 1, "% {} : T -> R", kinds, .unary = __VA_ARGS__)

const Opcode hlo_scalar_opcodes[] = {
    {"stablehlo.constant", 0, 1, 0, "{} &", apply_constant, IN_NODES, .parse = parse_constant},
    {"chlo.constant", 0, 1, 0, "{} &", apply_constant, IN_NODES, .parse = parse_constant},
    {"stablehlo.compare", 2, 1, 0, "$comparison_direction , % , % ?( , $compare_type )? {} : F",
     apply_compare, .traits = LIFTS},
    {"stablehlo.select", 3, 1, 0, "% , % , % {} : W", apply_select, .traits = LIFTS},
    {"stablehlo.clamp", 3, 1, 0, "% , % , % {} : S", apply_clamp, .traits = LIFTS},
    {"stablehlo.convert", 1, 1, 0, "% {} : S", apply_convert, .traits = LIFTS},
    {"stablehlo.bitcast_convert", 1, 1, 0, "% {} : F", apply_bitcast,
     .traits = LIFTS | NEEDS_SHAPES},
    {"stablehlo.complex", 2, 1, 0, "% , % {} : &", apply_scalar, LIFTS, .parse = parse_complex,
     .scalar = &(const ScalarRule){REAL, .binary = shale_make_complex, .yield = YIELDS_PAIR}},

    BINARY("add", ANY_KIND, shale_add, .fold = FOLD_ADD, .reducer = "add"),
    BINARY("subtract", NUMBER, shale_subtract, .fold = FOLD_SUBTRACT),
    BINARY("multiply", ANY_KIND, shale_multiply, .fold = FOLD_MULTIPLY, .reducer = "multiply"),
    BINARY("divide", NUMBER, formula_divide, .fold = FOLD_DIVIDE),
    BINARY("remainder", INTEGER | REAL, formula_remainder, .fold = FOLD_REMAINDER),
    BINARY("power", NUMBER, formula_truncated_power),
    BINARY("atan2", REAL, shale_arctan2),
    BINARY("minimum", ANY_KIND, shale_minimum, .fold = FOLD_MINIMUM, .reducer = "minimum"),
    BINARY("maximum", ANY_KIND, shale_maximum, .fold = FOLD_MAXIMUM, .reducer = "maximum"),
    BINARY("and", INTEGRAL, shale_bitwise_and, .fold = FOLD_AND, .reducer = "bitwise_and"),
    BINARY("or", INTEGRAL, shale_bitwise_or, .fold = FOLD_OR, .reducer = "bitwise_or"),
    BINARY("xor", INTEGRAL, shale_bitwise_xor, .fold = FOLD_XOR, .reducer = "bitwise_xor"),
    BINARY("shift_left", INTEGER, shale_left_shift, .fold = FOLD_SHIFT_LEFT),
    BINARY("shift_right_arithmetic", INTEGER, shale_right_shift, .reading = AS_SIGNED,
           .fold = FOLD_SHIFT_RIGHT),
    BINARY("shift_right_logical", INTEGER, shale_right_shift, .reading = AS_UNSIGNED,
           .fold = FOLD_SHIFT_RIGHT),

    UNARY("negate", NUMBER, shale_negative, .fold = FOLD_NEGATE),
    UNARY("not", INTEGRAL, shale_invert, .fold = FOLD_NOT),
    UNARY("sign", NUMBER & ~UNSIGNED, formula_sign, .fold = FOLD_SIGN),
    UNARY("abs", NUMBER & ~UNSIGNED, shale_absolute, .yield = YIELDS_PART),
    UNARY("real", INEXACT, shale_real, .yield = YIELDS_PART),
    UNARY("imag", INEXACT, shale_imag, .yield = YIELDS_PART),
    UNARY("is_finite", REAL, shale_isfinite, .yield = YIELDS_TRUTH),
    UNARY("popcnt", INTEGER, shale_popcount),
    UNARY("count_leading_zeros", INTEGER, formula_leading_zeros),
    UNARY("floor", REAL, shale_floor),
    UNARY("ceil", REAL, shale_ceil),
    UNARY("round_nearest_even", REAL, shale_rint),
    UNARY("round_nearest_afz", REAL, formula_round_away),
    UNARY("sqrt", INEXACT, shale_sqrt),
    UNARY("rsqrt", INEXACT, shale_rsqrt),
    UNARY("cbrt", REAL, shale_cbrt),
    UNARY("exponential", INEXACT, shale_exp),
    UNARY("exponential_minus_one", INEXACT, shale_expm1),
    UNARY("log", INEXACT, shale_log),
    UNARY("log_plus_one", INEXACT, shale_log1p),
    UNARY("logistic", INEXACT, shale_sigmoid),
    UNARY("sine", INEXACT, shale_sin),
    UNARY("cosine", INEXACT, shale_cos),
    UNARY("tan", INEXACT, shale_tan),
    UNARY("tanh", INEXACT, shale_tanh),

    CHLO("asin", INEXACT, shale_arcsin),
    CHLO("acos", INEXACT, shale_arccos),
    CHLO("atan", INEXACT, shale_arctan),
    CHLO("tan", INEXACT, shale_tan),
    CHLO("sinh", INEXACT, shale_sinh),
    CHLO("cosh", INEXACT, shale_cosh),
    CHLO("asinh", INEXACT, shale_arcsinh),
    CHLO("acosh", INEXACT, shale_arccosh),
    CHLO("atanh", INEXACT, shale_arctanh),
    CHLO("conj", INEXACT, shale_conjugate),
    CHLO("square", NUMBER, shale_square),
    CHLO("erf", REAL, shale_erf),
    CHLO("erfc", REAL, shale_erfc),
    CHLO("is_inf", REAL, shale_isinf, .yield = YIELDS_TRUTH),
    CHLO("is_pos_inf", REAL, formula_is_positive_infinity, .yield = YIELDS_TRUTH),
    CHLO("is_neg_inf", REAL, formula_is_negative_infinity, .yield = YIELDS_TRUTH),
    SCALAR_ROW("chlo.next_after", 2, "% , % {} : T* -> R", REAL, .binary = shale_nextafter),
    {0},
};
