/* Solves -x[i - 1] + 2.5 x[i] - x[i + 1] = b[i] for several columns b, by Thomas's algorithm. Each
 * row waits for the last, so each sweep is a loop that runs as one kernel.
 *
 *     cc tridiagonal.c $(pkg-config --cflags --libs shale) -o tridiagonal
 *     mpirun -n 2 ./tridiagonal
 */
#include <shale.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, COLUMNS = 16 };
static const double DIAGONAL = 2.5;

static shale_array row(shale_loop *loop, shale_array a, shale_array i)
{
    return shale_loop_index(loop, a, 1,
                            &(shale_loop_subscript){SHALE_SUBSCRIPT_INTEGER, .start = i});
}

static void set_row(shale_loop *loop, shale_array a, shale_array i, shale_array value)
{
    shale_loop_assign(loop, a, 1, &(shale_loop_subscript){SHALE_SUBSCRIPT_INTEGER, .start = i},
                      value);
}

/* Down: pivot[i] = 2.5 - 1 / pivot[i - 1], and x[i] = (x[i] + x[i - 1]) / pivot[i].
 * Up: x[i] += x[i + 1] / pivot[i]. */
static void sweep(shale_context *cx, shale_array solution, shale_array pivots, bool is_down)
{
    shale_loop *loop = shale_loop_new(cx);
    int solution_variable = shale_loop_variable(loop), pivot_variable = shale_loop_variable(loop);
    int step = is_down ? 1 : -1;
    shale_loop_range(loop, is_down ? 1 : ROWS - 2, is_down ? ROWS : -1, step);
    shale_loop_give(loop, solution_variable, solution);
    shale_loop_give(loop, pivot_variable, pivots);
    while (shale_loop_record(loop)) {
        shale_array x = shale_loop_get(loop, solution_variable);
        shale_array pivot = shale_loop_get(loop, pivot_variable);
        shale_array i = shale_loop_counter(loop);
        shale_array last = shale_subtract(i, shale_scalar_int(cx, step));
        shale_array own = row(loop, x, i), carried = row(loop, x, last);
        if (is_down) {
            shale_array loss = shale_reciprocal(row(loop, pivot, last));
            set_row(loop, pivot, i, shale_subtract(shale_scalar(cx, DIAGONAL), loss));
            set_row(loop, x, i, shale_divide(shale_add(own, carried), row(loop, pivot, i)));
        } else {
            set_row(loop, x, i, shale_add(own, shale_divide(carried, row(loop, pivot, i))));
        }
    }
    shale_loop_run(loop);
    shale_loop_free(loop);
}

static shale_array solve(shale_context *cx, shale_array b)
{
    shale_array diagonal = shale_scalar(cx, DIAGONAL), x = shale_copy(b);
    shale_array pivots = shale_add(shale_zeros(cx, SHALE_FLOAT64, 1, (int64_t[]){ROWS}), diagonal);
    shale_assign(shale_slice(x, "0"), shale_divide(shale_slice(x, "0"), diagonal));
    sweep(cx, x, pivots, true);
    sweep(cx, x, pivots, false);
    return x;
}

static double residual(shale_context *cx, shale_array x, shale_array b)
{
    shale_array r = shale_subtract(b, shale_multiply(x, shale_scalar(cx, DIAGONAL)));
    shale_assign(shale_slice(r, "1:"), shale_add(shale_slice(r, "1:"), shale_slice(x, ":-1")));
    shale_assign(shale_slice(r, ":-1"), shale_add(shale_slice(r, ":-1"), shale_slice(x, "1:")));
    return shale_item(shale_max(shale_abs(r), NULL));
}

int main(int argc, char **argv)
{
    int thread_level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    shale_array waves = shale_sin(shale_arange(cx, SHALE_FLOAT64, 0, (int64_t)ROWS * COLUMNS, 1));
    shale_array b = shale_reshape(waves, 2, (int64_t[]){ROWS, COLUMNS});
    double worst = residual(cx, solve(cx, b), b);
    if (!shale_ok(cx))
        fprintf(stderr, "%s\n", shale_message(cx));
    else if (shale_rank(cx) == 0)
        printf("residual: %.1e after %lld iterations in %lld loops\n", worst,
               (long long)shale_stat(cx, "loop_trips"), (long long)shale_stat(cx, "loop_runs"));
    int error = shale_close(cx);
    MPI_Finalize();
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
