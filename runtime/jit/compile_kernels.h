/* Decides when kernels are compiled, and gets them to every rank. Rank 0 finds a unit in the disk
 * cache or orders one, and sends its bytes, so other ranks need neither a cache nor a compiler.
 *
 * The compiler runs beside the program, on one unit at a time, while the interpreter runs its
 * kernels. Both give the same bits, so it does not matter when a unit arrives. Only rank 0 sees
 * that it has, and tells the others in an evaluation's agreement. */
#ifndef RUNTIME_JIT_COMPILE_KERNELS_H
#define RUNTIME_JIT_COMPILE_KERNELS_H

#include "runtime/jit/kernel_cache.h"

/* Notes how much this rank wants each kernel before the coming run; a threshold of 0 wants all now.
 * True if compile_wanted has something to do. */
bool compile_is_due(shale_context *cx, KernelSet *set, double threshold);

/* Collective. Loads what is ready, and orders what any rank wants. Kernels that cannot be had stay
 * interpreted, so it fails only for a user's own expression. */
bool compile_wanted(shale_context *cx, KernelSet *set);

#endif
