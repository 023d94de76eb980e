/* Contexts beside a host's own communicators, messages and threads, and over a long life.
 * Ranks: 1 3 */
#include "tests/support/host.h"

#include <dirent.h>
#include <omp.h>
#include <stdio.h>

static int open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void live_once(bool works)
{
    shale_context *cx = shale_open(MPI_COMM_WORLD, "x=*, y=*");
    if (works) {
        shale_set_option(cx, "compile-threshold", "0");
        shale_array grid = shale_shard(shale_ones(cx, SHALE_AUTO, 2, (int64_t[]){4, 4}), "x, y");
        CHECK_NEAR(shale_item(shale_slice(shale_sum(grid, SHALE_AXIS(0)), "3")), 4, 0);
    }
    CHECK_INT(shale_close(cx), 0);
}

/* The sanitizer unwinds the stack at each of hwloc's allocations, and sees one leak as well as
 * many. */
#ifdef __SANITIZE_ADDRESS__
enum { CONTEXTS = 100 };
#else
enum { CONTEXTS = 2000 };
#endif

static void test_thousands_of_contexts(void)
{
    live_once(true); /* MPI opens files when it first talks to a rank */
    Watch before = watch;
    int files = open_files();
    /* A large job, on few cores, would take an hour over as many. */
    for (int i = 0; i < CONTEXTS / (host_size() > 8 ? host_size() : 1); i++)
        live_once(i % 100 == 0);
    CHECK_INT(watch.mpi_objects, before.mpi_objects);
    CHECK_INT(watch.blocks, before.blocks);
    CHECK_INT(open_files(), files);
}

static void test_several_at_once(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, host_rank() % 2, -host_rank(), &half);
    int rank;
    MPI_Comm_rank(half, &rank);
    int64_t objects = watch.mpi_objects;
    shale_context *all = host_open(MPI_COMM_WORLD, NULL), *some = host_open(half, NULL);
    CHECK(watch.mpi_objects > objects);
    MPI_Comm_free(&half);
    CHECK_INT(shale_rank(some), rank);

    /* The halves do different work, while the whole has some pending. */
    shale_array whole = shale_negative(host_ramp(all, 10));
    shale_array part = host_ramp(some, 4 + host_rank() % 2);
    CHECK_NEAR(host_sum(part), host_rank() % 2 ? 10 : 6, 0);
    shale_add(whole, part);
    CHECK_FAILS(all, SHALE_ERROR_HANDLE, "context");
    CHECK_INT(shale_close(some), 0);
    CHECK_NEAR(host_sum(whole), -45, 0);
    CHECK_INT(shale_close(all), 0);
}

static void test_a_cartesian_communicator_keeps_its_order(void)
{
    int dims[2] = {0, 0}, at[2], rank;
    MPI_Comm reversed, grid;
    MPI_Dims_create(host_size(), 2, dims);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -host_rank(), &reversed);
    MPI_Cart_create(reversed, 2, dims, (int[]){0, 0}, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 2, at);
    shale_context *cx = shale_open(grid, NULL);
    char mesh[64];
    snprintf(mesh, sizeof mesh, "x=%d, y=%d", dims[0], dims[1]);
    CHECK_TEXT(shale_mesh(cx), mesh);

    int64_t start[2], extent[2];
    shale_array a = shale_ones(cx, SHALE_AUTO, 2, (int64_t[]){dims[0], dims[1]});
    shale_local_box(shale_shard(a, "x, y"), start, extent);
    CHECK_INT(start[0], at[0]);
    CHECK_INT(start[1], at[1]);
    CHECK_INT(shale_close(cx), 0);
    MPI_Comm_free(&grid);
    MPI_Comm_free(&reversed);
}

static void test_beside_the_hosts_messages_and_threads(void)
{
    int received = -1, sent = host_rank(), arrived, threads = omp_get_max_threads();
    MPI_Request waiting;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &waiting);
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "threads", "2");
    shale_array ramp = host_ramp(cx, 1 << 20);
    CHECK_NEAR(host_sum(shale_diff(ramp, 1, 0)), (1 << 20) - 1, 0);
#pragma omp parallel num_threads(2)
#pragma omp master
    CHECK_NEAR(host_sum(shale_diff(shale_flip(ramp, 0, NULL), 1, 0)), 1 - (1 << 20), 0);
    CHECK_INT(omp_get_max_threads(), threads);

    MPI_Test(&waiting, &arrived, MPI_STATUS_IGNORE);
    CHECK(!arrived);
    CHECK_INT(shale_close(cx), 0);
    MPI_Send(&sent, 1, MPI_INT, (sent + 1) % host_size(), 0, MPI_COMM_WORLD);
    MPI_Wait(&waiting, MPI_STATUS_IGNORE);
    CHECK_INT((received + 1) % host_size(), sent);
}

static void test_a_null_communicator(void)
{
    shale_context *cx = shale_open(MPI_COMM_NULL, NULL);
    CHECK(!shale_ok(cx));
    CHECK_NEAR(host_sum(host_ramp(cx, 10)), 0, 0);
    CHECK_CONTAINS(shale_message(cx), "communicator is null");
    CHECK(shale_close(cx) != 0);
}

/* The outer scope leaves it to the bound on pending work to say when steps run. */
static void test_a_long_loop_stays_flat(void)
{
    enum { STEPS = 100000, PERIOD = 10000 };
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_scope outer = shale_enter(cx);
    shale_array u = host_ramp(cx, 12);
    Watch warm = watch;
    int64_t plans = 0, peak = 0;
    for (int step = 1; step <= STEPS; step++) {
        shale_scope scope = shale_enter(cx);
        shale_assign(shale_slice(u, "1:"),
                     shale_add(shale_slice(u, ":-1"), shale_scalar(cx, step % 2 + 1)));
        shale_leave(scope);
        if (step % PERIOD == 0)
            CHECK_NEAR(host_sum(u), 96, 0);
        if (step == 3 * PERIOD) {
            warm = watch;
            plans = shale_stat(cx, "plans_built");
            peak = shale_stat(cx, "peak_bytes");
        }
    }
    CHECK_INT(watch.blocks, warm.blocks);
    CHECK_NEAR((double)watch.bytes, (double)warm.bytes, 4096); /* malloc rounds sizes variously */
    CHECK_INT(watch.mpi_objects, warm.mpi_objects);
    CHECK_INT(shale_stat(cx, "plans_built"), plans);
    CHECK_INT(shale_stat(cx, "peak_bytes"), peak);
    shale_leave(outer);
    CHECK_INT(shale_close(cx), 0);
}

static int count_call(void *calls)
{
    return 40 + ++*(int *)calls;
}

static int use_context(void *cx)
{
    return (int)shale_barrier(cx);
}

static void test_once(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_array pending = shale_add(host_ramp(cx, 10), shale_scalar(cx, 1));
    int calls = 0;
    CHECK_INT(shale_once(cx, count_call, &calls), 41);
    CHECK_INT(calls, host_rank() == 0);
    CHECK_INT(shale_once(cx, use_context, cx), SHALE_ERROR_VALUE);
    CHECK_NEAR(host_sum(pending), 55, 0);
    CHECK_INT(shale_once(cx, NULL, NULL), -1);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "needs a function");
    CHECK_INT(shale_close(cx), 0);
}

MPI_SUITE(CASE(test_once), CASE(test_several_at_once),
          CASE(test_a_cartesian_communicator_keeps_its_order),
          CASE(test_beside_the_hosts_messages_and_threads), CASE(test_a_null_communicator),
          CASE(test_thousands_of_contexts), CASE(test_a_long_loop_stays_flat))
