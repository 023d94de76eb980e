/* A loop nest is its operands viewed through their maps, the body run once on those views, and a
 * reduction. Fusion makes one kernel of the three. */
#include "runtime/record/record.h"

#include <stdlib.h>

static bool result_is_combined(const shale_nest_result *result)
{
    return result->reduced_count > 0 && !result->reducer;
}

static bool results_reduce_alike(const shale_nest_result *a, const shale_nest_result *b)
{
    bool alike = a->reduced_count == b->reduced_count;
    for (int i = 0; alike && i < a->reduced_count; i++)
        alike = a->reduced[i] == b->reduced[i];
    return alike;
}

/* What is wrong with the nest itself, or NULL. The views and the reductions check the rest. */
static const char *nest_fault(const shale_nest *nest)
{
    if (nest->operand_count < 0 || nest->result_count < 0)
        return "a count is negative";
    if (!nest->body && nest->result_count > nest->operand_count)
        return "without a body, each result needs an operand";
    const shale_nest_result *first = NULL;
    int combined = 0;
    for (int i = 0; i < nest->result_count; i++) {
        const shale_nest_result *result = &nest->results[i];
        if (result->reduced_count < 0 || (result->reduced_count > 0 && !result->reduced))
            return "a result's list of reduced loops is missing";
        if (!result_is_combined(result))
            continue;
        if (!nest->combine || !result->initial.context)
            return "a result that reduces needs a reducer, or `combine` and an identity";
        if (first && !results_reduce_alike(first, result))
            return "the results that go through `combine` must reduce the same loops";
        if (++combined > SHALE_MAX_REDUCED)
            return "more than SHALE_MAX_REDUCED results go through `combine`";
        first = result;
    }
    return NULL;
}

static shale_array result_reduce(const shale_nest_result *result, shale_array values)
{
    if (result->reduced_count == 0) {
        values = shale_copy(values);
    } else {
        shale_reduce_options options = {.axis_count = result->reduced_count,
                                        .axes = result->reduced,
                                        .dtype = shale_dtype(values),
                                        .has_dtype = true};
        values = shale_apply_reduce(result->reducer, values, &options);
    }
    if (!result->reducer || !result->initial.context)
        return values;
    return shale_apply(result->reducer, (shale_array[]){result->initial, values}, NULL);
}

/* Replaces each of the body's values by its result. */
static void nest_reduce(const shale_nest *nest, shale_array *results)
{
    shale_array operands[SHALE_MAX_REDUCED], identities[SHALE_MAX_REDUCED];
    int places[SHALE_MAX_REDUCED], count = 0;
    for (int i = 0; i < nest->result_count; i++) {
        shale_array values = shale_broadcast_to(results[i], nest->loop_count, nest->extents);
        if (result_is_combined(&nest->results[i])) {
            operands[count] = values;
            identities[count] = nest->results[i].initial;
            places[count++] = i;
        } else {
            results[i] = result_reduce(&nest->results[i], values);
        }
    }
    if (count == 0)
        return;
    const shale_nest_result *first = &nest->results[places[0]];
    shale_array combined[SHALE_MAX_REDUCED] = {{0}};
    shale_reduce_with(count, operands, identities, first->reduced_count, first->reduced,
                      nest->combine, nest->user, combined);
    for (int i = 0; i < count; i++)
        results[places[i]] = combined[i];
}

static void nest_map(shale_context *cx, const shale_nest *nest, shale_array *values)
{
    shale_array *elements = calloc((size_t)nest->operand_count + 1, sizeof *elements);
    if (!elements) {
        context_fail(cx, ERROR_MEMORY, "out of memory for the operands of a loop nest");
        return;
    }
    for (int i = 0; i < nest->operand_count; i++) {
        const shale_nest_operand *operand = &nest->operands[i];
        if (operand->array.context != cx)
            context_fail(cx, ERROR_HANDLE, "operand %d of a loop nest is not of its context", i);
        else
            elements[i] = shale_view(operand->array, nest->loop_count, nest->extents,
                                     operand->start, operand->term_count, operand->terms);
    }
    if (nest->body && context_active(cx))
        nest->body(elements, values, nest->user);
    for (int i = 0; i < nest->result_count && context_active(cx); i++) {
        if (!nest->body)
            values[i] = elements[i];
        if (values[i].context != cx)
            context_fail(cx, ERROR_VALUE, "the body of a loop nest gave no value %d", i);
    }
    free(elements);
}

shale_status shale_generic(shale_context *cx, const shale_nest *nest, shale_array *results)
{
    for (int i = 0; i < nest->result_count; i++)
        results[i] = (shale_array){0};
    const char *fault = nest_fault(nest);
    if (fault)
        context_fail(cx, ERROR_VALUE, "bad loop nest: %s", fault);
    shale_scope scope = record_begin(cx);
    if (context_active(cx))
        nest_map(cx, nest, results);
    if (context_active(cx))
        nest_reduce(nest, results);
    for (int i = 0; i < nest->result_count && !context_active(cx); i++)
        results[i] = failed_array(cx);
    return record_end_many(scope, nest->result_count, results);
}
