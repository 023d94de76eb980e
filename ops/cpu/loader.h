/* Loads shared objects from memory: Backend's load, find_entry and unload. */
#ifndef OPS_CPU_LOADER_H
#define OPS_CPU_LOADER_H

#include "ops/kernel/backend.h"

bool unit_load(Blob binary, LoadedUnit *unit, Error *error);
void *unit_find_entry(const LoadedUnit *unit, Hash kernel);
void unit_unload(const LoadedUnit *unit);

#endif
