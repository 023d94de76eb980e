/* NumPy's orders in memory. The planner decides how an array really lies, but the order decides
 * what a later ravel reads, and whether a reshape is a view. */
#include "runtime/api/axes.h"

/* Fills in a's axes from the outermost in memory to the innermost. Returns whether that is C order.
 */
static bool axes_in_order(shale_array a, shale_order order, int *axes)
{
    int ndim = shale_ndim(a);
    if ((unsigned)order > SHALE_ORDER_K)
        context_fail(a.context, ERROR_VALUE, "%d is not a shale_order", (int)order);
    if (ndim < 2 || order == SHALE_ORDER_C || operand_is_selection(a) ||
        (order != SHALE_ORDER_F && array_is_contiguous(a)))
        return true;
    shale_array transposed = shale_transpose(a);
    bool reverses = order == SHALE_ORDER_F || array_is_contiguous(transposed);
    shale_release(transposed);
    if (!reverses && order == SHALE_ORDER_A)
        return true;
    const int64_t *strides = shale_strides(a);
    bool is_sorted = true;
    for (int d = 0; d < ndim; d++) {
        int at = d;
        for (; at > 0 && (reverses || abs64(strides[axes[at - 1]]) < abs64(strides[d])); at--)
            axes[at] = axes[at - 1];
        axes[at] = d;
        is_sorted &= at == d;
    }
    return is_sorted;
}

shale_array shale_copy_in(shale_array a, shale_order order, shale_array like)
{
    like = like.context ? like : a;
    if (!operands_ready("copy", 2, (shale_array[]){a, like}))
        return failed_array(a.context);
    int ndim = shale_ndim(a), axes[MAX_DIMS], inverse[MAX_DIMS];
    if (axes_in_order(shale_ndim(like) == ndim ? like : a, order, axes))
        return shale_copy(a);
    for (int d = 0; d < ndim; d++)
        inverse[axes[d]] = d;
    shale_scope scope = record_begin(a.context);
    shale_array dense = shale_copy(shale_permute_dims(a, ndim, axes));
    return record_end(scope, shale_permute_dims(dense, ndim, inverse));
}

shale_array shale_ravel_in(shale_array a, shale_order order)
{
    int axes[MAX_DIMS];
    if (!operands_ready("ravel", 1, &a) || axes_in_order(a, order, axes))
        return shale_ravel(a);
    shale_scope scope = record_begin(a.context);
    return record_end(scope, shale_ravel(shale_permute_dims(a, shale_ndim(a), axes)));
}
