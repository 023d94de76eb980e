/* Runs the system's C compiler beside the program: Backend's functions for a Compilation. */
#ifndef OPS_CPU_TOOLCHAIN_H
#define OPS_CPU_TOOLCHAIN_H

#include "ops/kernel/backend.h"

Compilation *toolchain_start(const Toolchain *toolchain, const char *source, Arena *arena,
                             Error *error);
bool toolchain_has_ended(const Compilation *compilation);
bool toolchain_collect(const Compilation *compilation, Arena *arena, Blob *unit, Error *error);
void toolchain_stop(const Compilation *compilation);

#endif
