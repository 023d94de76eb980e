/* Has the back end's compiler make one unit while the program goes on. Rank 0 alone does this. */
#ifndef RUNTIME_JIT_ORDER_H
#define RUNTIME_JIT_ORDER_H

#include "runtime/jit/kernel_cache.h"

/* The disk cache's unit for the kernel, or an empty one. The arena must be guarded. */
Blob order_find_cached(shale_context *cx, const Kernel *kernel, Arena *arena);

/* Starts the compiler on the kernels that are at least this urgent. A failure shows on collecting.
 */
void order_place(shale_context *cx, const KernelSet *set, Urgency least);

/* Whether collecting would not wait. */
bool order_is_ready(const UnitOrder *order);

/* Waits for the unit, and files it in the disk cache. It is empty after an error, and lasts until
 * the order is dropped. */
Blob order_collect(shale_context *cx, Error *error);

/* Ends the compiler if it is running, and leaves nothing of it. */
void order_drop(UnitOrder *order);

/* For closing: a unit that is ready serves the next job, and one that is not is dropped. */
void order_abandon(shale_context *cx);

#endif
