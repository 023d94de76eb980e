/* stablehlo.sort and chlo.top_k. Shale sorts by keys, so a comparator must come down to some:
 *
 *     order = compare(LT or GT, key(left), key(right))
 *           | or(that comparison, and(compare(EQ) of the same two values, order)) */
#include "launcher/mlir/hlo.h"

#include <string.h>

enum { MAX_KEYS = 16, MAX_VISITS = 4096 };

typedef struct {
    Operation *compare;
    bool descends, is_total;
} Key;

typedef struct {
    OpRun *step;
    const MlirRegion *region;
    int visits, key_count;
    Key keys[MAX_KEYS];
} Comparator;

/* Enough for what a scalar formula has: the members of enumerations, and single constants. */
static bool attributes_match(const Attribute *a, const Attribute *b)
{
    if (a->kind == ATTRIBUTE_WORD && b->kind == ATTRIBUTE_WORD)
        return spans_match(a->text, b->text);
    return a->kind == ATTRIBUTE_ELEMENTS && b->kind == ATTRIBUTE_ELEMENTS &&
           types_equal(a->type, b->type) && a->type->shape.count == 0 &&
           memcmp(a->data, b->data, (size_t)element_bytes(a->type->element)) == 0;
}

/* Whether `a` is the same formula of the arguments of one side as `b` is of the other side's. */
static bool variables_mirror(Comparator *comparator, const Variable *a, const Variable *b, int side)
{
    const Variables arguments = comparator->region->arguments;
    const Operation *x = a->definer, *y = b->definer;
    if (a->depth < arguments.at[0]->depth)
        return a == b;
    if (!x) {
        const int place = a->slot - arguments.at[0]->slot;
        return place % 2 == side && b == arguments.at[place ^ 1];
    }
    bool mirror = ++comparator->visits < MAX_VISITS && y && x->opcode == y->opcode &&
                  types_equal(a->type, b->type) && x->results.count == 1 && x->region_count == 0 &&
                  x->operands.count == y->operands.count &&
                  x->attributes.count == y->attributes.count;
    for (int i = 0; mirror && i < x->attributes.count; i++)
        mirror = spans_match(x->attributes.keys[i], y->attributes.keys[i]) &&
                 attributes_match(x->attributes.items[i], y->attributes.items[i]);
    for (int i = 0; mirror && i < x->operands.count; i++)
        mirror = variables_mirror(comparator, x->operands.at[i], y->operands.at[i], side);
    return mirror;
}

/* The comparison that makes `variable` in the comparator; it has no outcomes if there is none. */
static Comparison comparison_of(Comparator *comparator, const Variable *variable)
{
    OpRun *step = comparator->step;
    const Operation *sort = step->op;
    if (!variable_is_made_by(variable, "stablehlo.compare") || variable->definer->parent != sort)
        return (Comparison){0};
    step->op = variable->definer;
    const Comparison comparison = comparison_read(step);
    step->op = sort;
    return comparison;
}

static bool key_read(Comparator *comparator, const Variable *order)
{
    const Comparison comparison = comparison_of(comparator, order);
    if ((comparison.outcomes != IF_LESS && comparison.outcomes != IF_GREATER) ||
        comparator->key_count == MAX_KEYS)
        return false;
    Variable *const *sides = order->definer->operands.at;
    for (int side = 0; side < 2; side++) {
        if (variables_mirror(comparator, sides[0], sides[1], side)) {
            comparator->keys[comparator->key_count++] =
                (Key){(Operation *)order->definer, (comparison.outcomes == IF_GREATER) != side,
                      comparison.is_total};
            return true;
        }
    }
    return false;
}

