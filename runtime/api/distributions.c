/* Random numbers that are functions of uniform ones. */
#include "runtime/api/conveniences.h"

/* Exponential with mean 1. The uniform numbers are below 1, so it is finite. */
static shale_array waiting_times(shale_generator *generator, int ndim, const int64_t *shape)
{
    shale_array uniform = shale_random(generator, SHALE_FLOAT64, ndim, shape);
    return shale_negative(shale_log1p(shale_negative(uniform)));
}

shale_array shale_exponential(shale_generator *generator, shale_array scale, int ndim,
                              const int64_t *shape)
{
    shale_scope scope;
    Shape own;
    if (!composition_begin(&scope, "exponential", 1, &scale, &own))
        return failed_array(scope.context);
    if (ndim < 0) {
        ndim = own.ndim;
        shape = own.extent;
    }
    return record_end(scope, shale_multiply(waiting_times(generator, ndim, shape),
                                            shale_broadcast_to(scale, ndim, shape)));
}

/* The weights as float64, which must be valid and allow `least` different results. */
static shale_array weights_checked(shale_array weights, int64_t count, int64_t least)
{
    static const DataCheck valid = {
        ERROR_VALUE, "choice: probabilities must not be negative or NaN, nor too few be positive"};
    const Shape *shape = array_shape(weights);
    if (shape && (shape->ndim != 1 || shape->extent[0] != count))
        return context_fail(weights.context, ERROR_VALUE,
                            "choice: probabilities of shape %s for %lld items",
                            shape_text(shape).text, (long long)count);
    weights = operand_convert(weights, TYPE_FLOAT64);
    shale_array enough = shale_greater_equal(shale_count_nonzero(weights, NULL),
                                             shale_scalar_int(weights.context, least));
    shale_array ok = shale_greater_equal(weights, constant_like(weights, 0));
    return record_check(weights, shale_logical_and(ok, enough), &valid);
}

shale_array shale_choice(shale_generator *generator, int64_t count, shale_array weights,
                         bool replace, int ndim, const int64_t *shape)
{
    shale_context *cx = generator->context;
    Shape result;
    if (!shape_from(cx, ndim, shape, &result))
        return failed_array(cx);
    int64_t wanted = shape_count(&result);
    int64_t least = replace && wanted > 1 ? 1 : wanted;
    if (count < least)
        return context_fail(cx, ERROR_VALUE, "choice: cannot take %lld of %lld items%s",
                            (long long)wanted, (long long)count, replace ? "" : " without repeats");
    shale_scope scope = record_begin(cx);
    if (weights.context)
        weights = weights_checked(weights, count, least);
    if (!replace) {
        /* The items whose waits end first, where a weight is a rate. */
        shale_array waits = waiting_times(generator, 1, &count);
        waits = weights.context ? shale_divide(waits, weights) : waits;
        shale_array first = array_range(shale_argsort(waits, 0, false), 0, 0, wanted);
        return record_end(scope, shale_reshape(shale_copy(first), ndim, shape));
    }
    if (!weights.context)
        return record_end(scope, shale_integers(generator, shale_scalar_int(cx, 0),
                                                shale_scalar_int(cx, max64(count, 1)), false,
                                                SHALE_INT64, ndim, shape));
    shale_array totals = shale_cumsum(weights, 0, SHALE_AUTO);
    totals = shale_divide(totals, array_range(totals, 0, -1, SHALE_OMITTED));
    return record_end(
        scope, shale_searchsorted(totals, shale_random(generator, SHALE_AUTO, ndim, shape), true));
}
