/* Compiled functions. */
#include "tests/runtime/embed/field.h"

static const Storage COLUMNS_WITH_GHOSTS = {"padded columns", 1, 2, 1, true};

/* to[1:] = from[:-1] + scalar */
static int advance(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                   void *traces)
{
    (void)results;
    ++*(int *)traces;
    shale_assign(shale_slice(arrays[1], "1:"),
                 shale_add(shale_slice(arrays[0], ":-1"), scalars[0]));
    return 0;
}

enum { STEPS = 20 };

/* Step t adds t, and row 0 stays. */
static double advanced(int64_t row, int64_t column)
{
    int64_t added = row * (2 * STEPS + 1 - row) / 2;
    return numbered(0, column) + (double)added;
}

static void test_a_run_plans_allocates_and_agrees_on_nothing(void)
{
    Grid grid = grid_open();
    shale_context *cx = grid.cx;
    Field fields[2];
    shale_array arrays[2];
    for (int f = 0; f < 2; f++) {
        field_make(&fields[f], &grid, &COLUMNS_WITH_GHOSTS, numbered);
        arrays[f] = shale_adopt(cx, &fields[f].buffer);
    }
    int traces = 0;
    shale_function *function = shale_compile(cx, 2, arrays, 1, advance, &traces);
    CHECK_FIELD(&fields[1], numbered);

    Watch before = watch;
    int64_t plans = shale_stat(cx, "plans_built"), kernels = shale_stat(cx, "kernels_compiled");
    for (int t = 1; t <= STEPS; t++)
        shale_call(function, (shale_array[]){arrays[1 - t % 2], arrays[t % 2]}, &(double){t}, NULL);
    CHECK_INT(watch.allocations, before.allocations);
    CHECK_INT(watch.collectives, before.collectives);
    CHECK_INT(watch.mpi_objects, before.mpi_objects);
    CHECK_INT(shale_stat(cx, "plans_built"), plans);
    CHECK_INT(shale_stat(cx, "kernels_compiled"), kernels);
    CHECK_INT(traces, 1);
    CHECK_FIELD(&fields[0], advanced);
    grid_close(&grid);
}

/* Doubles the array, puts its sum in the scalar, and gives it plus the captured array. */
static int accumulate(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                      void *captured)
{
    shale_assign(arrays[0], shale_add(arrays[0], arrays[0]));
    shale_assign(scalars[0], shale_sum(arrays[0], NULL));
    results[0] = shale_add(arrays[0], *(shale_array *)captured);
    return 1;
}

static void test_results_that_are_released_need_no_allocation(void)
{
    Grid grid = grid_open();
    shale_array a = host_ramp(grid.cx, 10), captured = host_ramp(grid.cx, 10), result;
    shale_function *function = shale_compile(grid.cx, 1, &a, 1, accumulate, &captured);
    int64_t allocations = 0;
    double sum = 0;
    for (int i = 0; i < 5; i++) {
        allocations = i == 1 ? watch.allocations : allocations;
        shale_call(function, &a, &sum, &result);
        shale_release(result);
    }
    CHECK_INT(watch.allocations, allocations);
    CHECK_NEAR(sum, 45 * 32, 0);
    grid_close(&grid);
}

static void test_results_scalars_and_captured_arrays(void)
{
    Grid grid = grid_open();
    shale_context *cx = grid.cx;
    shale_array a = host_ramp(cx, 10), captured = shale_negative(host_ramp(cx, 10)), results[3];
    shale_function *function = shale_compile(cx, 1, &a, 1, accumulate, &captured);
    CHECK_INT(shale_function_result_count(function), 1);
    shale_assign(captured, shale_scalar(cx, 1000));
    shale_array earlier = shale_copy(a);
    double sum = 0;
    for (int i = 0; i < 3; i++)
        shale_call(function, &a, &sum, &results[i]);
    CHECK_NEAR(sum, 8 * 45, 0);
    CHECK_NEAR(host_sum(earlier), 45, 0);
    for (int i = 0; i < 3; i++)
        CHECK_NEAR(host_sum(results[i]), ((2 << i) - 1) * 45, 0);

    /* Once a result has been released, its buffer serves the next call. Only the handle is new. */
    shale_call(function, &a, &sum, results);
    int64_t allocations = watch.allocations;
    for (int i = 0; i < 3; i++) {
        shale_release(results[0]);
        shale_call(function, &a, &sum, results);
    }
    CHECK(watch.allocations <= allocations + 3);
    shale_function_free(function);
    CHECK_NEAR(host_sum(results[0]), 127 * 45, 0);
    grid_close(&grid);
}

