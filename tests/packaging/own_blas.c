/* A host program with a BLAS of its own. Prints the library that serves each of its BLAS calls,
 * after Shale has made a product. */
#include <dlfcn.h>
#include <shale.h>
#include <stdio.h>

void dgemm_(void);
void cblas_dgemm(void);

/* Names that a host may well have, and that Shale must not claim even when linked statically. */
int mesh_parse, type_size, error_set;

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    shale_array a = shale_tri(cx, SHALE_FLOAT64, 300, 300, 0);
    printf("%.0f\n", shale_item(shale_sum(shale_matmul(a, a), NULL)));
    printf("%s\n", shale_stat(cx, "gemm_calls") > 0 ? "gemm" : "no-gemm");
    void *routines[] = {(void *)dgemm_, (void *)cblas_dgemm};
    for (int i = 0; i < 2; i++) {
        Dl_info found;
        puts(dladdr(routines[i], &found) ? found.dli_fname : "unknown");
    }
    int error = shale_close(cx);
    MPI_Finalize();
    return error;
}
