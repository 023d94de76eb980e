/* Whatever goes wrong on one rank is the same error on all, and the caller can go on.
 * Ranks: 1 2 3 */
#include "tests/support/host.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_last(void)
{
    return host_rank() == host_size() - 1;
}

static void check_goes_on(shale_context *cx, shale_array ramp)
{
    CHECK_NEAR(host_sum(shale_add(ramp, shale_scalar(cx, 1))), 55, 0);
    CHECK_OK(cx);
    CHECK_INT(shale_close(cx), 0);
}

/* ---- Ranks that diverge. One rank alone cannot. ---- */

static void test_different_operations(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10);
    shale_set_location(cx, "branch.c", is_last() ? 7 : 9);
    host_sum(is_last() ? shale_negative(ramp) : shale_sqrt(shale_exp(ramp)));
    if (host_size() > 1) {
        CHECK_CONTAINS(shale_message(cx), "branch.c:7");
        CHECK_FAILS(cx, SHALE_ERROR_DIVERGED, "branch.c:9");
    }
    check_goes_on(cx, ramp);
}

static void test_different_scalars(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10);
    host_sum(shale_multiply(ramp, shale_scalar(cx, host_rank())));
    if (host_size() > 1)
        CHECK_FAILS(cx, SHALE_ERROR_DIVERGED, "different calls");
    check_goes_on(cx, ramp);
}

static void test_different_observations(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10), other = host_ramp(cx, 10);
    double values[10];
    shale_to_host(is_last() ? other : ramp, values);
    if (host_size() > 1)
        CHECK_FAILS(cx, SHALE_ERROR_DIVERGED, "different calls");
    shale_gather(ramp, values, host_rank());
    if (host_size() > 1)
        CHECK_FAILS(cx, SHALE_ERROR_DIVERGED, "different calls");
    check_goes_on(cx, ramp);
}

static void test_one_rank_observes_while_the_others_close(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array sum = shale_sum(host_ramp(cx, 10), NULL);
    if (is_last())
        shale_item(sum);
    CHECK_INT(shale_close(cx), host_size() > 1 ? SHALE_ERROR_DIVERGED : SHALE_OK);
}

static void test_one_rank_makes_a_bad_call_and_closes(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10);
    host_sum(shale_slice(ramp, is_last() ? "10" : "9"));
    CHECK_CONTAINS(shale_message(cx), "10");
    CHECK_INT(shale_close(cx), SHALE_ERROR_INDEX);
}

/* As a garbage collector would: each rank drops the temporaries after its own delay. */
static void test_arrays_dropped_at_different_times(void)
{
    enum { STEPS = 12 };
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10), one = shale_scalar(cx, 1), garbage[STEPS];
    shale_array u = shale_copy(ramp);
    int64_t live = shale_stat(cx, "live_bytes");
    for (int step = 0; step < STEPS; step++) {
        garbage[step] = u;
        u = shale_add(u, one);
        int late = step - 2 * host_rank();
        if (late >= 0)
            shale_release(garbage[late]);
        if (step % 3 == 2)
            CHECK_NEAR(host_sum(u), 45 + 10 * (step + 1), 0);
    }
    shale_release(u);
    for (int late = STEPS - 2 * host_rank(); late < STEPS; late++)
        if (late >= 0)
            shale_release(garbage[late]);
    shale_eval(cx, 0, NULL);
    CHECK_INT(shale_stat(cx, "live_bytes"), live);
    check_goes_on(cx, ramp);
}

/* ---- Errors in the data ---- */

static void test_a_bad_index_fails_at_the_call(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10), indices = shale_arange(cx, SHALE_INT64, 0, 11, 1);
    shale_take(ramp, indices, 0, SHALE_BOUNDS_RAISE);
    CHECK_FAILS(cx, SHALE_ERROR_INDEX, "index 10 is out of bounds");
    shale_put(ramp, indices, shale_scalar(cx, 0), SHALE_UPDATE_SET, SHALE_BOUNDS_RAISE);
    CHECK_FAILS(cx, SHALE_ERROR_INDEX, "index 10 is out of bounds");
    check_goes_on(cx, ramp);
}

static const char *fail_on_the_last_block(int count, const shale_block *operands,
                                          const shale_block *result, void *user)
{
    (void)count, (void)user;
    memcpy(result->data, operands[0].data, (size_t)result->extent[0] * sizeof(double));
    return result->start[0] + result->extent[0] == result->shape[0] ? "no convergence" : NULL;
}

static void test_a_callback_fails_on_one_rank(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10);
    shale_block_operation operation = {"inner", fail_on_the_last_block, .type = SHALE_AUTO};
    shale_set_location(cx, "solver.c", 50);
    shale_array result = shale_custom_blocks(&operation, 1, &ramp);
    shale_set_location(cx, "solver.c", 60);
    host_sum(result);
    CHECK_CONTAINS(shale_message(cx), "solver.c:50");
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "no convergence");
    check_goes_on(cx, ramp);
}

