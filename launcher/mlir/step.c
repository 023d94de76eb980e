/* The rules and the attribute readers that opcodes are written with. */
#include "launcher/mlir/step.h"

#include <stdlib.h>
#include <string.h>

struct OpScratch {
    OpScratch *next;
    max_align_t data[];
};

bool step_try(OpRun *step, void (*apply)(OpRun *step))
{
    volatile bool done = false;
    if (setjmp(step->escape) == 0) {
        apply(step);
        done = true;
    }
    while (step->scratch) {
        OpScratch *next = step->scratch->next;
        free(step->scratch);
        step->scratch = next;
    }
    return done;
}

_Noreturn void step_fail(OpRun *step, shale_status status, const char *format, ...)
{
    Diagnostic diagnostic = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    diagnostic_write(&diagnostic, step->module, step->op->at, step->op->opcode->name, format,
                     arguments);
    va_end(arguments);
    if (!step->run) {
        *step->diagnostic = diagnostic;
    } else if (shale_ok(step->cx)) {
        shale_raise(step->cx, status, diagnostic.message);
        step->run->error_is_placed = true;
    }
    longjmp(step->escape, 1);
}

void step_check(OpRun *step)
{
    if (!shale_ok(step->cx))
        longjmp(step->escape, 1);
}

void *step_take(OpRun *step, int count, size_t size)
{
    OpScratch *scratch = calloc(1, sizeof *scratch + (size_t)count * size);
    if (!scratch)
        step_fail(step, SHALE_ERROR_MEMORY, "out of memory");
    scratch->next = step->scratch;
    step->scratch = scratch;
    return scratch->data;
}

/* ---- Types ---- */

const MlirType *step_operand(OpRun *step, int index)
{
    REQUIRE(step, index < step->op->operands.count, "operand %d is missing", index);
    const MlirType *declared = step->op->operands.at[index]->type;
    bool is_open = step->run && step->op->is_dynamic && !type_is_static(declared);
    return is_open ? &step->operands[index]->type : declared;
}

const MlirType *step_result(OpRun *step, int index)
{
    REQUIRE(step, index < step->op->results.count, "result %d is missing", index);
    return step->op->results.at[index]->type;
}

static const Dims *ranked_shape(OpRun *step, const char *what, int index, const MlirType *type)
{
    REQUIRE(step, type->is_tensor && type->shape.count != UNRANKED,
            "%s %d must be a ranked tensor, not %s", what, index, type_phrase(type).text);
    return &type->shape;
}

const Dims *step_shape(OpRun *step, int index)
{
    return ranked_shape(step, "operand", index, step_operand(step, index));
}

const Dims *step_result_shape(OpRun *step, int index)
{
    return ranked_shape(step, "result", index, step_result(step, index));
}

void require_operand_count(OpRun *step, int count)
{
    REQUIRE(step, step->op->operands.count == count, "it needs %d operands, but has %d", count,
            step->op->operands.count);
}

static void require_fit(OpRun *step, const char *what, int index, const MlirType *actual,
                        MlirType expected)
{
    REQUIRE(step,
            actual->element == expected.element && actual->is_tensor == expected.is_tensor &&
                shapes_agree(&actual->shape, &expected.shape),
            "%s %d should be %s, not %s", what, index, type_phrase(&expected).text,
            type_phrase(actual).text);
}

void require_element(OpRun *step, int index, const Element *element)
{
    const MlirType *type = step_operand(step, index);
    require_fit(step, "operand", index, type, (MlirType){element, type->is_tensor, type->shape});
}

void require_shape(OpRun *step, int index, const Dims *shape)
{
    const MlirType *type = step_operand(step, index);
    require_fit(step, "operand", index, type, (MlirType){type->element, true, *shape});
}

void require_scalar(OpRun *step, int index, const Element *element)
{
    require_fit(step, "operand", index, step_operand(step, index), (MlirType){.element = element});
}

void require_single(OpRun *step, int index, const Element *element)
{
    require_fit(step, "operand", index, step_operand(step, index), (MlirType){element, true, {0}});
}

void require_result(OpRun *step, int index, const Element *element, const Dims *shape)
{
    require_fit(step, "result", index, step_result(step, index), (MlirType){element, true, *shape});
}

Types step_types(OpRun *step, Variables variables, int first)
{
    Types types = {variables.count > first ? variables.count - first : 0, NULL};
    types.at = step_take(step, types.count, sizeof(void *));
    for (int i = 0; i < types.count; i++)
        types.at[i] = variables.at[first + i]->type;
    return types;
}

void require_types(OpRun *step, const char *what, Types actual, Types expected)
{
    REQUIRE(step, actual.count == expected.count, "there should be %d %ss, not %d", expected.count,
            what, actual.count);
    for (int i = 0; i < actual.count; i++)
        REQUIRE(step, types_equal(actual.at[i], expected.at[i]), "%s %d should be %s, not %s", what,
                i, type_phrase(expected.at[i]).text, type_phrase(actual.at[i]).text);
}

void require_region(OpRun *step, int index, Types arguments, Types yields)
{
    REQUIRE(step, index < step->op->region_count && step->op->regions[index]->first,
            "region %d is missing or empty", index);
    const MlirRegion *region = step->op->regions[index];
    require_types(step, "region argument", step_types(step, region->arguments, 0), arguments);
    require_types(step, "yielded value", step_types(step, region->last->operands, 0), yields);
}

