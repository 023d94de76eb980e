/* The arith and math dialects. Their integers are signless: each operation says how it reads them.
 */
#include "launcher/mlir/parser.h"
#include "launcher/mlir/scalar.h"

#define WHOLE (BOOLEAN | SIGNLESS | INDEX)
#define FIXED (BOOLEAN | SIGNLESS)

static void apply_cmpi(OpRun *step)
{
    static const char *const names[] = {"eq",  "ne",  "slt", "sle", "sgt", "sge",
                                        "ult", "ule", "ugt", "uge", NULL};
    static const int orders[] = {IF_LESS, IF_LESS | IF_EQUAL, IF_GREATER, IF_GREATER | IF_EQUAL};
    const int predicate = step_choice(step, "predicate", names);
    comparison_verify(step, WHOLE);
    if (step->run && predicate < 2)
        comparison_run(step, AS_TYPED, predicate ? 15 & ~IF_EQUAL : IF_EQUAL);
    else if (step->run)
        comparison_run(step, predicate < 6 ? AS_SIGNED : AS_UNSIGNED, orders[(predicate - 2) % 4]);
}

static void apply_cmpf(OpRun *step)
{
    static const char *const names[] = {"false", "oeq", "ogt", "oge",  "olt", "ole",
                                        "one",   "ord", "ueq", "ugt",  "uge", "ult",
                                        "ule",   "une", "uno", "true", NULL};
    enum { L = IF_LESS, E = IF_EQUAL, G = IF_GREATER, U = IF_UNORDERED };
    static const int outcomes[] = {0,         E,         G,     G | E,        L,         L | E,
                                   L | G,     L | E | G, U | E, U | G,        U | G | E, U | L,
                                   U | L | E, U | L | G, U,     U | L | E | G};
    const int predicate = step_choice(step, "predicate", names);
    comparison_verify(step, REAL);
    if (step->run)
        comparison_run(step, AS_TYPED, outcomes[predicate]);
}

static void cast_verify(OpRun *step)
{
    const ScalarRule *cast = step->op->opcode->scalar;
    const Element *from = step_operand(step, 0)->element, *to = step_result(step, 0)->element;
    const bool crosses = (from->kind == INDEX) != (to->kind == INDEX);
    REQUIRE(step,
            from->kind & cast->kinds && to->kind & cast->targets &&
                crosses == ((cast->kinds & INDEX) != 0) &&
                (cast->growth == 0 || cast->growth * (to->bits - from->bits) > 0),
            "it cannot make %s from %s", to->name, from->name);
    require_elementwise(step, 0);
}

static void apply_cast(OpRun *step)
{
    cast_verify(step);
    if (step->run)
        conversion_run(step, step->op->opcode->scalar->reading, true);
}

static void apply_truncation(OpRun *step)
{
    cast_verify(step);
    const Element *to = step_result(step, 0)->element;
    const Kind kind = step->op->opcode->scalar->reading == AS_UNSIGNED ? UNSIGNED : SIGNLESS;
    if (step->run)
        step_give(step, 0,
                  array_as(step_array(step, 0), element_sized(kind, to->bits < 8 ? 8 : to->bits)));
}

static void apply_bitcast(OpRun *step)
{
    cast_verify(step);
    const Element *from = step_operand(step, 0)->element, *to = step_result(step, 0)->element;
    REQUIRE(step, from->bits == to->bits, "%s and %s differ in width", from->name, to->name);
    if (step->run)
        step_give(step, 0, shale_bitcast(step_array(step, 0), to->type));
}

static void apply_fpowi(OpRun *step)
{
    const Element *base = step_result(step, 0)->element;
    REQUIRE(step, base->kind == REAL && step_operand(step, 1)->element->kind & (SIGNLESS | INDEX),
            "it takes a float and an integer");
    require_element(step, 0, base);
    require_elementwise(step, 0);
    if (step->run)
        step_give(step, 0, shale_power(step_array(step, 0), step_array(step, 1)));
}

static shale_array formula_ceil_divide(shale_array a, shale_array b)
{
    shale_array is_inexact = shale_not_equal(shale_fmod(a, b), formula_integer(a, 0));
    return shale_add(shale_floor_divide(a, b), is_inexact);
}

static shale_array formula_trailing_zeros(shale_array a)
{
    shale_array below = shale_subtract(a, formula_integer(a, 1));
    return shale_popcount(shale_bitwise_and(shale_invert(a), below));
}

/* float32 operands are multiplied exactly in float64. float64 ones are rounded twice. */
static shale_array formula_multiply_add(shale_array a, shale_array b, shale_array c)
{
    return shale_add(shale_multiply(shale_astype(a, SHALE_FLOAT64), b), c);
}

static shale_array formula_clamp(shale_array a, shale_array low, shale_array high)
{
    return shale_maximum(shale_minimum(a, high), low);
}

