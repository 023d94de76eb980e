/* Arrays to and from the caller's memory. */
#ifndef RUNTIME_EVALUATE_HOST_H
#define RUNTIME_EVALUATE_HOST_H

#include "runtime/record/call.h"

/* Evaluates `a` and lends its block, until the handle is next used. False on all ranks alike. */
bool array_block(shale_array a, Block *block);

/* Frees the copy that array_block makes of a view. Releasing the handle does too. */
void array_return_block(shale_array a);

#endif
