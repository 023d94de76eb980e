/* Relaxes the plate in start.npy, and saves the product of its transpose with it as gram.npy.
 *
 *     cc relax.c $(pkg-config --cflags --libs shale) -o relax
 *     mpirun -n 6 ./relax [STEPS]
 */
#include <shale.h>
#include <stdio.h>
#include <stdlib.h>

int relax(MPI_Comm comm, int steps)
{
    shale_context *cx = shale_open(comm, "x=*, y=*");
    shale_array u = shale_load(cx, "start.npy", "x, y");
    for (int t = 0; t < steps && shale_ok(cx); t++) {
        shale_scope step = shale_enter(cx);
        shale_array ns = shale_add(shale_slice(u, ":-2, 1:-1"), shale_slice(u, "2:, 1:-1"));
        shale_array we = shale_add(shale_slice(u, "1:-1, :-2"), shale_slice(u, "1:-1, 2:"));
        shale_assign(shale_slice(u, "1:-1, 1:-1"),
                     shale_multiply(shale_add(ns, we), shale_scalar(cx, 0.25)));
        shale_leave(step);
    }
    shale_save(shale_shard(shale_matmul(shale_transpose(u), u), "x, y"), "gram.npy");
    if (!shale_ok(cx))
        fprintf(stderr, "%s\n", shale_message(cx));
    return shale_close(cx); /* 0, or the first error's code */
}

int main(int argc, char **argv)
{
    int thread_level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    int error = relax(MPI_COMM_WORLD, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 10);
    MPI_Finalize();
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
