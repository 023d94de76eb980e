/* For host programs: their communicator and their buffers. */
#include "launcher/python/extension/binding.h"

#include <string.h>

/* ---- The communicator ---- */

/* The context that importing opened. It stays to the end, since objects may still point to it. */
static shale_context *first_context;

static void first_context_close(void)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
        shale_close(first_context);
}

static PyObject *set_comm(int handle)
{
    if (first_context)
        return PyErr_Format(PyExc_ValueError, "the communicator can be set only once");
    /* Setting the mesh is refused just when this should be. */
    if (shale_set_mesh(session.context, "all=*") != SHALE_OK) {
        shale_clear(session.context);
        return PyErr_Format(PyExc_ValueError, "the communicator cannot change once arrays exist");
    }
    MPI_Comm comm = MPI_Comm_f2c(handle);
    bool is_member = comm != MPI_COMM_NULL;
    shale_context *cx = shale_open(is_member ? comm : MPI_COMM_SELF, is_member ? NULL : "all=1");
    if (!cx)
        return PyErr_NoMemory();
    first_context = session.context;
    session.context = cx;
    Py_AtExit(first_context_close);
    return call_return(Py_NewRef(Py_None));
}
BIND(OBJECT, set_comm, set_comm, INT)

/* ---- Buffers ---- */

/* `lists` is the shape, offset, extent, strides and ghost widths, one after another. */
static shale_array adopt(PyObject *owner, int64_t address, shale_type type, int count,
                         const int64_t *lists, bool read_only)
{
    shale_buffer buffer = {.data =
                               (void *)(intptr_t)address, /* NOLINT(performance-no-int-to-ptr) */
                           .type = type,
                           .read_only = read_only,
                           .release = session_let_go,
                           .user = Py_NewRef(owner)};
    int64_t *const fields[] = {buffer.shape, buffer.offset, buffer.extent, buffer.strides,
                               buffer.ghosts};
    enum { FIELD_COUNT = sizeof fields / sizeof *fields };
    buffer.ndim = count / FIELD_COUNT;
    for (int f = 0; f < FIELD_COUNT && buffer.ndim <= SHALE_MAX_DIMS; f++, lists += buffer.ndim)
        memcpy(fields[f], lists, (size_t)buffer.ndim * sizeof *lists);
    return shale_adopt(session.context, &buffer);
}
BIND(ARRAY, adopt, adopt, OBJECT, INT64, TYPE, INT64S, BOOL)

static shale_status halo_start(shale_array a, int count, const int *periodic)
{
    bool wraps[SHALE_MAX_DIMS] = {false};
    for (int d = 0; d < count && d < SHALE_MAX_DIMS; d++)
        wraps[d] = periodic[d];
    return shale_halo_start(a, wraps);
}
BIND(STATUS, halo_start, halo_start, ARRAY, INTS)
BIND(STATUS, halo_finish, shale_halo_finish, ARRAY)

PyMethodDef embed_methods[] = {
    METHOD(set_comm), METHOD(adopt), METHOD(halo_start), METHOD(halo_finish), {0},
};
