/* A context's errors. The first one sticks, and calls do nothing until it is cleared. */
#ifndef RUNTIME_CONTEXT_ERRORS_H
#define RUNTIME_CONTEXT_ERRORS_H

#include "ops/base/error.h"

#include <shale.h>

typedef struct Errors {
    unsigned float_traps; /* as shale_seterr has it */

    Error agreed; /* all ranks know it */
    Error local;  /* this rank's alone, until the next agreement */
} Errors;

Errors *context_errors(const shale_context *cx);

/* Whether calls are being recorded: no error, not even a local one. */
bool context_active(const shale_context *cx);

/* Sets an error that all ranks find alike, and returns the failed handle. */
shale_array context_fail(shale_context *cx, ErrorCode code, const char *format, ...) PRINTF_LIKE(3);

/* Sets a local ERROR_MEMORY. */
void context_out_of_memory(shale_context *cx);

/* The handle that a failed call returns. */
static inline shale_array failed_array(shale_context *cx)
{
    return (shale_array){.context = cx};
}

#endif
