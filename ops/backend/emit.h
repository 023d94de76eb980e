/* Prints kernels as C with explicit vector types. */
#ifndef OPS_BACKEND_EMIT_H
#define OPS_BACKEND_EMIT_H

#include "ops/backend/target.h"
#include "ops/kernel/loops.h"

/* What the generated code takes for granted, beside the target's flag. Ends in NULL. */
extern const char *const emit_flags[];

/* Prints one unit, in which kernel i is the KernelFunction "kernel<i>". */
void emit_unit(const Kernel *const *kernels, int count, const Target *target, Text *text);

#endif
