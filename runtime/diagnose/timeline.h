/* The option trace: every rank's events, in the Trace Event format that Perfetto opens. */
#ifndef RUNTIME_DIAGNOSE_TIMELINE_H
#define RUNTIME_DIAGNOSE_TIMELINE_H

#include <shale.h>

/* Collective. Each rank's times count from its first evaluation. */
void timeline_write(shale_context *cx);

#endif
