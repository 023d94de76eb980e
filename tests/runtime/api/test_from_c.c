/* What only a C caller sees of the operations: options, tables, handles and errors.
 * Ranks: 1 3 */
#include "tests/support/suite.h"

#include <float.h>
#include <math.h>
#include <shale.h>

static shale_context *open_split(void)
{
    shale_context *cx = shale_open(MPI_COMM_WORLD, "x=*");
    shale_set_option(cx, "split-threshold", "0");
    return cx;
}

/* [[0, 1, 2], [3, 4, 5]] */
static shale_array counting(shale_context *cx, shale_type type)
{
    return shale_shard(shale_reshape(shale_arange(cx, type, 0, 6, 1), 2, (int64_t[]){2, 3}),
                       "-, x");
}

static bool holds(shale_array a, int count, const double *want)
{
    double got[16];
    bool same = shale_element_count(a) == count &&
                shale_to_host(shale_astype(a, SHALE_FLOAT64), got) == SHALE_OK;
    for (int i = 0; same && i < count; i++)
        same = got[i] == want[i];
    return same;
}

#define CHECK_VALUES(a, ...) \
    CHECK(holds(a, sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__}))

#define CHECK_FAILS(cx, call, status, text)                                                     \
    ((void)(call), CHECK_INT(shale_error(cx), status), CHECK_CONTAINS(shale_message(cx), text), \
     shale_clear(cx))

static void test_tables(void)
{
    shale_context *cx = open_split();
    const shale_ufunc *ufunc;
    for (int i = 0; (ufunc = shale_ufunc_at(i)); i++) {
        CHECK(shale_ufunc_find(shale_ufunc_name(ufunc)) == ufunc);
        shale_array two = shale_scalar_int(cx, 2);
        shale_array result = shale_apply(ufunc, (shale_array[]){two, two}, NULL);
        CHECK_THAT(shale_ok(cx) && shale_ndim(result) == 0, "%s", shale_ufunc_name(ufunc));
    }
    ufunc = shale_ufunc_find("mod");
    CHECK_TEXT(shale_ufunc_name(ufunc), "remainder");
    CHECK_TEXT(shale_ufunc_alias(ufunc, 0), "mod");
    CHECK(!shale_ufunc_alias(ufunc, 1) && shale_ufunc_arity(ufunc) == 2 &&
          !shale_ufunc_find("sum"));
    const shale_reduction *row;
    for (int i = 0; (row = shale_reduction_at(i)); i++)
        CHECK_THAT(shale_element_count(row->reduce(counting(cx, SHALE_INT8), SHALE_AXIS(0))) == 3,
                   "%s", row->name);
    CHECK_INT(shale_close(cx), 0);
}

static void test_limits(void)
{
    shale_float_info real;
    CHECK(shale_finfo(SHALE_COMPLEX128, &real) && real.max == DBL_MAX && real.eps == DBL_EPSILON);
    CHECK(real.smallest_subnormal == DBL_TRUE_MIN && real.precision == DBL_DIG);
    CHECK(shale_finfo(SHALE_FLOAT16, &real) && real.max == 65504 && real.minexp == -14);
    CHECK(shale_finfo(SHALE_BFLOAT16, &real) && real.smallest_normal == FLT_MIN);
    shale_integer_info whole;
    CHECK(shale_iinfo(SHALE_INT64, &whole) && whole.min == INT64_MIN && whole.max == INT64_MAX);
    CHECK(shale_iinfo(SHALE_UINT8, &whole) && whole.min == 0 && whole.max == 255);
    CHECK(!shale_iinfo(SHALE_BOOL, &whole) && !shale_finfo(SHALE_AUTO, &real));
    CHECK_INT(shale_promote_types(SHALE_FLOAT16, SHALE_BFLOAT16), SHALE_FLOAT32);
}

static void test_options(void)
{
    shale_context *cx = open_split();
    shale_array a = counting(cx, SHALE_INT8);
    CHECK_VALUES(shale_sum(a, NULL), 15);
    CHECK_INT(shale_dtype(shale_sum(a, &(shale_reduce_options){0})), SHALE_INT64);
    CHECK_INT(shale_dtype(shale_sum(a, &(shale_reduce_options){.dtype = SHALE_INT8})), SHALE_INT8);
    CHECK_INT(shale_dtype(shale_sum(a, &(shale_reduce_options){.has_dtype = true})), SHALE_BOOL);
    CHECK_VALUES(shale_max(a, SHALE_AXIS(-1)), 2, 5);
    CHECK_VALUES(shale_var(a, &(shale_reduce_options){.ddof = 1}), 3.5);

    shale_ufunc_options in_place = {.out = a, .where = shale_greater(a, shale_scalar(cx, 2.5))};
    shale_array same = shale_apply(shale_ufunc_find("square"), &a, &in_place);
    CHECK(same.slot == a.slot && same.generation == a.generation);
    CHECK_VALUES(a, 0, 1, 2, 9, 16, 25);
    CHECK_INT(shale_close(cx), 0);
}

