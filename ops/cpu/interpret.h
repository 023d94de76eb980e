/* The interpreter runs each statement of a vector loop on a block of iterations at a time. It
 * gives the same bits as generated code. */
#ifndef OPS_CPU_INTERPRET_H
#define OPS_CPU_INTERPRET_H

#include "ops/kernel/loops.h"

/* The bytes of `scratch`, aligned for any type, that kernel_interpret needs. */
size_t kernel_scratch_size(const Kernel *kernel);

/* Returns as Backend's launch. */
int kernel_interpret(const Kernel *kernel, char *const *buffers, const int64_t *arguments,
                     void *scratch);

#endif
