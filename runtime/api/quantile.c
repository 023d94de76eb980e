/* Order statistics: sort, and read the neighbours of the wanted place. */
#include "ops/scalar/blocks.h"
#include "runtime/api/axes.h"
#include "runtime/api/require.h"

/* The elements of each result, sorted, along the last axis. */
typedef struct {
    shale_array sorted;
    int64_t count;
    Shape kept; /* the result's own shape, after the axes of q */
} Sample;

static bool sample_of(Sample *sample, shale_array a, int axis_count, const int *axes, bool keepdims)
{
    const Shape *shape = array_shape(a);
    int resolved[MAX_DIMS], order[MAX_DIMS];
    DimSet reduced;
    if (!shape || axes_resolve(a.context, shape->ndim, axis_count, axes, resolved, &reduced) < 0)
        return false;
    *sample = (Sample){.count = 1};
    Shape lines = {0};
    for (int d = 0, last = shape->ndim - __builtin_popcount(reduced); d < shape->ndim; d++) {
        bool is_reduced = reduced >> d & 1;
        order[is_reduced ? last++ : lines.ndim] = d;
        if (is_reduced)
            sample->count *= shape->extent[d];
        else
            lines.extent[lines.ndim++] = shape->extent[d];
        if (!is_reduced || keepdims)
            sample->kept.extent[sample->kept.ndim++] = is_reduced ? 1 : shape->extent[d];
    }
    if (!ndim_fits(a.context, lines.ndim + 1))
        return false;
    lines.extent[lines.ndim++] = sample->count;
    a = shale_reshape(shale_permute_dims(a, shape->ndim, order), lines.ndim, lines.extent);
    sample->sorted = shale_sort(a, -1, false);
    return context_active(a.context);
}

/* NaN sorts last, and where there is one it is the answer. */
static shale_array or_nan(const Sample *sample, shale_array statistic)
{
    if (!type_is(array_type(sample->sorted), KIND_INEXACT))
        return statistic;
    shale_array last = shale_slice(sample->sorted, "..., -1");
    return shale_where(shale_isnan(last), last, statistic);
}

shale_array shale_median(shale_array a, int axis_count, const int *axes, bool keepdims)
{
    shale_scope scope = record_begin(a.context);
    record_expose_steps(scope);
    Sample sample;
    if (!sample_of(&sample, a, axis_count, axes, keepdims))
        return record_end(scope, failed_array(a.context));
    shale_array middle =
        shale_slice_axis(sample.sorted, -1, (sample.count - 1) / 2, sample.count / 2 + 1, 1);
    shale_array median = shale_mean(middle, SHALE_AXIS(-1));
    if (sample.count > 0)
        median = or_nan(&sample, median);
    return record_end(scope, shale_reshape(median, sample.kept.ndim, sample.kept.extent));
}

/* The elements at `places`, a vector, whose axis comes first. */
static shale_array elements_at(const Sample *sample, shale_array places)
{
    shale_array taken =
        shale_take(sample->sorted, record_cast(places, TYPE_INT64), -1, SHALE_BOUNDS_CLIP);
    return shale_moveaxis(taken, 1, &(int){-1}, &(int){0});
}

/* NumPy's formula, which is exact at both ends and monotonic. */
static shale_array interpolate(shale_array low, shale_array high, shale_array fraction, Type type)
{
    shale_context *cx = low.context;
    shale_array rest = shale_subtract(shale_scalar(cx, 1), fraction);
    shale_array is_nearer_high = shale_greater_equal(fraction, shale_scalar(cx, 0.5));
    shale_array gap = shale_subtract(record_cast(high, type), record_cast(low, type));
    return shale_where(is_nearer_high,
                       shale_subtract(high, shale_multiply(gap, record_cast(rest, type))),
                       shale_add(low, shale_multiply(gap, record_cast(fraction, type))));
}

