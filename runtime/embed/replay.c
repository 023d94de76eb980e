/* shale_call: points a compiled function's slots at its arguments, and runs it. */
#include "runtime/context/ranks.h"
#include "runtime/context/settings.h"
#include "runtime/context/timing.h"
#include "runtime/embed/function.h"
#include "runtime/embed/map.h"
#include "runtime/evaluate/evaluate.h"
#include "runtime/evaluate/execute.h"

static bool fits(const Parameter *parameter, const Array *array, const Vertex *value)
{
    bool is_external = value->storage && value->storage->is_external;
    return array->type == parameter->type && shape_equal(&value->node.shape, &parameter->shape) &&
           shape_equal(&array->view.shape, &parameter->view.shape) &&
           map_equal(&array->view.map, &parameter->view.map) &&
           is_external == parameter->is_external &&
           (!is_external ||
            (hash_equal(value->storage->external.hash, parameter->external) &&
             layout_equal(vertex_layout(value), &parameter->placement->spec.layout)));
}

static const Array *stored_argument(shale_context *cx, int p, shale_array a)
{
    if (a.context != cx)
        context_fail(cx, ERROR_HANDLE, "argument %d is missing, or belongs to another context", p);
    const Array *array = context_active(cx) ? array_get(a) : NULL;
    Vertex *value = array ? cell_value(cx, array->cell) : NULL;
    if (!value ||
        ((vertex_is_pending(value) || value->error) && !evaluate(cx, 1, &value, SELECT_FLUSH)))
        return NULL;
    return array;
}

bool shale_function_fits(const shale_function *function, const shale_array *arrays)
{
    if (!function || function->configuration != context_configuration(function->cx)->version ||
        !evaluate_if_dirty(function->cx))
        return false;
    for (int p = 0; p < function->array_count; p++) {
        const Parameter *parameter = &function->parameters[p];
        const Array *array = stored_argument(function->cx, p, arrays[p]);
        if (!array || !fits(parameter, array, array->cell->value) ||
            (array->cell->placement &&
             !layout_equal(vertex_layout(array->cell->value), &parameter->placement->spec.layout)))
            return false;
    }
    return true;
}

/* The argument's cell, with its value stored and lying as the example did. */
static Cell *ready_argument(shale_function *function, int p, shale_array a)
{
    shale_context *cx = function->cx;
    const Parameter *parameter = &function->parameters[p];
    const Array *array = stored_argument(cx, p, a);
    if (!array)
        return NULL;
    Cell *cell = array->cell;
    Vertex *value = cell->value;
    if (!fits(parameter, array, value)) {
        context_fail(cx, ERROR_VALUE,
                     "argument %d is %s %s, and differs from the example, %s %s, in type, shape, "
                     "view or adopted block",
                     p, type_info[array->type].name, shape_text(&array->view.shape).text,
                     type_info[parameter->type].name, shape_text(&parameter->view.shape).text);
    } else if (parameter->is_written && (array->is_read_only || cell->reshaped)) {
        context_fail(cx, ERROR_VALUE,
                     "argument %d is assigned to, so it cannot be read-only or a reshaped view", p);
    } else if (!layout_equal(vertex_layout(value), &parameter->placement->spec.layout)) {
        if (cell->placement)
            context_fail(cx, ERROR_VALUE, "argument %d has another spec than the example had", p);
        Vertex *moved =
            vertex_copy(cx, value, &(View){parameter->shape, map_identity(&parameter->shape)},
                        array->type, parameter->placement);
        if (moved)
            cell_bind(cx, cell, moved);
        evaluate(cx, moved != NULL, &moved, SELECT_FLUSH);
    }
    return context_active(cx) ? cell : NULL;
}

static bool ready_arguments(shale_function *function, const shale_array *arrays, Cell **cells)
{
    for (int p = 0; p < function->array_count; p++) {
        if (!(cells[p] = ready_argument(function, p, arrays[p])))
            return false;
        for (int other = 0; other < p; other++)
            if (cells[other] == cells[p] &&
                (function->parameters[p].is_written || function->parameters[other].is_written))
                context_fail(function->cx, ERROR_VALUE,
                             "arguments %d and %d are one array, which the function assigns to",
                             other, p);
    }
    return context_active(function->cx);
}

shale_status shale_call(shale_function *function, const shale_array *arrays, double *scalars,
                        shale_array *results)
{
    if (!function)
        return SHALE_ERROR_HANDLE;
    shale_context *cx = function->cx;
    PreparedPlan *prepared = function->prepared;
    int first_result = function->array_count + function->scalar_count;
    Cell *cells[SHALE_MAX_ARGUMENTS];
    for (int r = 0; results && r < function->result_count; r++)
        results[r] = failed_array(cx);
    if (function->configuration != context_configuration(cx)->version)
        context_fail(cx, ERROR_VALUE,
                     "the mesh or an option has changed since the function was compiled");
    if (context_errors(cx)->float_traps)
        context_fail(cx, ERROR_UNSUPPORTED,
                     "a compiled function cannot raise the errors that shale_seterr asks for");
    if (context_is_planning(cx) && function->scalar_count)
        context_fail(cx, ERROR_NEEDS_DATA, "a planning context has no values");
    if (!evaluate_if_dirty(cx) || !ready_arguments(function, arrays, cells))
        return shale_error(cx);

    /* The others cannot be told of a shortage from here on, so this rank runs regardless. */
    for (int p = 0; p < first_result + function->result_count; p++) {
        const Parameter *parameter = &function->parameters[p];
        Cell *cell = p < function->array_count ? cells[p] : parameter->cell;
        if (cell && parameter->is_written && !cell_own_block(cx, cell, p < first_result)) {
            context_errors(cx)->is_damaged = true;
            context_errors(cx)->local = (Error){0};
        }
        if (parameter->slot != NONE)
            prepared->slots[parameter->slot] =
                cell ? vertex_data(cell->value) : (void *)&scalars[p - function->array_count];
    }
    if (!prepared_begin_timing(cx, prepared))
        context_timings(cx)->is_on = false;
    const Error *failure = prepared_run(cx, prepared);
    if (failure)
        context_errors(cx)->agreed = *failure;
    for (int r = 0; results && r < function->result_count; r++)
        results[r] = array_of_vertex(
            cx, vertex_retain(function->parameters[first_result + r].cell->value), NULL);
    context_recording(cx)->is_dirty = false;
    return shale_error(cx);
}
