/* The custom calls with which StableHLO's test programs check themselves. NaN matches NaN, and the
 * parts of a complex number are held to the bound one by one. */
#include "launcher/mlir/parser.h"
#include "launcher/mlir/scalar.h"

#include <stdio.h>

#define MAX_ULPS 3
#define MAX_DIFFERENCE 0.001

/* Numbers the floats in order, with one number for both zeros. */
static shale_array floats_number(shale_array a)
{
    shale_array magnitude = shale_astype(array_bits(shale_absolute(a), SIGNLESS), SHALE_INT64);
    return shale_where(shale_signbit(a), shale_negative(magnitude), magnitude);
}

static shale_array floats_are_close(shale_array a, shale_array b)
{
    shale_array x = floats_number(a), y = floats_number(b), ulps = formula_integer(a, MAX_ULPS);
    return shale_less_equal(shale_subtract(shale_maximum(x, y), ulps), shale_minimum(x, y));
}

static shale_array floats_are_almost_equal(shale_array a, shale_array b)
{
    shale_array difference = shale_subtract(shale_astype(a, SHALE_FLOAT64), b);
    return shale_less_equal(shale_absolute(difference), shale_scalar(a.context, MAX_DIFFERENCE));
}

typedef shale_array Nearness(shale_array a, shale_array b);

static const struct {
    const char *name;
    Nearness *are_near; /* for finite floats */
} checks[] = {
    {"check.expect_eq", shale_equal},
    {"check.expect_close", floats_are_close},
    {"check.expect_almost_eq", floats_are_almost_equal},
};

static shale_array elements_match(shale_array a, shale_array b, Kind kind, Nearness *are_near)
{
    if (kind == COMPLEX) {
        shale_array reals = elements_match(shale_real(a), shale_real(b), REAL, are_near);
        return shale_logical_and(reals,
                                 elements_match(shale_imag(a), shale_imag(b), REAL, are_near));
    }
    shale_array are_equal = shale_equal(a, b);
    if (kind != REAL)
        return are_equal;
    shale_array are_nan = shale_logical_and(shale_isnan(a), shale_isnan(b));
    shale_array are_finite = shale_logical_and(shale_isfinite(a), shale_isfinite(b));
    return shale_where(are_finite, are_near(a, b), shale_logical_or(are_equal, are_nan));
}

static Phrase element_phrase(OpRun *step, int operand, const ViewTerms *place)
{
    const Element *element = step_operand(step, operand)->element;
    shale_array value = view_apply(place, step_array(step, operand));
    const int digits = element->bits == (element->kind == COMPLEX ? 128 : 64) ? 17 : 9;
    Phrase phrase;
    if (element->kind & INTEGRAL) {
        int64_t bytes = 0;
        shale_to_host(value, &bytes);
        (void)snprintf(phrase.text, sizeof phrase.text,
                       element->kind == UNSIGNED ? "%" PRIu64 : "%" PRId64,
                       element_load(element, &bytes));
        return phrase;
    }
    const double real = shale_item(shale_real(value));
    if (element->kind == REAL)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, real);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "(%.*g, %.*g)", digits, real, digits,
                       shale_item(shale_imag(value)));
    return phrase;
}

static void check_run(OpRun *step, int check)
{
    const MlirType *type = step_operand(step, 0);
    shale_array matches = elements_match(step_array(step, 0), step_array(step, 1),
                                         type->element->kind, checks[check].are_near);
    const bool passes = shale_item_int(shale_all(matches, NULL));
    /* A planning context has planned the check by now, and has no values to hold to it. */
    if (shale_error(step->cx) == SHALE_ERROR_NEEDS_DATA) {
        shale_clear(step->cx);
        return;
    }
    if (passes || !shale_ok(step->cx))
        return;
    int64_t flat = shale_item_int(shale_argmin(matches, NULL));
    Dims index = type->shape;
    ViewTerms place = {0};
    for (int d = index.count; d-- > 0; flat /= type->shape.at[d])
        place.start[d] = index.at[d] = flat % type->shape.at[d];
    const Phrase actual = element_phrase(step, 0, &place),
                 expected = element_phrase(step, 1, &place);
    step_refuse(step, "%s failed, first at index %s: %s, but %s was expected", checks[check].name,
                dims_phrase(&index).text, actual.text, expected.text);
}

static void apply_custom_call(OpRun *step)
{
    const Span target = step_attribute(step, "call_target_name", ATTRIBUTE_WORD)->text;
    int check = sizeof checks / sizeof *checks - 1;
    while (check >= 0 && !span_is(target, checks[check].name))
        check--;
    if (check < 0)
        step_lack(step, "the target @%.*s is not supported", SPAN_ARGUMENTS(target));
    require_operand_count(step, 2);
    REQUIRE(step, step->op->results.count == 0, "a check has no results");
    require_element(step, 1, step_operand(step, 0)->element);
    require_shape(step, 1, &step_operand(step, 0)->shape);
    if (step->run)
        check_run(step, check);
}

const Opcode check_opcodes[] = {
    {"stablehlo.custom_call", MANY, MANY, 0, "$call_target_name ( %* ) {} : F",
     .apply = apply_custom_call},
    {0},
};