static int take(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                void *user)
{
    (void)user;
    results[0] = shale_take(arrays[0], shale_astype(shale_add(arrays[0], scalars[0]), SHALE_INT64),
                            0, SHALE_BOUNDS_RAISE);
    return 1;
}

static void test_a_step_that_fails_on_its_data(void)
{
    Grid grid = grid_open();
    shale_array a = host_ramp(grid.cx, 10), result;
    shale_set_location(grid.cx, "solver.c", 12);
    shale_function *function = shale_compile(grid.cx, 1, &a, 1, take, NULL);
    shale_set_location(grid.cx, "solver.c", 30);
    shale_call(function, &a, &(double){1}, &result);
    CHECK_FAILS(grid.cx, SHALE_ERROR_INDEX, "solver.c:12");
    host_sum(result);
    CHECK_THAT(!shale_ok(grid.cx), "the failed call's result has a value");
    shale_clear(grid.cx);
    shale_call(function, &a, &(double){-1}, &result);
    CHECK_NEAR(shale_item(shale_slice(result, "0")), 9, 0);
    grid_close(&grid);
}

static void test_arguments_must_match_the_examples(void)
{
    Grid grid = grid_open();
    shale_context *cx = grid.cx;
    Field field, other;
    field_make(&field, &grid, &COLUMNS_WITH_GHOSTS, numbered);
    field_make(&other, &grid, &(Storage){"more padding", 1, 3, 1, true}, numbered);
    shale_array a = shale_adopt(cx, &field.buffer), b = shale_adopt(cx, &other.buffer);
    shale_function *function = shale_compile(cx, 2, (shale_array[]){a, b}, 1, advance, &(int){0});
    const shale_array wrong[] = {host_ramp(cx, 10), shale_astype(a, SHALE_FLOAT32), b};
    for (int i = 0; i < 3; i++) {
        CHECK(!shale_function_fits(function, (shale_array[]){wrong[i], b}));
        shale_call(function, (shale_array[]){wrong[i], b}, &(double){0}, NULL);
        CHECK_FAILS(cx, SHALE_ERROR_VALUE, "argument 0");
    }
    CHECK(shale_function_fits(function, (shale_array[]){a, b}));
    function = shale_compile(cx, 2, (shale_array[]){a, a}, 1, advance, &(int){0});
    shale_call(function, (shale_array[]){a, a}, &(double){0}, NULL);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "one array");
    CHECK_FIELD(&field, numbered);
    CHECK_FIELD(&other, numbered);
    grid_close(&grid);
}

/* Asks for a value or, given another array, assigns to that. */
static int trespass(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                    void *other)
{
    (void)scalars, (void)results;
    if (other)
        shale_assign(*(shale_array *)other, shale_negative(arrays[0]));
    else
        host_sum(arrays[0]);
    return 0;
}

static void test_what_a_trace_may_not_do(void)
{
    Grid grid = grid_open();
    shale_array a = host_ramp(grid.cx, 10), other = host_ramp(grid.cx, 10);
    CHECK(!shale_compile(grid.cx, 1, &a, 0, trespass, NULL));
    CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "cannot ask for a value");
    CHECK(!shale_compile(grid.cx, 1, &a, 0, trespass, &other));
    CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "may assign only");
    CHECK_NEAR(host_sum(shale_add(a, other)), 90, 0);
    grid_close(&grid);
}

MPI_SUITE(CASE(test_a_run_plans_allocates_and_agrees_on_nothing),
          CASE(test_results_that_are_released_need_no_allocation),
          CASE(test_results_scalars_and_captured_arrays), CASE(test_a_step_that_fails_on_its_data),
          CASE(test_arguments_must_match_the_examples), CASE(test_what_a_trace_may_not_do))