static shale_array quantiles_at(const Sample *sample, shale_array places,
                                shale_quantile_method method, Type type)
{
    shale_context *cx = places.context;
    shale_array below = shale_floor(places), above = shale_ceil(places);
    switch (method) {
    case SHALE_QUANTILE_LOWER:
        return elements_at(sample, below);
    case SHALE_QUANTILE_HIGHER:
        return elements_at(sample, above);
    case SHALE_QUANTILE_NEAREST:
        return elements_at(sample, shale_rint(places));
    case SHALE_QUANTILE_MIDPOINT:
        places = shale_multiply(shale_add(below, above), shale_scalar(cx, 0.5));
        break;
    case SHALE_QUANTILE_LINEAR:
        break;
    default:
        return context_fail(cx, ERROR_VALUE, "%d is not a shale_quantile_method", (int)method);
    }
    if (array_type(sample->sorted) == TYPE_BOOL)
        return context_fail(cx, ERROR_TYPE, "cannot interpolate between booleans");
    shale_array fraction = shale_subtract(places, below);
    for (int d = 1; d < shale_ndim(sample->sorted); d++)
        fraction = shale_expand_dims(fraction, 1, &d);
    /* NumPy looks at the next element even where its weight is 0, so an infinity there gives NaN.
     */
    above = shale_add(below, shale_scalar(cx, 1));
    return interpolate(elements_at(sample, below), elements_at(sample, above), fraction, type);
}

/* q / scale, as a vector of float64 that is checked to be in [0, 1]. */
static shale_array fractions_of(shale_array q, double scale)
{
    static const DataCheck check = {
        ERROR_VALUE, "quantiles must be in the range [0, 1], and percentiles in [0, 100]"};
    shale_context *cx = q.context;
    const char *host = array_host_data(q);
    for (int64_t i = 0; host && i < shale_element_count(q); i++) {
        double value;
        block_cast(1, TYPE_FLOAT64, &value, array_type(q), host + i * type_size(array_type(q)));
        if (!(value >= 0 && value <= scale))
            return context_fail(cx, check.code, "%s, not %g", check.message, value);
    }
    q = shale_divide(shale_flatten(record_cast(q, TYPE_FLOAT64)), shale_scalar(cx, scale));
    shale_array is_in_range = shale_logical_and(shale_greater_equal(q, shale_scalar(cx, 0)),
                                                shale_less_equal(q, shale_scalar(cx, 1)));
    return host ? q : array_require(q, is_in_range, &check);
}

static shale_array quantile(shale_array a, shale_array q, double scale, int axis_count,
                            const int *axes, bool keepdims, shale_quantile_method method)
{
    shale_context *cx = a.context;
    if (type_is(array_type(a), KIND_COMPLEX) || type_is(array_type(q), KIND_COMPLEX))
        return context_fail(cx, ERROR_TYPE, "quantiles need real numbers");
    shale_scope scope = record_begin(cx);
    const Shape *lead = array_shape(q);
    Sample sample;
    if (!lead || !sample_of(&sample, a, axis_count, axes, keepdims) ||
        !ndim_fits(cx, lead->ndim + sample.kept.ndim))
        return record_end(scope, failed_array(cx));
    if (sample.count == 0)
        return record_end(scope, context_fail(cx, ERROR_INDEX, "an empty sample has no quantiles"));
    /* The integers 0 and 1 name elements, and NumPy then keeps their type. */
    if (method == SHALE_QUANTILE_LINEAR && scale == 1 && type_is(array_type(q), KIND_EXACT))
        method = SHALE_QUANTILE_LOWER;
    shale_type type = shale_result_type(2, (shale_array[]){a, q});
    shale_array places =
        shale_multiply(fractions_of(q, scale), shale_scalar(cx, (double)(sample.count - 1)));
    shale_array result = quantiles_at(
        &sample, places, method,
        type != SHALE_AUTO && type_is((Type)type, KIND_FLOAT) ? (Type)type : TYPE_FLOAT64);
    Shape shape = *lead;
    for (int d = 0; d < sample.kept.ndim; d++)
        shape.extent[shape.ndim++] = sample.kept.extent[d];
    return record_end(scope,
                      shale_copy(shale_reshape(or_nan(&sample, result), shape.ndim, shape.extent)));
}

shale_array shale_quantile(shale_array a, shale_array q, int axis_count, const int *axes,
                           bool keepdims, shale_quantile_method method)
{
    return quantile(a, q, 1, axis_count, axes, keepdims, method);
}

shale_array shale_percentile(shale_array a, shale_array q, int axis_count, const int *axes,
                             bool keepdims, shale_quantile_method method)
{
    return quantile(a, q, 100, axis_count, axes, keepdims, method);
}
