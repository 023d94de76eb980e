/* A host code hands its pressure solve to Shale, and keeps its communicator, cuts and memory.
 *
 * Six ranks of the job form a 3 x 2 grid with unequal blocks. Fields are column-major, with a ghost
 * cell on each side and padding, all NaN. The edge of the domain is held at 0.
 *
 *     cc cg.c $(pkg-config --cflags --libs shale) -lm -o cg
 *     mpirun -n 7 ./cg
 */
#include "cg_iteration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 11, COLUMNS = 7, SOLVERS = 6, GHOST = 1, LEADING = 9, MOST_ITERATIONS = 100 };
enum { FIELDS = P + 1 };

static const int row_cuts[] = {0, 5, 6, ROWS}, column_cuts[] = {0, 4, COLUMNS};

/* ---- The solver ---- */

/* Starts from x = 0 and r = the right-hand side. */
static int solve(MPI_Comm grid, const shale_buffer *buffers)
{
    shale_context *cx = shale_open(grid, NULL);
    shale_array fields[FIELDS];
    for (int f = 0; f < FIELDS; f++)
        fields[f] = shale_adopt(cx, &buffers[f]);
    shale_function *step = shale_compile(cx, FIELDS, fields, 1, iteration, cx);

    shale_assign(fields[P], fields[R]);
    double rr = shale_item(shale_vdot(fields[R], fields[R]));
    int count = 0;
    for (; rr > 1e-22 && count < MOST_ITERATIONS && shale_ok(cx); count++)
        shale_call(step, fields, &rr, NULL);

    if (shale_rank(cx) == 0 && shale_ok(cx))
        printf("%s\niterations: %d\n", shale_function_plan(step), count);
    else if (shale_rank(cx) == 0)
        fprintf(stderr, "%s\n", shale_message(cx));
    return shale_close(cx);
}

/* ---- The host ---- */

static double exact(int i, int j)
{
    return i > 0 && i < ROWS - 1 && j > 0 && j < COLUMNS - 1 ? sin(i + 2.0 * j) : 0;
}

static double source(int i, int j)
{
    double around = exact(i - 1, j) + exact(i + 1, j) + exact(i, j - 1) + exact(i, j + 1);
    return exact(i, j) == 0 ? 0 : 4 * exact(i, j) - around;
}

static int host(MPI_Comm grid)
{
    int rank, at[2];
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 2, at);
    int top = row_cuts[at[0]], rows = row_cuts[at[0] + 1] - top;
    int left = column_cuts[at[1]], columns = column_cuts[at[1] + 1] - left;

    double memory[FIELDS][COLUMNS + 2 * GHOST][LEADING], *cells = (double *)memory;
    for (size_t k = 0; k < sizeof memory / sizeof *cells; k++)
        cells[k] = NAN;
    shale_buffer buffers[FIELDS];
    for (int f = 0; f < FIELDS; f++) {
        for (int j = 0; j < columns; j++)
            for (int i = 0; i < rows; i++)
                memory[f][GHOST + j][GHOST + i] = f == R ? source(top + i, left + j) : 0;
        buffers[f] = (shale_buffer){.data = &memory[f][GHOST][GHOST],
                                    .type = SHALE_FLOAT64,
                                    .ndim = 2,
                                    .shape = {ROWS, COLUMNS},
                                    .offset = {top, left},
                                    .extent = {rows, columns},
                                    .strides = {1, LEADING},
                                    .ghosts = {GHOST, GHOST}};
    }

    int failed = solve(grid, buffers);

    double totals[2] = {0, -FIELDS * rows * columns};
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            totals[0] += fabs(memory[X][GHOST + j][GHOST + i] - exact(top + i, left + j));
    for (size_t k = 0; k < sizeof memory / sizeof *cells; k++)
        totals[1] += !isnan(cells[k]);
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_DOUBLE, MPI_SUM, grid);
    if (rank == 0)
        printf("error: %.1e\ncells written outside the blocks: %.0f\n", totals[0], totals[1]);
    return failed;
}

int main(int argc, char **argv)
{
    int thread_level, size, failed = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm grid = MPI_COMM_NULL; /* which it stays on the ranks that are left over */
    if (size >= SOLVERS)
        MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){3, 2}, (int[]){0, 0}, 0, &grid);
    else
        failed = fprintf(stderr, "this example needs %d ranks or more\n", SOLVERS);
    if (grid != MPI_COMM_NULL) {
        failed = host(grid);
        MPI_Comm_free(&grid);
    }
    MPI_Finalize();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
