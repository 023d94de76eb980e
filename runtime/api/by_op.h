/* Scans and scatters by any binary operation of the table: the ufuncs' .accumulate and .at. */
#ifndef RUNTIME_API_BY_OP_H
#define RUNTIME_API_BY_OP_H

#include "runtime/record/record.h"

#include <shale.h>

/* Whether the two functions below accept `op` on `type`. If not, it sets the error. */
bool op_combines(shale_context *cx, Op op, Type type);

/* Both work in a's own type, on which `op` must give that type again; else it is ERROR_TYPE. On
 * booleans, add and maximum mean `or`, and multiply and minimum mean `and`. `op` need not be
 * associative or commutative. */

/* result[i] = result[i - 1] op a[i] along `axis`, which may be negative or SHALE_FLAT. */
shale_array scan_by_op(Op op, shale_array a, int axis);

/* a[subscripts] = a[subscripts] op values, in place, once for each time that an element is named.
 * `values` is broadcast, and converted to a's type. */
shale_status scatter_by_op(Op op, shale_array a, int count, const shale_subscript *subscripts,
                           shale_array values);

#endif