static bool keys_read(Comparator *comparator, const Variable *order)
{
    while (variable_is_made_by(order, "stablehlo.or")) {
        Variable *const *either = order->definer->operands.at;
        if (!key_read(comparator, either[0]) || !variable_is_made_by(either[1], "stablehlo.and"))
            return false;
        Variable *const *both = either[1]->definer->operands.at;
        if (comparison_of(comparator, both[0]).outcomes != IF_EQUAL ||
            memcmp(both[0]->definer->operands.at, either[0]->definer->operands.at,
                   2 * sizeof(void *)) != 0)
            return false;
        order = both[1];
    }
    return key_read(comparator, order);
}

static void sort_record(const Comparator *comparator, int axis)
{
    OpRun *step = comparator->step;
    const int count = step->op->operands.count;
    shale_array *arguments = step_take(step, 2 * count, sizeof *arguments), order = {0};
    for (int i = 0; i < 2 * count; i++)
        arguments[i] = step_array(step, i / 2);
    /* Stable sorts, from the least significant key to the most. */
    for (int k = comparator->key_count; k-- > 0;) {
        const Key *key = &comparator->keys[k];
        MlirRegion formula = *comparator->region;
        formula.last = key->compare;
        shale_array sides[2];
        region_lift(step, &formula, arguments, sides);
        shale_array keys = array_broadcast(key->is_total ? array_total_order(sides[0]) : sides[0],
                                           step_shape(step, 0));
        if (order.context)
            keys = shale_take_along_axis(keys, order, axis);
        shale_array moves = shale_argsort(keys, axis, key->descends);
        order = order.context ? shale_take_along_axis(order, moves, axis) : moves;
    }
    for (int i = 0; i < count; i++)
        step_give(step, i, shale_take_along_axis(step_array(step, i), order, axis));
}

static void apply_sort(OpRun *step)
{
    const int count = step->op->operands.count;
    const Dims *shape = step_shape(step, 0);
    const int64_t axis = step_integer_or(step, "dimension", -1);
    REQUIRE(step, axis >= -shape->count && axis < shape->count, "its dimension is out of range");
    REQUIRE(step, step->op->results.count == count, "it needs a result for each operand");
    MlirType *singles = step_take(step, count, sizeof *singles);
    const MlirType **types = step_take(step, 2 * count, sizeof(void *));
    for (int i = 0; i < 2 * count; i++) {
        require_shape(step, i / 2, shape);
        singles[i / 2] = (MlirType){step_operand(step, i / 2)->element, true, {0}};
        require_result(step, i / 2, singles[i / 2].element, shape);
        types[i] = &singles[i / 2];
    }
    const MlirType *truth = &(MlirType){element_of(SHALE_BOOL), true, {0}};
    require_region(step, 0, (Types){2 * count, types}, (Types){1, &truth});
    Comparator comparator = {.step = step, .region = step->op->regions[0]};
    if (!keys_read(&comparator, comparator.region->last->operands.at[0]))
        step_lack(step, "its comparator must compare keys with LT or GT, one after another");
    if (step->run)
        sort_record(&comparator, (int)axis);
}

static void apply_top_k(OpRun *step)
{
    Dims shape = *step_shape(step, 0);
    const Element *element = step_operand(step, 0)->element;
    const int64_t k = step_integer(step, "k");
    REQUIRE(step, shape.count > 0 && k >= 0 && k <= shape.at[shape.count - 1],
            "the last dimension does not have %" PRId64 " elements", k);
    shape.at[shape.count - 1] = k;
    require_result(step, 0, element, &shape);
    require_result(step, 1, element_of(SHALE_INT32), &shape);
    if (!step->run)
        return;
    shale_array indices = {0};
    step_give(step, 0, shale_top_k(step_array(step, 0), k, -1, true, &indices));
    step_give(step, 1, indices);
}

const Opcode hlo_sort_opcodes[] = {
    {"stablehlo.sort", MANY, MANY, 1, NULL, apply_sort, NEEDS_SHAPES,
     .terminator = "stablehlo.return"},
    {"chlo.top_k", 1, 2, 0, "( % , k = $k ) {} : T -> R*", apply_top_k, .traits = NEEDS_SHAPES},
    {0},
};
