#include "launcher/mlir/scalar.h"

/* ---- Readings ---- */

static const Element *element_read_as(const Element *element, Reading reading)
{
    if (reading == AS_TYPED || !(element->kind & INTEGRAL))
        return element;
    if (element->kind == BOOLEAN)
        return element_of(reading == AS_SIGNED ? SHALE_INT8 : SHALE_UINT8);
    if (reading == AS_NUMBER || (reading == AS_UNSIGNED) == (element->kind == UNSIGNED))
        return element;
    return element_sized(reading == AS_UNSIGNED ? UNSIGNED : SIGNLESS, element->bits);
}

static shale_array operand_read(OpRun *step, int index, Reading reading)
{
    const Element *element = step->operands[index]->type.element;
    shale_array array = step_array(step, index);
    if (element_read_as(element, reading) == element)
        return array;
    array = array_as(array, element_read_as(element, reading));
    return element->kind == BOOLEAN && reading == AS_SIGNED ? shale_negative(array) : array;
}

static int64_t operand_read_known(OpRun *step, int index, Reading reading)
{
    const Element *element = step->operands[index]->type.element;
    const uint64_t bits = (uint64_t)step->operands[index]->integers[0];
    return element_wrap(element_read_as(element, reading),
                        element->kind == BOOLEAN && reading == AS_SIGNED ? -bits : bits);
}

static bool value_is_known_single(const MlirValue *value)
{
    return value->is_known && dims_product(&value->type.shape) == 1;
}

static bool operands_are_known(OpRun *step)
{
    for (int i = 0; i < step->op->operands.count; i++)
        if (!value_is_known_single(step->operands[i]))
            return false;
    return true;
}

static void step_give_known(OpRun *step, int64_t integer)
{
    step->results[0] =
        value_known(step, step_result(step, 0)->element, &step->operands[0]->type.shape, &integer);
}

/* ---- Arithmetic ---- */

/* False for the corner cases, whose results are left to the one definition that arrays have. */
static bool fold(Fold kind, const Element *element, int64_t a, int64_t b, int64_t *result)
{
    const bool divides = kind >= FOLD_DIVIDE && kind <= FOLD_REMAINDER;
    const bool shifts = kind == FOLD_SHIFT_LEFT || kind == FOLD_SHIFT_RIGHT;
    if (kind == NO_FOLD || (element->kind == UNSIGNED && (a < 0 || b < 0)) ||
        (element->kind == BOOLEAN && kind == FOLD_ADD) || (divides && (b == 0 || b == -1)) ||
        (shifts && (b < 0 || b >= element->bits)))
        return false;
    const uint64_t x = (uint64_t)a, y = (uint64_t)b;
    const int64_t quotient = divides ? a / b : 0, rest = divides ? a % b : 0;
    const int64_t results[] = {
        [FOLD_ADD] = (int64_t)(x + y),
        [FOLD_SUBTRACT] = (int64_t)(x - y),
        [FOLD_MULTIPLY] = (int64_t)(x * y),
        [FOLD_DIVIDE] = quotient,
        [FOLD_FLOOR_DIVIDE] = quotient - (rest != 0 && (rest < 0) != (b < 0)),
        [FOLD_CEIL_DIVIDE] = quotient + (rest != 0 && (rest < 0) == (b < 0)),
        [FOLD_REMAINDER] = rest,
        [FOLD_MINIMUM] = a < b ? a : b,
        [FOLD_MAXIMUM] = a > b ? a : b,
        [FOLD_AND] = a & b,
        [FOLD_OR] = a | b,
        [FOLD_XOR] = a ^ b,
        [FOLD_SHIFT_LEFT] = (int64_t)(x << (y & 63)),
        [FOLD_SHIFT_RIGHT] = a >> (y & 63),
        [FOLD_NEGATE] = (int64_t)-x,
        [FOLD_NOT] = ~a,
        [FOLD_SIGN] = (a > 0) - (a < 0),
    };
    *result = results[kind];
    return true;
}

void require_elementwise(OpRun *step, int first)
{
    const MlirType *result = step_result(step, 0), *model = step_operand(step, first);
    for (int i = first; i < step->op->operands.count; i++) {
        const MlirType *type = step_operand(step, i);
        REQUIRE(step,
                type->is_tensor == result->is_tensor && shapes_agree(&type->shape, &result->shape),
                "operand %d is %s, but the result is %s", i, type_phrase(type).text,
                type_phrase(result).text);
        REQUIRE(step, shapes_agree(&type->shape, &model->shape), "its operands are %s and %s",
                type_phrase(model).text, type_phrase(type).text);
    }
}

