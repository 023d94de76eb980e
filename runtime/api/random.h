/* What the distributions share. */
#ifndef RUNTIME_API_RANDOM_H
#define RUNTIME_API_RANDOM_H

#include "runtime/record/record.h"

/* `value`, if `ok` holds everywhere. It evaluates `ok`, so that a bad parameter fails at the call.
 * Where there are no values yet, in a trace or a plan, the check waits for the run. */
shale_array parameter_require(shale_array value, shale_array ok, const DataCheck *check);

/* The same for value >= least, or NaN. Two scalars from the host need no evaluation. */
shale_array parameter_at_least(shale_array value, shale_array least, const DataCheck *check);

/* The first elements of a random permutation of the integers below `population`. It takes time and
 * memory by the shape alone. The population must be large, since the cipher needs bits to mix. */
shale_array random_distinct(shale_generator *generator, int64_t population, const Shape *shape);

#endif