#define FLAGS "?( fastmath <> )? ?( overflow <> )? {}"
#define UNARY(name, kinds, ...) SCALAR_ROW(name, 1, "% " FLAGS " : S", kinds, .unary = __VA_ARGS__)
#define BINARY(name, kinds, ...) \
    SCALAR_ROW(name, 2, "% , % " FLAGS " : S", kinds, .binary = __VA_ARGS__)
#define CAST(name, apply, from, to, how, change)                                           \
    {                                                                                      \
        name, 1, 1, 0, "% " FLAGS " : T to R", apply, LIFTS, .scalar = &(const ScalarRule) \
        {                                                                                  \
            from, .reading = (how), .targets = (to), .growth = (change)                    \
        }                                                                                  \
    }
#define INTEGERS(name, function, how, on_host, by) \
    BINARY(name, WHOLE, function, .reading = (how), .fold = (on_host), .reducer = (by))

const Opcode arith_opcodes[] = {
    {"arith.constant", 0, 1, 0, "{} &", apply_constant, IN_NODES, .parse = parse_constant},
    {"arith.cmpi", 2, 1, 0, "$predicate , % , % {} : B", apply_cmpi, .traits = LIFTS},
    {"arith.cmpf", 2, 1, 0, "$predicate , % , % " FLAGS " : B", apply_cmpf, .traits = LIFTS},
    {"arith.select", 3, 1, 0, "% , % , % {} : W", apply_select, .traits = LIFTS},

    INTEGERS("arith.addi", shale_add, AS_NUMBER, FOLD_ADD, "add"),
    INTEGERS("arith.subi", shale_subtract, AS_NUMBER, FOLD_SUBTRACT, NULL),
    INTEGERS("arith.muli", shale_multiply, AS_TYPED, FOLD_MULTIPLY, "multiply"),
    INTEGERS("arith.divsi", shale_trunc_divide, AS_SIGNED, FOLD_DIVIDE, NULL),
    INTEGERS("arith.divui", shale_trunc_divide, AS_UNSIGNED, FOLD_DIVIDE, NULL),
    INTEGERS("arith.floordivsi", shale_floor_divide, AS_SIGNED, FOLD_FLOOR_DIVIDE, NULL),
    INTEGERS("arith.ceildivsi", formula_ceil_divide, AS_SIGNED, FOLD_CEIL_DIVIDE, NULL),
    INTEGERS("arith.ceildivui", formula_ceil_divide, AS_UNSIGNED, FOLD_CEIL_DIVIDE, NULL),
    INTEGERS("arith.remsi", shale_fmod, AS_SIGNED, FOLD_REMAINDER, NULL),
    INTEGERS("arith.remui", shale_fmod, AS_UNSIGNED, FOLD_REMAINDER, NULL),
    INTEGERS("arith.minsi", shale_minimum, AS_SIGNED, FOLD_MINIMUM, "minimum"),
    INTEGERS("arith.minui", shale_minimum, AS_UNSIGNED, FOLD_MINIMUM, NULL),
    INTEGERS("arith.maxsi", shale_maximum, AS_SIGNED, FOLD_MAXIMUM, "maximum"),
    INTEGERS("arith.maxui", shale_maximum, AS_UNSIGNED, FOLD_MAXIMUM, NULL),
    INTEGERS("arith.andi", shale_bitwise_and, AS_TYPED, FOLD_AND, "bitwise_and"),
    INTEGERS("arith.ori", shale_bitwise_or, AS_TYPED, FOLD_OR, "bitwise_or"),
    INTEGERS("arith.xori", shale_bitwise_xor, AS_TYPED, FOLD_XOR, "bitwise_xor"),
    INTEGERS("arith.shli", shale_left_shift, AS_NUMBER, FOLD_SHIFT_LEFT, NULL),
    INTEGERS("arith.shrsi", shale_right_shift, AS_SIGNED, FOLD_SHIFT_RIGHT, NULL),
    INTEGERS("arith.shrui", shale_right_shift, AS_UNSIGNED, FOLD_SHIFT_RIGHT, NULL),

    UNARY("arith.negf", REAL, shale_negative),
    BINARY("arith.addf", REAL, shale_add, .reducer = "add"),
    BINARY("arith.subf", REAL, shale_subtract),
    BINARY("arith.mulf", REAL, shale_multiply, .reducer = "multiply"),
    BINARY("arith.divf", REAL, shale_divide),
    BINARY("arith.remf", REAL, shale_fmod),
    BINARY("arith.minimumf", REAL, shale_minimum, .reducer = "minimum"),
    BINARY("arith.maximumf", REAL, shale_maximum, .reducer = "maximum"),
    BINARY("arith.minnumf", REAL, shale_fmin, .reducer = "fmin"),
    BINARY("arith.maxnumf", REAL, shale_fmax, .reducer = "fmax"),
    /* Their older names. */
    BINARY("arith.minf", REAL, shale_minimum, .reducer = "minimum"),
    BINARY("arith.maxf", REAL, shale_maximum, .reducer = "maximum"),

    CAST("arith.extsi", apply_cast, FIXED, FIXED, AS_SIGNED, 1),
    CAST("arith.extui", apply_cast, FIXED, FIXED, AS_UNSIGNED, 1),
    CAST("arith.trunci", apply_cast, FIXED, FIXED, AS_TYPED, -1),
    CAST("arith.extf", apply_cast, REAL, REAL, AS_TYPED, 1),
    CAST("arith.truncf", apply_cast, REAL, REAL, AS_TYPED, -1),
    CAST("arith.sitofp", apply_cast, FIXED, REAL, AS_SIGNED, 0),
    CAST("arith.uitofp", apply_cast, FIXED, REAL, AS_UNSIGNED, 0),
    CAST("arith.index_cast", apply_cast, WHOLE, WHOLE, AS_SIGNED, 0),
    CAST("arith.index_castui", apply_cast, WHOLE, WHOLE, AS_UNSIGNED, 0),
    CAST("arith.fptosi", apply_truncation, REAL, FIXED, AS_SIGNED, 0),
    CAST("arith.fptoui", apply_truncation, REAL, FIXED, AS_UNSIGNED, 0),
    CAST("arith.bitcast", apply_bitcast, FIXED | REAL, FIXED | REAL, AS_TYPED, 0),

    UNARY("math.absf", REAL, shale_absolute),
    UNARY("math.sqrt", REAL, shale_sqrt),
    UNARY("math.rsqrt", REAL, shale_rsqrt),
    UNARY("math.cbrt", REAL, shale_cbrt),
    UNARY("math.exp", REAL, shale_exp),
    UNARY("math.exp2", REAL, shale_exp2),
    UNARY("math.expm1", REAL, shale_expm1),
    UNARY("math.log", REAL, shale_log),
    UNARY("math.log2", REAL, shale_log2),
    UNARY("math.log10", REAL, shale_log10),
    UNARY("math.log1p", REAL, shale_log1p),
    UNARY("math.sin", REAL, shale_sin),
    UNARY("math.cos", REAL, shale_cos),
    UNARY("math.tan", REAL, shale_tan),
    UNARY("math.asin", REAL, shale_arcsin),
    UNARY("math.acos", REAL, shale_arccos),
    UNARY("math.atan", REAL, shale_arctan),
    UNARY("math.sinh", REAL, shale_sinh),
    UNARY("math.cosh", REAL, shale_cosh),
    UNARY("math.tanh", REAL, shale_tanh),
    UNARY("math.asinh", REAL, shale_arcsinh),
    UNARY("math.acosh", REAL, shale_arccosh),
    UNARY("math.atanh", REAL, shale_arctanh),
    UNARY("math.erf", REAL, shale_erf),
    UNARY("math.erfc", REAL, shale_erfc),
    UNARY("math.floor", REAL, shale_floor),
    UNARY("math.ceil", REAL, shale_ceil),
    UNARY("math.trunc", REAL, shale_trunc),
    UNARY("math.round", REAL, formula_round_away),
    UNARY("math.roundeven", REAL, shale_rint),
    UNARY("math.absi", WHOLE, shale_absolute, .reading = AS_SIGNED),
    UNARY("math.ctpop", SIGNLESS | INDEX, shale_popcount),
    UNARY("math.ctlz", SIGNLESS | INDEX, formula_leading_zeros),
    UNARY("math.cttz", SIGNLESS | INDEX, formula_trailing_zeros),
    BINARY("math.atan2", REAL, shale_arctan2),
    BINARY("math.copysign", REAL, shale_copysign),
    BINARY("math.powf", REAL, shale_power),
    BINARY("math.ipowi", WHOLE, formula_truncated_power, .reading = AS_SIGNED),
    SCALAR_ROW("math.isnan", 1, "% " FLAGS " : B", REAL, shale_isnan, .yield = YIELDS_TRUTH),
    SCALAR_ROW("math.isinf", 1, "% " FLAGS " : B", REAL, shale_isinf, .yield = YIELDS_TRUTH),
    SCALAR_ROW("math.isfinite", 1, "% " FLAGS " : B", REAL, shale_isfinite, .yield = YIELDS_TRUTH),
    SCALAR_ROW("math.fma", 3, "% , % , % " FLAGS " : S", REAL, .ternary = formula_multiply_add),
    SCALAR_ROW("math.clampf", 3, "% to [ % , % ] " FLAGS " : S", REAL, .ternary = formula_clamp),
    {"math.fpowi", 2, 1, 0, "% , % " FLAGS " : T* R0", apply_fpowi, .traits = LIFTS},
    {0},
};
