/* Array memory from the system: Backend's allocate and release. */
#ifndef OPS_CPU_MEMORY_H
#define OPS_CPU_MEMORY_H

#include "ops/kernel/backend.h"

bool memory_allocate(size_t size, unsigned *serial, Memory *memory);
void memory_release(Memory memory);

#endif
