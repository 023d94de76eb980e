/* The one call that Fortran cannot make itself, since MPI_Comm has no portable Fortran type. */
#include <shale.h>

shale_context *shale_fortran_open(int comm, const char *mesh);

shale_context *shale_fortran_open(int comm, const char *mesh)
{
    int is_ready;
    MPI_Initialized(&is_ready);
    return shale_open(is_ready ? MPI_Comm_f2c((MPI_Fint)comm) : MPI_COMM_NULL, *mesh ? mesh : NULL);
}
