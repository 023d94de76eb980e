/* Random numbers that are functions of uniform ones. */
#include "runtime/api/conveniences.h"
#include "runtime/api/random.h"

#include <math.h>

/* A sample without repeats is the front of a sort of the whole population, unless that is over
 * LARGE_POPULATION and over SPARSE_SAMPLE times the sample. Then a cipher picks it. An element
 * costs the cipher several times what it costs the sort, and a small population gives it few bits
 * to mix. */
enum { LARGE_POPULATION = 1 << 16, SPARSE_SAMPLE = 8 };

/* Exponential with mean 1. The uniform numbers are below 1, so it is finite. */
static shale_array waiting_times(shale_generator *generator, int ndim, const int64_t *shape)
{
    shale_array uniform = shale_random(generator, SHALE_FLOAT64, ndim, shape);
    return shale_negative(shale_log1p(shale_negative(uniform)));
}

shale_array shale_exponential(shale_generator *generator, shale_array scale, int ndim,
                              const int64_t *shape)
{
    static const DataCheck spread = {ERROR_VALUE, "the scale of exponential must not be negative"};
    shale_scope scope;
    Shape own;
    if (!composition_begin(&scope, "exponential", 1, &scale, &own))
        return failed_array(scope.context);
    if (ndim < 0) {
        ndim = own.ndim;
        shape = own.extent;
    }
    if (type_is(array_type(scale), KIND_COMPLEX))
        context_fail(scope.context, ERROR_TYPE, "the scale of exponential cannot be complex");
    scale = parameter_at_least(scale, shale_scalar(scope.context, 0), &spread);
    scale = shale_broadcast_to(scale, ndim, shape);
    return record_end(scope, shale_multiply(waiting_times(generator, ndim, shape), scale));
}

/* The probabilities as float64. They must allow `least` different results. */
static shale_array probabilities_checked(shale_array p, int64_t count, int64_t least)
{
    static const DataCheck checks[] = {
        {ERROR_VALUE, "choice: probabilities must not be negative or NaN"},
        {ERROR_VALUE, "choice: probabilities do not sum to 1"},
        {ERROR_VALUE, "choice: fewer probabilities are positive than items are to be taken"}};
    shale_context *cx = p.context;
    const Shape *shape = array_shape(p);
    if (shape && (shape->ndim != 1 || shape->extent[0] != count))
        return context_fail(cx, ERROR_VALUE, "choice: probabilities of shape %s for %lld items",
                            shape_text(shape).text, (long long)count);
    if (type_is(array_type(p), KIND_COMPLEX))
        return context_fail(cx, ERROR_TYPE, "choice: probabilities cannot be complex");
    shale_float_info precision; /* NumPy allows the sum half of its digits */
    shale_finfo((shale_type)array_type(array_inexact(p)), &precision);
    p = operand_convert(p, TYPE_FLOAT64);
    shale_array excess = shale_subtract(shale_sum(p, NULL), constant_like(p, 1));
    /* All are recorded first, so that one evaluation serves them. */
    shale_array holds[] = {
        shale_all(shale_greater_equal(p, constant_like(p, 0)), NULL),
        shale_less_equal(shale_abs(excess), shale_scalar(cx, sqrt(precision.eps))),
        shale_greater_equal(shale_count_nonzero(p, NULL), shale_scalar_int(cx, least))};
    for (int i = 0; i < COUNT_OF(checks); i++)
        p = parameter_require(p, holds[i], &checks[i]);
    return p;
}

/* The items whose waits end first, where a probability is a rate. */
static shale_array first_to_arrive(shale_generator *generator, int64_t count, shale_array p,
                                   const Shape *shape)
{
    shale_array waits = waiting_times(generator, 1, &count), first;
    shale_top_k(p.context ? shale_divide(waits, shale_abs(p)) : waits, shape_count(shape), 0, false,
                &first);
    return shale_reshape(first, shape->ndim, shape->extent);
}

shale_array shale_choice(shale_generator *generator, int64_t count, shale_array p, bool replace,
                         int ndim, const int64_t *shape)
{
    shale_context *cx = generator ? generator->context : NULL;
    Shape result;
    if (!shape_from(cx, ndim, shape, &result))
        return failed_array(cx);
    int64_t wanted = shape_count(&result);
    int64_t least = replace && wanted > 1 ? 1 : wanted;
    if (count < least)
        return context_fail(cx, ERROR_VALUE, "choice: cannot take %lld of %lld items%s",
                            (long long)wanted, (long long)count, replace ? "" : " without repeats");
    if (!replace && !p.context && count > LARGE_POPULATION && count / SPARSE_SAMPLE > wanted)
        return random_distinct(generator, count, &result);
    shale_scope scope = record_begin(cx);
    if (p.context)
        p = probabilities_checked(p, count, least);
    if (!replace)
        return record_end(scope, first_to_arrive(generator, count, p, &result));
    if (!p.context)
        return record_end(scope, shale_integers(generator, shale_scalar_int(cx, 0),
                                                shale_scalar_int(cx, count), false, SHALE_INT64,
                                                ndim, shape));
    shale_array totals = shale_cumsum(p, 0, SHALE_AUTO);
    totals = shale_divide(totals, array_range(totals, 0, -1, SHALE_OMITTED));
    return record_end(
        scope, shale_searchsorted(totals, shale_random(generator, SHALE_AUTO, ndim, shape), true));
}
