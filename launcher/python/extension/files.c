/* The functions of shale/io.h that fit no row of table.h. */
#include "launcher/python/extension/binding.h"

static shale_array load_raw(const char *path, shale_type type, int ndim, const int64_t *shape,
                            int64_t offset, bool fortran_order, bool swap_bytes, const char *spec)
{
    shale_raw_format format = {type, ndim, shape, offset, fortran_order, swap_bytes};
    return shale_load_raw(session.context, path, &format, spec);
}

static void entry_append(const char *name, bool is_scalar, void *user)
{
    PyObject **list = user;
    PyObject *entry = *list ? Py_BuildValue("sN", name, PyBool_FromLong(is_scalar)) : NULL;
    if (!entry || PyList_Append(*list, entry) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(entry);
}

static shale_status checkpoint_save(const char *path, int count, const char *const *names,
                                    const shale_array *arrays, const int *kinds)
{
    _Static_assert(sizeof(shale_entry_kind) == sizeof(int), "the kinds are read as ints");
    return shale_checkpoint_save_as(session.context, path, count, names, arrays,
                                    (const shale_entry_kind *)kinds);
}

static PyObject *checkpoint_list(const char *path)
{
    PyObject *list = PyList_New(0);
    shale_checkpoint_list(session.context, path, entry_append, (void *)&list);
    return call_return(list);
}

BIND(ARRAY, load_raw, load_raw, PATH, TYPE, INT64S, INT64, BOOL, BOOL, TEXT)
BIND(OBJECT, checkpoint_list, checkpoint_list, PATH)
BIND(STATUS, checkpoint_save, checkpoint_save, PATH, TEXTS, BARE_OPERANDS, BARE_INTS)

PyMethodDef file_methods[] = {
    METHOD(load_raw), METHOD(checkpoint_list), METHOD(checkpoint_save), {0}};