static void operands_verify(OpRun *step, Kind kinds, const Element *result)
{
    const Element *element = step_operand(step, 0)->element;
    REQUIRE(step, element->kind & kinds, "it does not take %s", element->name);
    for (int i = 1; i < step->op->operands.count; i++)
        require_element(step, i, element);
    require_elementwise(step, 0);
    REQUIRE(step, step_result(step, 0)->element == result, "it cannot make %s from %s",
            step_result(step, 0)->element->name, element->name);
}

static const Element *scalar_yield(const ScalarRule *scalar, const Element *element)
{
    if (scalar->yield == YIELDS_TRUTH)
        return element_of(SHALE_BOOL);
    if (scalar->yield == YIELDS_PAIR)
        return element_sized(COMPLEX, 2 * element->bits);
    if (scalar->yield == YIELDS_PART && element->kind == COMPLEX)
        return element_sized(REAL, element->bits / 2);
    return element;
}

static shale_array array_lowest_bit(shale_array a)
{
    return shale_bitwise_and(a, formula_integer(a, 1));
}

void apply_scalar(OpRun *step)
{
    const ScalarRule *scalar = step->op->opcode->scalar;
    const Element *element = step_operand(step, 0)->element;
    const Reading reading = scalar->reading;
    const int arity = step->op->operands.count;
    if (!step->run || step->op->is_dynamic)
        operands_verify(step, scalar->kinds, scalar_yield(scalar, element));
    if (!step->run)
        return;
    if (arity == 2 && (step->operands[0]->is_absent || step->operands[1]->is_absent)) {
        step_give_operand(step, 0, step->operands[0]->is_absent);
        return;
    }
    int64_t folded = 0;
    if (operands_are_known(step) &&
        fold(scalar->fold, element_read_as(element, reading), operand_read_known(step, 0, reading),
             operand_read_known(step, arity - 1, reading), &folded)) {
        step_give_known(step, folded);
        return;
    }
    shale_array in[3] = {{0}};
    for (int i = 0; i < arity; i++)
        in[i] = operand_read(step, i, reading);
    shale_array result = arity == 1   ? scalar->unary(in[0])
                         : arity == 2 ? scalar->binary(in[0], in[1])
                                      : scalar->ternary(in[0], in[1], in[2]);
    const bool wraps = element->kind == BOOLEAN && reading != AS_TYPED;
    step_give(step, 0, wraps ? array_lowest_bit(result) : result);
}

const shale_ufunc *operation_reducer(const Operation *op)
{
    const ScalarRule *scalar = op->opcode->scalar;
    if (!scalar || !scalar->reducer)
        return NULL;
    const Element *element = op->operands.at[0]->type->element;
    return element_read_as(element, scalar->reading) == element ? shale_ufunc_find(scalar->reducer)
                                                                : NULL;
}

const shale_ufunc *region_reducer(const MlirRegion *region)
{
    const Operation *op = region->first;
    Variable *const *arguments = region->arguments.at;
    if (region->arguments.count != 2 || op->next != region->last || op->operands.count != 2 ||
        region->last->operands.at[0]->definer != op || arguments[0]->use_count != 1 ||
        arguments[1]->use_count != 1)
        return NULL;
    return operation_reducer(op);
}

/* ---- Conversions, comparisons and choices ---- */

void conversion_run(OpRun *step, Reading reading, bool wraps)
{
    const Element *target = step_result(step, 0)->element;
    if (target == step->operands[0]->type.element) {
        step_give_operand(step, 0, 0);
    } else if (value_is_known_single(step->operands[0]) && target->kind & INTEGRAL) {
        const int64_t integer = operand_read_known(step, 0, reading);
        step_give_known(step, target->kind == BOOLEAN && !wraps ? integer != 0 : integer);
    } else {
        shale_array array = operand_read(step, 0, reading);
        step_give(step, 0, target->kind == BOOLEAN && wraps ? array_lowest_bit(array) : array);
    }
}

