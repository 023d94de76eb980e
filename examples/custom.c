/* The two kinds of custom operation: a C expression, and a callback on each rank's block.
 *
 *     mpicc custom.c $(pkg-config --cflags --libs shale) -o custom && mpirun -n 4 ./custom
 */
#include <shale.h>
#include <stdio.h>

/* The longest run of positive elements in each row. Rows are whole, so it needs no messages. */
static const char *longest_runs(int count, const shale_block *operands, const shale_block *result,
                                void *user)
{
    (void)count;
    (void)user;
    const double *element = operands[0].data;
    int64_t *longest = result->data;
    for (int64_t row = 0; row < result->extent[0]; row++) {
        longest[row] = 0;
        for (int64_t column = 0, run = 0; column < operands[0].extent[1]; column++) {
            run = *element++ > 0 ? run + 1 : 0;
            longest[row] = run > longest[row] ? run : longest[row];
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);

    /* Row r is a sawtooth that is positive for r elements at a time. */
    const int64_t shape[] = {500, 2000};
    shale_array grid[] = {shale_iota(cx, SHALE_FLOAT64, 2, shape, 0),
                          shale_iota(cx, SHALE_FLOAT64, 2, shape, 1)};
    shale_array teeth = shale_custom_map("sawtooth", "fmod(b, a + 1)", SHALE_AUTO, 2, grid);

    shale_block_operation operation = {
        .name = "longest_runs",
        .run = longest_runs,
        .type = SHALE_INT64,
        .whole_count = 1,
        .whole_axes = (int[]){1},
        .shape = (int64_t[]){shape[0], 1},
    };
    shale_array runs = shale_custom_blocks(&operation, 1, &teeth);
    bool is_right = shale_item_int(shale_array_equal(runs, shale_slice(grid[0], ":, :1"), false));

    if (!shale_ok(cx))
        fprintf(stderr, "%s\n", shale_message(cx));
    else if (shale_rank(cx) == 0)
        puts(is_right ? "Every row's longest run is as expected" : "WRONG");
    int status = shale_close(cx);
    MPI_Finalize();
    return status || !is_right;
}
