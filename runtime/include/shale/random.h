/* Random numbers. An element's bits depend only on the seed, on how many draws came before, and
 * on its flat index: never on the mesh or the sharding. The stream is not NumPy's. Include
 * <shale.h>, not this file. */
#ifndef SHALE_RANDOM_H
#define SHALE_RANDOM_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A generator is plain data: copy it to replay it, and save `seed` and `draws` to resume it. */
typedef struct {
    shale_context *context;
    uint64_t seed;
    uint64_t draws; /* how many arrays it has made, or has left to compiled functions */
} shale_generator;

/* Local. All ranks must give the same seed. */
shale_generator shale_default_rng(shale_context *cx, uint64_t seed);

/* Alike. Uniform in [0, 1), and normal with mean 0 and variance 1. `type` is float32, or float64,
 * which SHALE_AUTO means. */
shale_array shale_random(shale_generator *generator, shale_type type, int ndim,
                         const int64_t *shape);
shale_array shale_standard_normal(shale_generator *generator, shale_type type, int ndim,
                                  const int64_t *shape);

/* In the rest, the parameters are scalars, or arrays that broadcast to the shape. A negative
 * `ndim` takes the shape from them. A bad one fails at the call, so a call communicates if a bound
 * or a scale is not a scalar from the host. */

/* Alike. float64, uniform from `low` to `high`; and normal. */
shale_array shale_uniform(shale_generator *generator, shale_array low, shale_array high, int ndim,
                          const int64_t *shape);
shale_array shale_normal(shale_generator *generator, shale_array mean, shale_array deviation,
                         int ndim, const int64_t *shape);

/* Alike. Integers from `low` up to `high`, which is included only with `endpoint`. SHALE_AUTO
 * means int64. */
shale_array shale_integers(shale_generator *generator, shale_array low, shale_array high,
                           bool endpoint, shale_type type, int ndim, const int64_t *shape);

#ifdef __cplusplus
}
#endif
#endif
