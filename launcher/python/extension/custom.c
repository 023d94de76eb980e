/* Custom operations whose callback on local blocks is a Python function. */
#include "launcher/python/extension/binding.h"

/* (memory, dtype, start, extent) */
static PyObject *block_describe(const shale_block *block, int access)
{
    static char nothing;
    Py_ssize_t bytes = shale_type_size(block->type);
    for (int i = 0; i < block->ndim; i++)
        bytes *= block->extent[i];
    return Py_BuildValue(
        "NONN", PyMemoryView_FromMemory(bytes ? block->data : &nothing, bytes, access),
        PyTuple_GetItem(session.dtypes, block->type), tuple_of_integers(block->ndim, block->start),
        tuple_of_integers(block->ndim, block->extent));
}

static PyObject *callback_call(PyObject *callback, int count, const shale_block *operands,
                               const shale_block *result)
{
    PyObject *blocks = PyTuple_New(count + 1);
    for (int i = 0; blocks && i <= count; i++) {
        PyObject *block = i == 0 ? block_describe(result, PyBUF_WRITE)
                                 : block_describe(&operands[i - 1], PyBUF_READ);
        if (!block || PyTuple_SetItem(blocks, i, block) < 0)
            Py_CLEAR(blocks);
    }
    PyObject *failure = blocks ? PyObject_CallObject(callback, blocks) : NULL;
    Py_XDECREF(blocks);
    return failure;
}

/* The callback returns None, or the text of its failure. */
static const char *callback_run(int count, const shale_block *operands, const shale_block *result,
                                void *user)
{
    session.calling_back = true;
    PyObject *failure = callback_call(user, count, operands, result);
    const char *message = NULL;
    if (failure != Py_None) {
        message = failure ? PyUnicode_AsUTF8AndSize(failure, NULL) : NULL;
        message = message ? message : "the callback was interrupted";
        PyErr_Clear();
    }
    session_retire(failure);
    session.calling_back = false;
    return message;
}

static shale_array custom_blocks(const char *name, PyObject *callback, shale_type type,
                                 int whole_count, const int *whole_axes, const int64_t *shape,
                                 int count, const shale_array *operands)
{
    shale_block_operation operation = {.name = name,
                                       .run = callback_run,
                                       .release = session_let_go,
                                       .user = Py_NewRef(callback),
                                       .type = type,
                                       .whole_count = whole_count,
                                       .whole_axes = whole_axes,
                                       .shape = shape};
    return shale_custom_blocks(&operation, count, operands);
}
BIND(ARRAY, custom_blocks, custom_blocks, TEXT, OBJECT, TYPE, INTS, BARE_INT64S, ARRAYS)

PyMethodDef custom_methods[] = {METHOD(custom_blocks), {0}};
