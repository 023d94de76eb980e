/* Prints kernels as C with explicit vector types. */
#ifndef OPS_CPU_EMIT_H
#define OPS_CPU_EMIT_H

#include "ops/base/target.h"
#include "ops/kernel/loops.h"

/* What the generated code takes for granted, beside the target's flag. Ends in NULL. */
extern const char *const emit_flags[];

typedef struct {
    char text[48];
} Symbol;

/* The name of a kernel's KernelFunction, in any unit. */
Symbol emit_symbol(const Kernel *kernel);

/* Prints one translation unit. */
void emit_unit(const Kernel *const *kernels, int count, const Target *target, Text *text);

#endif
