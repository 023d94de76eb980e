/* The tensor dialect: reading and writing slices and elements. */
#include "launcher/mlir/step.h"

/* Where `moving` is given, an entry that moves goes there and stays DYNAMIC. */
static Dims mixed_read(OpRun *step, const char *key, int *next, shale_array *moving)
{
    const Attribute *list = operation_attribute(step->op, key);
    REQUIRE(step, list, "the attribute '%s' is missing", key);
    Dims dims = attribute_dims(step, list, key);
    for (int i = 0; i < dims.count; i++) {
        if (dims.at[i] != DYNAMIC)
            continue;
        REQUIRE(step, *next < step->op->operands.count,
                "'%s' has a dynamic entry for which there is no operand", key);
        require_scalar(step, *next, element_index());
        if (moving && step_moves(step, *next))
            moving[i] = step_array(step, (*next)++);
        else
            dims.at[i] = step_offset(step, (*next)++);
    }
    return dims;
}

Dims step_mixed(OpRun *step, const char *key, int *next)
{
    return mixed_read(step, key, next, NULL);
}

/* The generic syntax also says how many operands each list has. */
static void require_segments(OpRun *step, const Dims *counts)
{
    const Dims stated = step_dims(step, "operandSegmentSizes");
    REQUIRE(step, stated.count == 0 || shapes_agree(&stated, counts),
            "its operands come in groups of %s, but its dynamic entries ask for %s",
            dims_phrase(&stated).text, dims_phrase(counts).text);
}

static void require_in_bounds(OpRun *step, int axis, int64_t extent, int64_t offset, int64_t size,
                              int64_t stride)
{
    REQUIRE(step, (offset >= 0 || offset == DYNAMIC) && (size >= 0 || size == DYNAMIC),
            "the offset and the size in dimension %d must not be negative", axis);
    if (extent == DYNAMIC || offset == DYNAMIC || size == DYNAMIC || stride == DYNAMIC)
        return;
    int64_t last = 0;
    const bool overflows = __builtin_mul_overflow(size - 1, stride, &last) ||
                           __builtin_add_overflow(last, offset, &last);
    REQUIRE(step,
            size == 0 ? offset <= extent
                      : !overflows && offset < extent && last >= 0 && last < extent,
            "the slice at %" PRId64 " of size %" PRId64 " and stride %" PRId64
            " is out of bounds in dimension %d, of size %" PRId64,
            offset, size, stride, axis, extent);
}

/* The slice of operand `whole`, whose offsets, sizes and strides are the operands after it. `part`
 * is its declared type, which may leave out dimensions of size 1. */
static void slice_read(OpRun *step, int whole, const MlirType *part, ViewTerms *view)
{
    static const char *const keys[] = {"static_offsets", "static_sizes", "static_strides"};
    const Dims *extents = step_shape(step, whole);
    Dims lists[3], counts = dims_filled(whole + 1, 1);
    int next = whole + 1;
    for (int i = 0; i < 3; i++) {
        const int first = next;
        lists[i] = mixed_read(step, keys[i], &next, i == 0 ? view->moving : NULL);
        counts.at[counts.count++] = next - first;
        REQUIRE(step, lists[i].count == extents->count, "it needs %d %s, not %d", extents->count,
                keys[i] + sizeof "static", lists[i].count);
    }
    require_operand_count(step, next);
    require_segments(step, &counts);
    require_element(step, whole, part->element);
    const Dims marked = attribute_dims(step, operation_attribute(step->op, keys[1]), keys[1]);
    bool fits = part->is_tensor;
    for (int d = 0; d < extents->count; d++) {
        const int64_t size = lists[1].at[d], stride = lists[2].at[d];
        require_in_bounds(step, d, extents->at[d], lists[0].at[d], size, stride);
        view->start[d] = lists[0].at[d];
        const int kept = view->shape.count;
        if (kept < part->shape.count && part->shape.at[kept] == marked.at[d]) {
            view_add(view, d, kept, size > 1 ? stride : 1);
            view->shape.at[view->shape.count++] = size;
        } else {
            fits &= marked.at[d] == 1;
        }
    }
    REQUIRE(step, fits && view->shape.count == part->shape.count,
            "a slice of sizes %s is not a %s, even without dimensions of size 1",
            dims_phrase(&marked).text, type_phrase(part).text);
}