static shale_array add_coordinates(const shale_array *coordinates, void *weight)
{
    return shale_add(shale_multiply(coordinates[0], *(shale_array *)weight), coordinates[1]);
}

static void test_functions_that_numpy_lacks(void)
{
    shale_context *cx = open_split();
    shale_array a = shale_arange(cx, SHALE_INT8, -3, 3, 1);
    shale_array two = shale_scalar_int(cx, 2);
    CHECK_VALUES(shale_trunc_divide(a, two), -1, -1, 0, 0, 0, 1);
    CHECK_VALUES(shale_popcount(a), 7, 7, 8, 0, 1, 1);
    CHECK_VALUES(shale_bitcast(a, SHALE_UINT8), 253, 254, 255, 0, 1, 2);
    CHECK_VALUES(shale_imag(shale_make_complex(two, a)), -3, -2, -1, 0, 1, 2);
    CHECK_VALUES(shale_fromfunction(cx, SHALE_AUTO, 2, (int64_t[]){2, 2}, add_coordinates, &two), 0,
                 1, 2, 3);
    shale_array m = counting(cx, SHALE_FLOAT32);
    const int *labels[] = {(int[]){0, 63}, (int[]){1, 63}};
    CHECK_VALUES(shale_einsum_by(2, (shale_array[]){m, m}, labels, 2, (int[]){0, 1}), 5, 14, 14,
                 50);

    shale_generator generator = shale_default_rng(cx, 1);
    shale_generator replay = generator;
    double first = shale_item(shale_random(&generator, SHALE_AUTO, 0, NULL));
    CHECK(first != shale_item(shale_random(&generator, SHALE_AUTO, 0, NULL)));
    CHECK(first == shale_item(shale_random(&replay, SHALE_AUTO, 0, NULL)));
    CHECK_INT(shale_close(cx), 0);
}

static void test_bad_arguments(void)
{
    shale_context *cx = open_split();
    shale_array a = counting(cx, SHALE_FLOAT64);
    shale_array omitted = {0};
    CHECK_FAILS(cx, shale_add(omitted, a), SHALE_ERROR_HANDLE, "operand 0 of add is missing");
    CHECK_FAILS(cx, shale_apply(NULL, &a, NULL), SHALE_ERROR_VALUE, "NULL");
    CHECK_FAILS(cx, shale_invert(a), SHALE_ERROR_TYPE, "'invert' is not supported for float64");
    CHECK_FAILS(cx, shale_astype(a, (shale_type)99), SHALE_ERROR_TYPE, "99");
    CHECK_FAILS(cx, shale_sum(a, SHALE_AXIS(2)), SHALE_ERROR_AXIS, "axis 2");
    CHECK_FAILS(cx, shale_matmul(a, a), SHALE_ERROR_VALUE, "(2, 3) and (2, 3)");
    CHECK_FAILS(cx, shale_tensordot(a, a, -1, NULL, NULL), SHALE_ERROR_VALUE, "-1 axes");
    CHECK_FAILS(cx, shale_zeros(cx, SHALE_AUTO, 13, NULL), SHALE_ERROR_VALUE, "not 13");
    CHECK_FAILS(cx, shale_arange(cx, SHALE_AUTO, INT64_MIN, INT64_MAX, 1), SHALE_ERROR_VALUE,
                "too big");
    CHECK_FAILS(cx, shale_diag(shale_ravel(a), INT64_MIN), SHALE_ERROR_VALUE, "too big");
    CHECK_VALUES(shale_sum(a, NULL), 15);
    CHECK_INT(shale_close(cx), 0);
}

