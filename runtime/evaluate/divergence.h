/* Finds where the ranks first differed, and in what. */
#ifndef RUNTIME_EVALUATE_DIVERGENCE_H
#define RUNTIME_EVALUATE_DIVERGENCE_H

#include "ops/base/error.h"

#include <shale.h>

/* Collective, once an agreement has shown that their digests differ. `side` must be true on some
 * ranks and false on others that differ from those. */
void divergence_describe(shale_context *cx, bool side, bool is_closing, Error *error);

#endif
