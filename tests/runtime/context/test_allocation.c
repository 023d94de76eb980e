/* Fails each allocation of a program in turn, on one rank.
 * Ranks: 1 3 */
#include "tests/support/host.h"

#include <stdio.h>

/* Each returns a number that depends on all of its work. `kept` is the ramp of KEPT elements. */
typedef double Program(shale_context *cx, shale_array kept);

enum { KEPT = 36 };

static double stencil_and_product(shale_context *cx, shale_array kept)
{
    shale_set_location(cx, "sample.c", 1);
    shale_array u = shale_copy(shale_reshape(kept, 2, (int64_t[]){6, 6}));
    shale_assign(shale_slice(u, "1:-1"), shale_add(shale_slice(u, ":-2"), shale_slice(u, "2:")));
    shale_array gram = shale_shard(shale_matmul(shale_transpose(u), u), "-, x");
    double host[KEPT] = {0};
    shale_to_host(gram, host);
    return host_sum(
        shale_multiply(gram, shale_from_host(cx, SHALE_FLOAT64, 1, (int64_t[]){6}, host)));
}

static double sort_and_select(shale_context *cx, shale_array kept)
{
    shale_array order = shale_argsort(shale_sin(kept), 0, false);
    shale_array sums = shale_cumsum(shale_take(kept, order, 0, SHALE_BOUNDS_RAISE), 0, SHALE_AUTO);
    return host_sum(shale_flatnonzero(shale_greater(sums, shale_scalar(cx, 100))));
}

/* Large enough for pages of its own, and for a kernel to be compiled. */
static double large_and_compiled(shale_context *cx, shale_array kept)
{
    shale_array large = host_ramp(cx, 40000 * (int64_t)host_size());
    shale_array pair[] = {large, shale_max(kept, NULL)};
    return host_sum(shale_custom_map("mix", "a + 2 * b", SHALE_AUTO, 2, pair));
}

static int smooth(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                  void *user)
{
    (void)user, (void)results;
    shale_assign(shale_slice(arrays[0], "1:"),
                 shale_add(shale_slice(arrays[0], ":-1"), scalars[0]));
    shale_assign(scalars[0], shale_max(arrays[1], NULL));
    return 0;
}

static double adopted_and_replayed(shale_context *cx, shale_array kept)
{
    static double memory[4];
    memory[1] = memory[2] = host_rank() + 1;
    shale_buffer buffer = {
        memory + 1, SHALE_FLOAT64, 1, {2 * (int64_t)host_size()}, {2 * (int64_t)host_rank()},
        {2},        .ghosts = {1}};
    shale_array arrays[] = {shale_adopt(cx, &buffer), kept};
    shale_function *function = shale_compile(cx, 2, arrays, 1, smooth, NULL);
    double scalar = 1;
    shale_call(function, arrays, &scalar, NULL);
    shale_call(function, arrays, &scalar, NULL);
    shale_halo_start(arrays[0], (bool[]){true});
    shale_halo_finish(arrays[0]);
    return host_sum(arrays[0]);
}

static int double_and_negate(const shale_array *arrays, const shale_array *scalars,
                             shale_array *results, void *user)
{
    (void)scalars, (void)user;
    shale_assign(arrays[0], shale_add(arrays[0], arrays[0]));
    results[0] = shale_negative(arrays[0]);
    return 1;
}

/* Each call allocates: the first argument shares its block with `kept`, and results are held. */
static double replayed_on_shared_blocks(shale_context *cx, shale_array kept)
{
    shale_array a = shale_copy(kept), results[3] = {a, a, a};
    shale_function *function = shale_compile(cx, 1, &a, 0, double_and_negate, NULL);
    for (int i = 0; i < 3; i++)
        shale_call(function, &a, NULL, &results[i]);
    return host_sum(shale_add(shale_add(a, kept), shale_subtract(results[0], results[2])));
}

static double run_in_scope(Program *program, shale_context *cx, shale_array kept)
{
    shale_scope scope = shale_enter(cx);
    double value = program(cx, kept);
    shale_leave(scope);
    shale_barrier(cx);
    return value;
}

/* Returns whether the program got as far as allocation `k`. */
static bool survives(Program *program, int victim, int64_t k, double expected)
{
    Watch before = watch;
    shale_context *cx = host_open(MPI_COMM_WORLD, "x=*");
    shale_array kept = host_ramp(cx, KEPT);
    watch.failing = host_rank() == victim ? watch.allocations + k : 0;
    double value = run_in_scope(program, cx, kept);
    bool reached = watch.failing && watch.allocations >= watch.failing;
    watch.failing = 0;

    if (host_any(!shale_ok(cx))) {
        CHECK_THAT(shale_error(cx) == SHALE_ERROR_MEMORY, "allocation %d on rank %d gave \"%s\"",
                   (int)k, victim, shale_message(cx));
        CHECK_FAILS(cx, SHALE_ERROR_MEMORY, "");
        value = run_in_scope(program, cx, kept);
    }
    CHECK_THAT(value == expected, "after allocation %d on rank %d the result is %g, not %g: %s",
               (int)k, victim, value, expected, shale_message(cx));
    CHECK_INT(shale_close(cx), 0);
    CHECK_THAT(watch.blocks == before.blocks, "allocation %d on rank %d leaks %d blocks", (int)k,
               victim, (int)(watch.blocks - before.blocks));
    CHECK_INT(watch.mpi_objects, before.mpi_objects);
    return host_any(reached);
}

/* Rank 0 has work of its own, such as compiling, and the last rank stands for the others. */
static void fail_each_allocation(Program *program)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, "x=*");
    double expected = run_in_scope(program, cx, host_ramp(cx, KEPT));
    CHECK_OK(cx);
    CHECK(expected > 0);
    shale_close(cx);
    for (int turn = 0; turn < 1 + (host_size() > 1); turn++) {
        int64_t k = 1;
        while (survives(program, turn * (host_size() - 1), k, expected))
            k++;
        CHECK(k > 10);
    }
}

static void test_stencil_and_product(void)
{
    fail_each_allocation(stencil_and_product);
}

static void test_sort_and_select(void)
{
    fail_each_allocation(sort_and_select);
}

static void test_large_and_compiled(void)
{
    fail_each_allocation(large_and_compiled);
}

static void test_adopted_and_replayed(void)
{
    fail_each_allocation(adopted_and_replayed);
}

static void test_replayed_on_shared_blocks(void)
{
    fail_each_allocation(replayed_on_shared_blocks);
}

static void test_opening(void)
{
    int64_t k = 0;
    for (bool reached = true; reached;) {
        Watch before = watch;
        k++;
        watch.failing = host_rank() == host_size() - 1 ? watch.allocations + k : 0;
        shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
        reached = host_any(watch.failing && watch.allocations >= watch.failing);
        watch.failing = 0;
        CHECK_INT(shale_ok(cx), !reached);
        CHECK_INT(shale_close(cx), reached ? SHALE_ERROR_MEMORY : SHALE_OK);
        CHECK_INT(watch.blocks, before.blocks);
        CHECK_INT(watch.mpi_objects, before.mpi_objects);
    }
    CHECK(k > 2);
}

MPI_SUITE(CASE(test_opening), CASE(test_stencil_and_product), CASE(test_sort_and_select),
          CASE(test_large_and_compiled), CASE(test_adopted_and_replayed),
          CASE(test_replayed_on_shared_blocks))
