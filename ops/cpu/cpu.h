/* The CPU's two back ends. They give the same bits. */
#ifndef OPS_CPU_CPU_H
#define OPS_CPU_CPU_H

#include "ops/kernel/backend.h"

/* Interprets a kernel until it is hot, and then runs it compiled. */
extern const Backend cpu_compiled;

/* Compiles only the kernels that hold a user's C expression. */
extern const Backend cpu_interpreted;

#endif