void require_axes(OpRun *step, const char *what, const Dims *axes, int rank)
{
    for (int i = 0; i < axes->count; i++)
        REQUIRE(step, axes->at[i] >= 0 && axes->at[i] < rank && dims_find(axes, axes->at[i]) == i,
                "%s must be distinct dimensions below %d, not %s", what, rank,
                dims_phrase(axes).text);
}

/* ---- Attributes ---- */

const Attribute *step_attribute(OpRun *step, const char *key, AttributeKind kind)
{
    const Attribute *attribute = operation_attribute(step->op, key);
    REQUIRE(step, attribute, "the attribute '%s' is missing", key);
    REQUIRE(step, attribute->kind == kind, "the attribute '%s' is of the wrong kind", key);
    return attribute;
}

int64_t step_integer(OpRun *step, const char *key)
{
    return step_attribute(step, key, ATTRIBUTE_INTEGER)->integer;
}

int64_t step_integer_or(OpRun *step, const char *key, int64_t otherwise)
{
    return operation_attribute(step->op, key) ? step_integer(step, key) : otherwise;
}

int step_axis(OpRun *step, const char *key, int rank)
{
    int64_t axis = step_integer(step, key);
    REQUIRE(step, axis >= 0 && axis < rank, "there is no dimension %" PRId64 " at rank %d", axis,
            rank);
    return (int)axis;
}

/* Appends the integers of a dense tensor or of nested lists, up to `room` in all. */
static void integers_collect(OpRun *step, const Attribute *from, const char *key, int64_t *integers,
                             int *count, int room)
{
    const bool is_list = from->kind == ATTRIBUTE_LIST;
    const bool is_dense = from->kind == ATTRIBUTE_ELEMENTS && from->type->element->kind & INTEGRAL;
    REQUIRE(step, is_list || is_dense || from->kind == ATTRIBUTE_INTEGER, "'%s' must hold integers",
            key);
    int64_t length = is_list ? from->count : is_dense ? dims_product(&from->type->shape) : 1;
    if (length > room - *count)
        step_lack(step, "'%s' is too long: there may be at most %d dimensions", key,
                  SHALE_MAX_DIMS);
    for (int64_t i = 0; i < length; i++) {
        if (is_list) {
            /* Only pairs nest, which also keeps aliases from making this walk a long one. */
            const Attribute *item = from->items[i];
            REQUIRE(step,
                    item->kind != ATTRIBUTE_LIST ||
                        (item->count == 2 && item->items[0]->kind == ATTRIBUTE_INTEGER),
                    "'%s' must hold integers", key);
            integers_collect(step, item, key, integers, count, room);
            continue;
        }
        int64_t value = from->integer;
        if (is_dense) {
            int64_t offset = from->is_splat ? 0 : i * element_bytes(from->type->element);
            value = element_load(from->type->element, (const char *)from->data + offset);
        }
        REQUIRE(step, value == DYNAMIC || (value >= -MAX_EXTENT && value <= MAX_EXTENT),
                "'%s' has an entry past the limit of 2^56", key);
        integers[(*count)++] = value;
    }
}

Dims attribute_dims(OpRun *step, const Attribute *list, const char *key)
{
    Dims dims = {0};
    if (list)
        integers_collect(step, list, key, dims.at, &dims.count, SHALE_MAX_DIMS);
    return dims;
}

Dims step_dims(OpRun *step, const char *key)
{
    Dims dims = attribute_dims(step, operation_attribute(step->op, key), key);
    REQUIRE(step, dims_find(&dims, DYNAMIC) < 0, "'%s' has an entry past the limit of 2^56", key);
    return dims;
}

Dims step_dims_or(OpRun *step, const char *key, int count, int64_t otherwise)
{
    if (!operation_attribute(step->op, key) && otherwise != DYNAMIC)
        return dims_filled(count, otherwise);
    Dims dims = step_dims(step, key);
    REQUIRE(step, dims.count == count, "'%s' should have %d entries, not %d", key, count,
            dims.count);
    return dims;
}

void step_pairs(OpRun *step, const char *key, int count, Dims *firsts, Dims *seconds)
{
    const Attribute *pairs = operation_attribute(step->op, key);
    int64_t integers[SHALE_MAX_DIMS][2] = {{0}};
    int found = 0;
    if (pairs)
        integers_collect(step, pairs, key, (int64_t *)integers, &found, 2 * SHALE_MAX_DIMS);
    REQUIRE(step, !pairs || found == 2 * count, "'%s' should have %d pairs", key, count);
    firsts->count = seconds->count = count;
    for (int i = 0; i < count; i++) {
        firsts->at[i] = integers[i][0];
        seconds->at[i] = integers[i][1];
        REQUIRE(step, firsts->at[i] != DYNAMIC && seconds->at[i] != DYNAMIC,
                "'%s' has an entry past the limit of 2^56", key);
    }
}

int step_choice(OpRun *step, const char *key, const char *const *names)
{
    const Attribute *member = operation_attribute(step->op, key);
    REQUIRE(step, member, "the attribute '%s' is missing", key);
    Span name = member->kind == ATTRIBUTE_WORD ? member->text : span_of("");
    int64_t number = member->kind == ATTRIBUTE_INTEGER ? member->integer : -1;
    if (number >= 0 && member->type->element == element_of(SHALE_BOOL)) {
        name = span_of(number ? "true" : "false");
        number = -1;
    }
    for (int i = 0; names[i]; i++)
        if (i == number || span_is(name, names[i]))
            return i;
    step_refuse(step, "this is no '%s' that it has", key);
}

void apply_nothing(OpRun *step)
{
    (void)step;
}