static void apply_extract_slice(OpRun *step)
{
    ViewTerms view = {0};
    slice_read(step, 0, step_result(step, 0), &view);
    if (step->run)
        step_give_view(step, 0, &view);
}

static void require_same_type(OpRun *step, int operand)
{
    REQUIRE(step, types_equal(step->op->operands.at[operand]->type, step_result(step, 0)),
            "its result must have the type of its destination");
}

static void apply_insert_slice(OpRun *step)
{
    ViewTerms view = {0};
    step_shape(step, 0);
    slice_read(step, 1, step->op->operands.at[0]->type, &view);
    require_shape(step, 0, &view.shape);
    require_same_type(step, 1);
    if (step->run)
        step_give_updated(step, 1, &view, 0);
}

/* ---- Single elements ---- */

static const Dims *indices_verify(OpRun *step, int tensor)
{
    const Dims *extents = step_shape(step, tensor);
    REQUIRE(step, step->op->operands.count - tensor - 1 == extents->count,
            "it needs %d indices, not %d", extents->count, step->op->operands.count - tensor - 1);
    for (int d = 0; d < extents->count; d++)
        require_scalar(step, tensor + 1 + d, element_index());
    return extents;
}

/* The element whose indices are the operands from `first` on. */
static ViewTerms element_view(OpRun *step, int first, const Dims *extents)
{
    ViewTerms view = {0};
    for (int d = 0; d < extents->count; d++) {
        if (step_moves(step, first + d)) {
            view.moving[d] = step_array(step, first + d);
            continue;
        }
        view.start[d] = step_offset(step, first + d);
        if (view.start[d] < 0 || view.start[d] >= extents->at[d])
            step_fail(step, SHALE_ERROR_INDEX,
                      "the index %" PRId64 " is out of bounds in dimension %d, of size %" PRId64,
                      view.start[d], d, extents->at[d]);
    }
    return view;
}

/* Indices that are data stay data: this is a gather, of one element or of a whole loop nest's. */
static shale_array elements_gather(OpRun *step, const Dims *extents)
{
    shale_array indices[SHALE_MAX_DIMS];
    for (int d = 0; d < extents->count; d++) {
        indices[d] = step_array(step, 1 + d);
        /* A branch that is not taken may be guarding this very access. */
        if (step->run->speculating)
            indices[d] = shale_clip(indices[d], shale_scalar_int(step->cx, 0),
                                    shale_scalar_int(step->cx, extents->at[d] - 1));
    }
    return array_gather(step_array(step, 0), extents->count, indices);
}

static void apply_extract(OpRun *step)
{
    const Dims *extents = indices_verify(step, 0);
    REQUIRE(
        step,
        types_equal(step_result(step, 0), &(MlirType){.element = step_operand(step, 0)->element}),
        "its result must be of the tensor's element type");
    if (!step->run)
        return;
    for (int d = 0; d < extents->count && !step->run->node; d++) {
        if (!step->operands[1 + d]->is_known || step->run->speculating) {
            step_give(step, 0, elements_gather(step, extents));
            return;
        }
    }
    const ViewTerms view = element_view(step, 1, extents);
    step_give_view(step, 0, &view);
}

static void apply_insert(OpRun *step)
{
    const Dims *extents = indices_verify(step, 1);
    require_scalar(step, 0, step_operand(step, 1)->element);
    require_same_type(step, 1);
    if (!step->run)
        return;
    const ViewTerms view = element_view(step, 2, extents);
    step_give_updated(step, 1, &view, 0);
}

#define SLICE "%[static_offsets] %[static_sizes] %[static_strides] {}"

const Opcode tensor_slice_opcodes[] = {
    {"tensor.extract_slice", MANY, 1, 0, "% " SLICE " : T to R", apply_extract_slice,
     .traits = IN_NODES},
    {"tensor.insert_slice", MANY, 1, 0, "% into % " SLICE " : T into T R1", apply_insert_slice,
     .traits = IN_NODES},
    {"tensor.extract", MANY, 1, 0, "% [ %* ] {} : T E", apply_extract, .traits = LIFTS},
    {"tensor.insert", MANY, 1, 0, "% into % [ %* ] {} : T1 R1", apply_insert, .traits = IN_NODES},
    {0},
};
