/* For host programs: their communicator, their buffers, and compiled functions. */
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

/* ---- Compiled functions ---- */

static const char CAPSULE[] = "shale_function";

typedef struct {
    PyObject *callable;
    int array_count, scalar_count;
    PyObject *placeholders, *results; /* they must outlive the trace, which reads their handles */
    PyObject *error[3];
} Tracing;

static int trace_call(Tracing *tracing, const shale_array *arrays, const shale_array *scalars,
                      shale_array *results)
{
    int count = tracing->array_count + tracing->scalar_count;
    if (!(tracing->placeholders = PyTuple_New(count)))
        return -1;
    for (int i = 0; i < count; i++) {
        PyObject *placeholder = i < tracing->array_count
                                    ? array_wrap(arrays[i], AS_ARRAY)
                                    : array_wrap(scalars[i - tracing->array_count], AS_VALUE);
        if (!placeholder || PyTuple_SetItem(tracing->placeholders, i, placeholder) < 0)
            return -1;
    }
    tracing->results = PyObject_CallObject(tracing->callable, tracing->placeholders);
    count = tracing->results ? (int)PyTuple_Size(tracing->results) : -1;
    for (int i = 0; i < count && i < SHALE_MAX_ARGUMENTS; i++) {
        PyObject *result = PyTuple_GetItem(tracing->results, i);
        if (!array_check(result)) {
            PyErr_Format(PyExc_TypeError, "a compiled function must return Shale's arrays, not %R",
                         (PyObject *)Py_TYPE(result));
            return -1;
        }
        results[i] = array_handle(result);
    }
    return count;
}

/* An exception waits until the library has given the trace up. */
static int trace(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                 void *user)
{
    Tracing *tracing = user;
    int count = trace_call(tracing, arrays, scalars, results);
    PyErr_Fetch(&tracing->error[0], &tracing->error[1], &tracing->error[2]);
    return count;
}

/* The library is not re-entrant, and closing frees what is left. */
static void function_free(PyObject *capsule)
{
    if (!session.calling_back)
        shale_function_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* `callable` takes the placeholders, arrays first, and returns a tuple of arrays. */
static PyObject *compile(PyObject *callable, int count, const shale_array *examples,
                         int scalar_count)
{
    Tracing tracing = {.callable = callable, .array_count = count, .scalar_count = scalar_count};
    shale_function *function =
        shale_compile(session.context, count, examples, scalar_count, trace, &tracing);
    Py_XDECREF(tracing.placeholders);
    Py_XDECREF(tracing.results);
    if (!tracing.error[0])
        return session_check() ? PyCapsule_New(function, CAPSULE, function_free) : NULL;
    shale_clear(session.context);
    PyErr_Restore(tracing.error[0], tracing.error[1], tracing.error[2]);
    return NULL;
}
BIND(OBJECT, compile, compile, OBJECT, ARRAYS, INT)

static PyObject *call_function(PyObject *capsule, const shale_array *arrays, const double *scalars)
{
    shale_function *function = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!function)
        return NULL;
    shale_array results[SHALE_MAX_ARGUMENTS];
    int count = shale_function_result_count(function);
    shale_call(function, arrays, (double *)scalars, results); /* they are this call's own copy */
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count; i++) {
        PyObject *result = tuple ? array_wrap(results[i], AS_VALUE) : NULL;
        if (!tuple)
            shale_release(results[i]);
        else if (!result || PyTuple_SetItem(tuple, i, result) < 0)
            Py_CLEAR(tuple);
    }
    return call_return(tuple);
}
BIND(OBJECT, call, call_function, OBJECT, BARE_ARRAYS, BARE_REALS)

static bool function_fits(PyObject *capsule, const shale_array *arrays)
{
    return shale_function_fits(PyCapsule_GetPointer(capsule, CAPSULE), arrays);
}
BIND(BOOL, function_fits, function_fits, OBJECT, BARE_ARRAYS)

static const char *function_plan(PyObject *capsule)
{
    return shale_function_plan(PyCapsule_GetPointer(capsule, CAPSULE));
}
BIND(TEXT, function_plan, function_plan, OBJECT)

PyMethodDef embed_methods[] = {
    METHOD(set_comm),      METHOD(adopt),         METHOD(halo_start),
    METHOD(halo_finish),   METHOD(compile),       METHOD(call),
    METHOD(function_fits), METHOD(function_plan), {0},
};
