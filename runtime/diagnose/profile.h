/* The option profile: a table of the time that each source line took. */
#ifndef RUNTIME_DIAGNOSE_PROFILE_H
#define RUNTIME_DIAGNOSE_PROFILE_H

#include <shale.h>

/* Collective. */
const char *profile_report(shale_context *cx);

#endif
