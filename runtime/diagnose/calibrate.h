/* Measures the cost model's constants, with all ranks busy at once as they are in a real job. */
#ifndef RUNTIME_DIAGNOSE_CALIBRATE_H
#define RUNTIME_DIAGNOSE_CALIBRATE_H

#include "sharding/machine/machine.h"

#include <shale.h>

/* Collective. */
bool calibrate(shale_context *cx, Machine *machine);

#endif
