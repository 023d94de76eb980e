/* shale_generic, the public loop nest.
 *
 * Ranks: 1 3 */
#include <shale.h>

#include "tests/support/suite.h"

static shale_context *context_open(void)
{
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "split-threshold", "0");
    return cx;
}

static void check_elements(shale_array a, int count, const int64_t *want)
{
    int64_t got[8] = {0};
    if (CHECK_INT(shale_element_count(a), count) && CHECK_INT(shale_to_host(a, got), SHALE_OK))
        for (int i = 0; i < count; i++)
            CHECK_INT(got[i], want[i]);
}

static void body_multiply(const shale_array *elements, shale_array *values, void *user)
{
    ++*(int *)user;
    values[0] = values[1] = shale_multiply(elements[0], elements[1]);
}

static void test_windows_and_two_reductions(void)
{
    shale_context *cx = context_open();
    const shale_nest_operand operands[] = {
        {shale_arange(cx, SHALE_INT64, 1, 7, 1), NULL, 2, (shale_term[]){{0, 0, 1}, {0, 1, 1}}},
        {shale_arange(cx, SHALE_INT64, 1, 4, 1), (int64_t[]){2}, 1, (shale_term[]){{0, 1, -1}}},
    };
    const shale_nest_result results[] = {
        {1, (int[]){1}, shale_ufunc_find("add"), shale_scalar_int(cx, 100)},
        {1, (int[]){0}, shale_ufunc_find("maximum"), {0}},
    };
    int calls = 0;
    shale_array got[2];
    shale_generic(
        cx,
        &(shale_nest){2, (int64_t[]){4, 3}, 2, operands, 2, results, body_multiply, NULL, &calls},
        got);
    CHECK_INT(calls, 1);
    check_elements(got[0], 4, (int64_t[]){110, 116, 122, 128});
    check_elements(got[1], 3, (int64_t[]){12, 10, 6});
    CHECK_INT(shale_close(cx), 0);
}

static void combine_bits(const shale_array *left, const shale_array *right, shale_array *combined,
                         void *user)
{
    (void)user;
    combined[0] = shale_bitwise_or(left[0], right[0]);
    combined[1] = shale_bitwise_and(left[1], right[1]);
}

static void test_combiner(void)
{
    shale_context *cx = context_open();
    const shale_nest_operand x = {shale_arange(cx, SHALE_INT64, 8, 14, 1), NULL, 2,
                                  (shale_term[]){{0, 0, 3}, {0, 1, 1}}};
    const shale_nest_operand operands[] = {x, x};
    shale_nest_result results[] = {{1, (int[]){1}, NULL, shale_scalar_int(cx, 0)},
                                   {1, (int[]){1}, NULL, shale_scalar_int(cx, -1)}};
    const shale_nest nest = {2,    (int64_t[]){2, 3}, 2,   operands, 2, results,
                             NULL, combine_bits,      NULL};
    shale_array got[2];
    shale_generic(cx, &nest, got);
    check_elements(got[0], 2, (int64_t[]){11, 15});
    check_elements(got[1], 2, (int64_t[]){8, 8});
    results[1].reduced = (int[]){0};
    CHECK_INT(shale_generic(cx, &nest, got), SHALE_ERROR_VALUE);
    CHECK_CONTAINS(shale_message(cx), "must reduce the same loops");
    shale_close(cx);
}

static void body_idle(const shale_array *elements, shale_array *values, void *user)
{
    (void)elements, (void)values, (void)user;
}

static void test_bad_nests(void)
{
    shale_context *cx = context_open();
    const shale_nest_operand x = {shale_arange(cx, SHALE_INT64, 0, 3, 1), NULL, 1,
                                  (shale_term[]){{0, 0, 1}}};
    shale_nest nest = {1, (int64_t[]){4}, 1, &x, 1, &(shale_nest_result){0}, NULL, NULL, NULL};
    shale_array got;
    CHECK(shale_generic(cx, &nest, &got) != SHALE_OK && got.context == cx);
    shale_clear(cx);
    nest.extents = (int64_t[]){3};
    nest.body = body_idle;
    shale_generic(cx, &nest, &got);
    CHECK_CONTAINS(shale_message(cx), "gave no value 0");
    shale_close(cx);
}

MPI_SUITE(CASE(test_windows_and_two_reductions), CASE(test_combiner), CASE(test_bad_nests))
