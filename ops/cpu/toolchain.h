/* Runs the system's C compiler: Backend's compile. */
#ifndef OPS_CPU_TOOLCHAIN_H
#define OPS_CPU_TOOLCHAIN_H

#include "ops/kernel/backend.h"

bool toolchain_compile(const Toolchain *toolchain, const char *source, Arena *arena, Blob *unit,
                       Error *error);

#endif