shale_array arrays_compare(shale_array a, shale_array b, int outcomes)
{
    static shale_array (*const tests[16])(shale_array, shale_array) = {
        [IF_LESS] = shale_less,
        [IF_EQUAL] = shale_equal,
        [IF_GREATER] = shale_greater,
        [IF_LESS | IF_EQUAL] = shale_less_equal,
        [IF_GREATER | IF_EQUAL] = shale_greater_equal,
        [IF_LESS | IF_GREATER | IF_UNORDERED] = shale_not_equal,
    };
    if (tests[outcomes])
        return tests[outcomes](a, b);
    if (outcomes & IF_UNORDERED)
        return shale_logical_not(arrays_compare(a, b, ~outcomes & 7));
    if (outcomes == 0)
        return shale_logical_and(shale_less(a, b), shale_greater(a, b));
    return shale_logical_or(shale_less(a, b), arrays_compare(a, b, outcomes & ~IF_LESS));
}

void comparison_verify(OpRun *step, Kind kinds)
{
    if (!step->run || step->op->is_dynamic)
        operands_verify(step, kinds, element_of(SHALE_BOOL));
}

void comparison_run(OpRun *step, Reading reading, int outcomes)
{
    if (!operands_are_known(step)) {
        shale_array a = operand_read(step, 0, reading), b = operand_read(step, 1, reading);
        step_give(step, 0, arrays_compare(a, b, outcomes));
        return;
    }
    const int64_t a = operand_read_known(step, 0, reading),
                  b = operand_read_known(step, 1, reading);
    const bool is_less = element_read_as(step->operands[0]->type.element, reading)->kind == UNSIGNED
                             ? (uint64_t)a < (uint64_t)b
                             : a < b;
    step_give_known(step, (outcomes & (a == b ? IF_EQUAL : is_less ? IF_LESS : IF_GREATER)) != 0);
}

void apply_select(OpRun *step)
{
    if (!step->run || step->op->is_dynamic) {
        require_element(step, 0, element_of(SHALE_BOOL));
        require_element(step, 1, step_result(step, 0)->element);
        require_element(step, 2, step_result(step, 0)->element);
        require_elementwise(step, step_operand(step, 0)->shape.count == 0);
    }
    if (!step->run)
        return;
    const MlirValue *condition = step->operands[0];
    if (value_is_known_single(condition)) {
        step_give_operand(step, 0, condition->integers[0] ? 1 : 2);
        return;
    }
    shale_array in[3];
    for (int i = 0; i < 3; i++)
        in[i] = step_array(step, i);
    step_give(step, 0, shale_where(in[0], in[1], in[2]));
}

/* ---- Formulas ---- */

shale_array formula_integer(shale_array like, int64_t value)
{
    return shale_scalar_int(like.context, value);
}

static const Element *array_element(shale_array a)
{
    return element_of(shale_ok(a.context) ? shale_dtype(a) : SHALE_INT8);
}

shale_array array_bits(shale_array a, Kind kind)
{
    return shale_bitcast(a, element_sized(kind, 8 * element_bytes(array_element(a)))->type);
}

shale_array array_total_order(shale_array a)
{
    shale_array bits = array_bits(a, SIGNLESS);
    const int64_t magnitude = INT64_MAX >> (64 - array_element(bits)->bits);
    return shale_where(shale_less(bits, formula_integer(a, 0)),
                       shale_bitwise_xor(bits, formula_integer(a, magnitude)), bits);
}

shale_array formula_round_away(shale_array a)
{
    shale_array whole = shale_trunc(a), rest = shale_absolute(shale_subtract(a, whole));
    return shale_where(shale_greater_equal(rest, shale_scalar(a.context, 0.5)),
                       shale_add(whole, shale_sign(a)), whole);
}

shale_array formula_leading_zeros(shale_array a)
{
    shale_array smeared = array_bits(a, UNSIGNED);
    for (int shift = 1; shift < array_element(a)->bits; shift *= 2)
        smeared = shale_bitwise_or(smeared, shale_right_shift(smeared, formula_integer(a, shift)));
    return shale_popcount(shale_invert(smeared));
}

/* NumPy refuses an integer's negative power. Here it is truncated, so only 1 and -1 escape 0. */
shale_array formula_truncated_power(shale_array a, shale_array b)
{
    if (!(array_element(a)->kind & SIGNLESS))
        return shale_power(a, b);
    shale_array zero = formula_integer(a, 0), is_inverse = shale_less(b, zero);
    shale_array is_unit = shale_equal(shale_absolute(a), formula_integer(a, 1));
    shale_array power = shale_power(a, shale_where(is_inverse, array_lowest_bit(b), b));
    return shale_where(shale_logical_and(is_inverse, shale_logical_not(is_unit)), zero, power);
}