static void test_the_memory_limit(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "memory-limit", "1M");
    shale_array ramp = host_ramp(cx, 10);
    shale_set_location(cx, "solver.c", 70);
    int64_t count = (int64_t)host_size() << 19;
    shale_array large = shale_arange(cx, SHALE_FLOAT64, 0, count, 1);
    shale_set_location(cx, "solver.c", 71);
    shale_eval(cx, 1, &large);
    CHECK_CONTAINS(shale_message(cx), "memory limit");
    CHECK_FAILS(cx, SHALE_ERROR_MEMORY, "solver.c:70");
    CHECK_NEAR(host_sum(large), (double)count * (double)(count - 1) / 2,
               0); /* which stores nothing */
    CHECK(shale_stat(cx, "peak_bytes") <= 1 << 20);

    shale_set_option(cx, "memory-limit", "64M");
    shale_eval(cx, 1, &large);
    CHECK(shale_is_evaluated(large));
    check_goes_on(cx, ramp);
}

static void test_limits_are_refused_at_the_call(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_mesh(cx, "a=*, b=1, c=1, d=1, e=1, f=1, g=1, h=1, i=1");
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "8");
    shale_array ramp = host_ramp(cx, 10);
    const int64_t ones[SHALE_MAX_DIMS + 1] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    CHECK_NEAR(host_sum(shale_ones(cx, SHALE_AUTO, SHALE_MAX_DIMS, ones)), 1, 0);
    shale_ones(cx, SHALE_AUTO, SHALE_MAX_DIMS + 1, ones);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "12");
    shale_ones(cx, SHALE_AUTO, 2, (int64_t[]){INT64_C(1) << 32, INT64_C(1) << 32});
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "too");
    shale_broadcast_to(ramp, 2, (int64_t[]){INT64_MAX / 4, 10});
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "too");
    shale_array dropped = shale_negative(ramp);
    shale_release(dropped);
    shale_add(ramp, dropped);
    CHECK_FAILS(cx, SHALE_ERROR_HANDLE, "");
    check_goes_on(cx, ramp);
}

static void test_a_label_stays_out_of_generated_code(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "compile-threshold", "0");
    shale_set_option(cx, "immediate-limit", "0");
    shale_set_location(cx, "my \"old\" */ files\\\n%s.c", 1);
    shale_array ramp = host_ramp(cx, 10);
    CHECK(shale_stat(cx, "kernels_compiled") > 0);
    check_goes_on(cx, ramp);
}

/* ---- Options for finding faults ---- */

static void test_find_nan(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array ramp = host_ramp(cx, 10);
    shale_set_option(cx, "find-nan", "1");
    shale_add(shale_from_host(cx, SHALE_FLOAT64, 1, (int64_t[]){2}, (double[]){1, NAN}),
              shale_scalar(cx, 1));
    CHECK_OK(cx); /* that NaN was there already */

    shale_array falling =
        shale_subtract(shale_scalar(cx, 7), shale_reshape(ramp, 2, (int64_t[]){2, 5}));
    shale_set_location(cx, "solver.c", 80);
    shale_array roots = shale_sqrt(falling);
    shale_set_location(cx, "solver.c", 81);
    host_sum(shale_exp(roots));
    CHECK_CONTAINS(shale_message(cx), "solver.c:80: sqrt");
    CHECK_FAILS(cx, SHALE_ERROR_STRICT, "index (1, 3)");

    shale_sum(
        shale_from_host(cx, SHALE_FLOAT64, 1, (int64_t[]){2}, (double[]){INFINITY, -INFINITY}),
        NULL);
    CHECK_FAILS(cx, SHALE_ERROR_STRICT, "first NaN");
    check_goes_on(cx, ramp);
}

/* The late rank waits until the report has been written, so no timing decides the outcome. */
static void test_roll_call(void)
{
    enum { PATIENCE = 3000, PAUSE_MICROSECONDS = 10000 };
    Folder folder = folder_make(), log = folder_join(&folder, "stderr");
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "roll-call", "2");
    shale_array ramp = host_ramp(cx, 10);
    FILE *file = fopen(log.path, "a+");
    int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0;
         host_size() > 1 && is_last() && i < PATIENCE && lseek(fileno(file), 0, SEEK_END) == 0; i++)
        usleep(PAUSE_MICROSECONDS);
    shale_set_location(cx, "solver.c", 90);
    CHECK_NEAR(host_sum(ramp), 45, 0);
    dup2(saved, STDERR_FILENO);
    close(saved);

    char said[256] = "", expected[256] = "";
    if (host_size() > 1)
        snprintf(expected, sizeof expected,
                 "shale: after 2 s at solver.c:90, still waiting for rank %d\n", host_size() - 1);
    CHECK(pread(fileno(file), said, sizeof said - 1, 0) >= 0);
    CHECK_TEXT(said, expected);
    fclose(file);
    check_goes_on(cx, ramp);
    folder_remove(&folder);
}

MPI_SUITE(CASE(test_different_operations), CASE(test_different_scalars),
          CASE(test_one_rank_observes_while_the_others_close),
          CASE(test_one_rank_makes_a_bad_call_and_closes),
          CASE(test_arrays_dropped_at_different_times), CASE(test_a_bad_index_fails_at_the_call),
          CASE(test_a_callback_fails_on_one_rank), CASE(test_the_memory_limit),
          CASE(test_limits_are_refused_at_the_call), CASE(test_a_label_stays_out_of_generated_code),
          CASE(test_find_nan), CASE(test_roll_call), CASE(test_different_observations))
