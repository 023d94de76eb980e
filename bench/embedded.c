/* What Shale costs a host program.
 *
 *     mpirun -n 2 embedded CALLS [SCALE]
 *
 * `cg` is by_hand.c's workload, with the same checksum, on column-major buffers that have ghost
 * cells and padding. The replays are small compiled steps, each beside a loop that does the same.
 */
#include "examples/cg_iteration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { B = P + 1, FIELDS };
enum { ITERATIONS = 40, PADDING = 6, HUGE_PAGE = 2 << 20, SMALL = 64, REPLAYS = 20000 };

static double synchronised_time(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* ---- Conjugate gradients ---- */

static int begin(const shale_array *fields, const shale_array *scalars, shale_array *results,
                 void *cx)
{
    (void)results;
    shale_assign(fields[X], shale_scalar(cx, 0));
    shale_assign(fields[R], fields[B]);
    shale_assign(fields[P], fields[B]);
    shale_assign(scalars[0], shale_vdot(fields[B], fields[B]));
    return 0;
}

static void cg(shale_context *cx, long calls, int64_t n)
{
    int64_t columns = n / shale_size(cx), first = shale_rank(cx) * columns,
            leading = n + 2 + PADDING;
    size_t bytes =
        ((size_t)(FIELDS * leading * (columns + 2)) * sizeof(double) / HUGE_PAGE + 1) * HUGE_PAGE;
    double *memory = aligned_alloc(HUGE_PAGE, bytes), *blocks[FIELDS];
    if (!memory) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        return;
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    memset(memory, 0, bytes);
    shale_scope scope = shale_enter(cx);
    shale_array fields[FIELDS];
    for (int f = 0; f < FIELDS; f++) {
        blocks[f] = memory + (f * (columns + 2) + 1) * leading + 1;
        fields[f] = shale_adopt(cx, &(shale_buffer){blocks[f],
                                                    SHALE_FLOAT64,
                                                    2,
                                                    {n, n},
                                                    {0, first},
                                                    {n, columns},
                                                    {1, leading},
                                                    .ghosts = {1, 1}});
    }
    for (int64_t j = first == 0; j < columns - (first + columns == n); j++)
        for (int64_t i = 1; i < n - 1; i++) {
            double x = sin((double)((first + j) * n + i) * (0.37 + 0.011) + 1) * 97;
            blocks[B][j * leading + i] = (x - floor(x)) * 2 - 1;
        }
    shale_function *start = shale_compile(cx, FIELDS, fields, 1, begin, cx);
    shale_function *step = shale_compile(cx, FIELDS, fields, 1, iteration, cx);

    double best = INFINITY, rr = 0, check = 0;
    for (long call = 0; call < calls; call++) {
        double began = synchronised_time();
        for (int t = 0; t <= ITERATIONS; t++)
            shale_call(t ? step : start, fields, &rr, NULL);
        best = fmin(best, synchronised_time() - began);
    }
    for (int64_t k = 0; k < n * columns; k++)
        check += fabs(blocks[X][k / n * leading + k % n]) * (double)(1 + (first * n + k) % 7);
    MPI_Allreduce(MPI_IN_PLACE, &check, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (shale_rank(cx) == 0 && shale_ok(cx))
        printf("{\"engine\": \"adopted\", \"name\": \"cg\", \"best\": %.6f, \"check\": [%.12g]}\n",
               best, check);
    shale_leave(scope);
    free(memory);
}

/* ---- Replaying a small step: u = u / 2 + s, and perhaps s = half the mean of u ---- */

static int small_step(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                      void *reduces)
{
    (void)results;
    shale_context *cx = arrays[0].context;
    shale_assign(arrays[0],
                 shale_add(shale_multiply(arrays[0], shale_scalar(cx, 0.5)), scalars[0]));
    if (*(bool *)reduces)
        shale_assign(scalars[0], shale_multiply(shale_sum(arrays[0], NULL),
                                                shale_scalar(cx, 0.5 / SMALL / shale_size(cx))));
    return 0;
}

static double small_step_by_hand(double *u, double s, bool reduces, int ranks)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < SMALL; i++)
        sum += u[i] = u[i] * 0.5 + s;
    if (reduces)
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return reduces ? sum * 0.5 / SMALL / ranks : s;
}

static void replay(shale_context *cx, long calls, bool reduces)
{
    double u[SMALL] = {0}, s = 1, best[2] = {INFINITY, INFINITY};
    int ranks = shale_size(cx);
    shale_scope scope = shale_enter(cx);
    shale_array a = shale_adopt(cx, &(shale_buffer){u,
                                                    SHALE_FLOAT64,
                                                    1,
                                                    {(int64_t)SMALL * ranks},
                                                    {(int64_t)SMALL * shale_rank(cx)},
                                                    .extent = {SMALL}});
    shale_function *step = shale_compile(cx, 1, &a, 1, small_step, &reduces);
    for (long call = 0; call < 2 * calls; call++) {
        double began = synchronised_time();
        for (int t = 0; t < REPLAYS; t++)
            if (call % 2)
                s = small_step_by_hand(u, s, reduces, ranks);
            else
                shale_call(step, &a, &s, NULL);
        best[call % 2] = fmin(best[call % 2], (synchronised_time() - began) / REPLAYS * 1e6);
    }
    if (shale_rank(cx) == 0 && shale_ok(cx))
        printf("{\"name\": \"%s\", \"microseconds\": %.3f, \"by_hand\": %.3f, \"beyond\": %.3f}\n",
               reduces ? "replay_with_sum" : "replay", best[0], best[1], best[0] - best[1]);
    shale_leave(scope);
}

int main(int argc, char **argv)
{
    int thread_level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    shale_context *cx = shale_open(MPI_COMM_WORLD, "x=*");
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0,
         scale = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (calls < 1 || scale < 1 || scale > 8 || 8 % (shale_size(cx) * scale) != 0) {
        shale_raise(cx, SHALE_ERROR_VALUE,
                    "usage: embedded CALLS [SCALE], where SCALE times the ranks divides 8");
    } else {
        cg(cx, calls, 2048 / scale);
        replay(cx, calls, false);
        replay(cx, calls, true);
    }
    if (shale_rank(cx) == 0 && !shale_ok(cx))
        fprintf(stderr, "%s\n", shale_message(cx));
    int status = shale_close(cx);
    MPI_Finalize();
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