static void test_floating_point_errors(void)
{
    shale_context *cx = open_split();
    shale_set_option(cx, "immediate-limit", "0");
    shale_array a = counting(cx, SHALE_FLOAT64);
    CHECK_INT(shale_seterr(cx, SHALE_FLOAT_DIVIDE), 0);
    CHECK_FAILS(cx, shale_log(a), SHALE_ERROR_FLOATING_POINT, "divide by zero encountered in log");
    CHECK_VALUES(shale_count_nonzero(shale_isnan(shale_divide(a, a)), NULL), 1);
    CHECK_INT(shale_seterr(cx, 0), SHALE_FLOAT_DIVIDE);
    CHECK(!shale_is_evaluated(shale_log(a)));
    CHECK_INT(shale_close(cx), 0);
}

static void test_orders_and_views_of_bits(void)
{
    shale_context *cx = open_split();
    shale_array a = shale_copy_in(counting(cx, SHALE_INT8), SHALE_ORDER_F, (shale_array){0});
    shale_assign(shale_slice(shale_view_as(a, SHALE_UINT8), "0, 1"), shale_scalar_int(cx, 255));
    CHECK_VALUES(shale_ravel_in(a, SHALE_ORDER_K), 0, 3, -1, 4, 2, 5);
    CHECK_FAILS(cx, shale_add(a, shale_scalar_big_int(cx, 1e30)), SHALE_ERROR_OVERFLOW, "int8");
    CHECK_INT(shale_close(cx), 0);
}

/* Every composition must survive a stale handle, and then the error that it leaves. */
static void test_calls_after_an_error(void)
{
    shale_context *cx = open_split();
    shale_array good = counting(cx, SHALE_FLOAT64);
    shale_array a = shale_copy(good);
    shale_release(a);
    shale_generator generator = shale_default_rng(cx, 1);
    for (int i = 0; shale_ufunc_at(i); i++)
        CHECK_FAILS(cx, shale_apply(shale_ufunc_at(i), (shale_array[]){a, good}, NULL),
                    SHALE_ERROR_HANDLE, "");
    for (int i = 0; shale_reduction_at(i); i++)
        CHECK_FAILS(cx, shale_reduction_at(i)->reduce(a, NULL), SHALE_ERROR_HANDLE, "");
    a = shale_clip(shale_round(shale_where(a, a, a), 1), a, a);
    a = shale_cov(shale_outer(shale_dot(a, good), shale_einsum("ij", 1, &good)), a, true, 1);
    a = shale_linspace(shale_diag(shale_tril(a, 0), 1), shale_mgrid(1, &good), 3, true, SHALE_AUTO);
    a = shale_integers(&generator, shale_softmax(a, NULL), a, false, SHALE_AUTO, -1, NULL);
    CHECK(shale_allclose(a, shale_trace(good, 0, 0, 1, SHALE_AUTO), 0, 0, true).context == cx);
    CHECK_INT(generator.draws, 0);
    CHECK_INT(shale_close(cx), SHALE_ERROR_HANDLE);
}

static void test_elements_in_place(void)
{
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    int64_t messages = shale_stat(cx, "control_messages_sent");
    shale_array a = shale_zeros(cx, SHALE_INT16, 2, (int64_t[]){2, 3});
    shale_array turned = shale_transpose(a);
    int16_t element = 7;
    CHECK(shale_try_set(turned, 2, (int64_t[]){-1, 0}, &element));
    CHECK(shale_try_get(a, 2, (int64_t[]){1, 1}, &element) && element == 0);
    CHECK(shale_try_get(a, 2, (int64_t[]){0, 2}, &element) && element == 7);
    CHECK(!shale_try_get(a, 2, (int64_t[]){2, 0}, &element));
    CHECK(!shale_try_set(a, 1, (int64_t[]){0}, &element));
    shale_array copy = shale_copy(a);
    CHECK(shale_try_set(a, 2, (int64_t[]){0, 0}, &element));
    CHECK_VALUES(a, 7, 0, 7, 0, 0, 0);
    CHECK_VALUES(copy, 0, 0, 7, 0, 0, 0);
    shale_array large = shale_zeros(cx, SHALE_INT16, 1, (int64_t[]){1 << 20});
    CHECK(!shale_try_get(large, 1, (int64_t[]){0}, &element));
    CHECK_INT(shale_stat(cx, "control_messages_sent"), messages);
    CHECK_INT(shale_close(cx), 0);
}

MPI_SUITE(CASE(test_elements_in_place), CASE(test_tables), CASE(test_limits), CASE(test_options),
          CASE(test_functions_that_numpy_lacks), CASE(test_bad_arguments),
          CASE(test_floating_point_errors), CASE(test_orders_and_views_of_bits),
          CASE(test_calls_after_an_error))
