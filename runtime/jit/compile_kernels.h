/* Gets compiled kernels to every rank. Rank 0 finds a unit in the disk cache or has the back end
 * make one, and sends its bytes, so other ranks need neither. */
#ifndef RUNTIME_JIT_COMPILE_KERNELS_H
#define RUNTIME_JIT_COMPILE_KERNELS_H

#include "runtime/jit/kernel_cache.h"

/* Notes which kernels this rank would have compiled by now. True if any. */
bool compile_is_due(KernelSet *set, double threshold);

/* Collective. Loads the kernels that any rank wants. Those that cannot be had stay interpreted, so
 * it fails only for a user's own expression. */
bool compile_wanted(shale_context *cx, KernelSet *set);

#endif
