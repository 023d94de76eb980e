/* Checking and converting the arguments of an operation. */
#ifndef RUNTIME_API_OPERAND_H
#define RUNTIME_API_OPERAND_H

#include "runtime/record/record.h"

enum {
    KIND_EXACT = KIND_BOOL | KIND_INTEGER,
    KIND_INEXACT = KIND_FLOAT | KIND_COMPLEX,
    KIND_NUMBER = KIND_INTEGER | KIND_INEXACT,
    KIND_ANY = KIND_EXACT | KIND_INEXACT
};

/* ---- Types ---- */

Type type_promote(Type a, Type b);

/* The type that NumPy takes a sine in: the smallest float that holds an integer type. */
Type type_inexact(Type type);

/* float32 for the 16-bit floats, which are computed in it; any other type is its own. */
static inline Type type_widened(Type type)
{
    return type_is(type, KIND_HALF) ? TYPE_FLOAT32 : type;
}

/* A caller's type, or `fallback` for SHALE_AUTO. Fails, giving `fallback`, if it is neither. */
Type type_from(shale_context *cx, shale_type given, Type fallback);

/* What the pair of fields in an options struct asks for. */
static inline shale_type type_requested(shale_type dtype, bool has_dtype)
{
    return has_dtype || dtype != SHALE_BOOL ? dtype : SHALE_AUTO;
}

/* Whether an integer type has the value. */
bool type_holds(Type type, Wide value);

/* ---- Shapes. These set the context's error when they return false. ---- */

bool shape_from(shale_context *cx, int ndim, const int64_t *extents, Shape *shape);

/* Widens `shape` to what it and `other` broadcast to. */
bool shape_widen(shale_context *cx, Shape *shape, const Shape *other);

/* Makes a negative axis count from the end. */
bool axis_resolve(shale_context *cx, int ndim, int *axis);

/* ---- Arrays ---- */

/* The first context among the handles; NULL if all are omitted. */
shale_context *operands_context(int count, const shale_array *operands);

/* Whether all the operands are given and usable. If not, the context has an error. */
bool operands_ready(const char *name, int count, const shale_array *operands);

/* NumPy's result_type. */
Type operands_type(int count, const shale_array *operands);

/* The value of an integer or bool scalar that came from the host. One past 64 bits is some other
 * such value of its sign. */
bool operand_integer(shale_array a, Wide *value);

/* `a` in `type` and not weak: itself if it is so. A weak integer must fit. */
shale_array operand_convert(shale_array a, Type type);

/* ---- Mask selections ---- */

typedef struct {
    shale_array mask; /* omitted, if the operands were left as they are */
    SelectionResolver *resolve;
} MaskSelection;

bool operand_is_selection(shale_array a);

/* If the operands are symbolic selections by one mask, or scalars, replaces each selection by the
 * whole array that it selects from, so that element-wise work needs no compaction. Not while
 * floating-point errors are raised, since the elements that the mask leaves out must raise none. */
MaskSelection selection_lift(int count, shale_array *operands);

/* Selects again from what was computed of the lifted operands. */
shale_array selection_restore(MaskSelection selection, shale_array whole);

#endif
