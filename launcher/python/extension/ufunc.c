/* shale._core.Ufunc: a plain call of a ufunc reaches the library with no Python frame between. The
 * package's class takes all other calls, in its method `_call`. */
#include "launcher/python/extension/array.h"

typedef struct {
    PyObject ob_base;
    const shale_ufunc *ufunc;
} UfuncObject;

enum { MAX_ARITY = 2 };

static int ufunc_init(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return -1;
    ((UfuncObject *)self)->ufunc = shale_ufunc_find(name);
    return 0;
}

static bool is_plain_call(const shale_ufunc *ufunc, PyObject *arguments, PyObject *keywords)
{
    bool is_plain = ufunc && !keywords && Py_SIZE(arguments) == shale_ufunc_arity(ufunc);
    for (Py_ssize_t i = 0; is_plain && i < Py_SIZE(arguments); i++) {
        PyObject *operand = PyTuple_GetItem(arguments, i);
        is_plain = Py_TYPE(operand) == session.array_type || PyFloat_CheckExact(operand) ||
                   PyLong_CheckExact(operand) || numpy_scalar_type(operand) != SHALE_AUTO;
    }
    return is_plain;
}

static PyObject *apply_plainly(const shale_ufunc *ufunc, PyObject *arguments)
{
    if (!session_begin())
        return NULL;
    CallOperand operands[MAX_ARITY] = {0};
    shale_array handles[MAX_ARITY];
    bool is_read = true;
    for (Py_ssize_t i = 0; is_read && i < Py_SIZE(arguments); i++) {
        is_read = operand_try(&operands[i], PyTuple_GetItem(arguments, i), NUMBERS_WEAK) > 0;
        handles[i] = operands[i].handle;
    }
    PyObject *result = is_read ? array_wrap(shale_apply(ufunc, handles, NULL), AS_VALUE) : NULL;
    for (int i = 0; i < MAX_ARITY; i++)
        operand_release(&operands[i]);
    return result;
}

static PyObject *ufunc_call(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    const shale_ufunc *ufunc = ((UfuncObject *)self)->ufunc;
    if (is_plain_call(ufunc, arguments, keywords))
        return apply_plainly(ufunc, arguments);
    PyObject *method = PyObject_GetAttrString(self, "_call");
    PyObject *result = method ? PyObject_Call(method, arguments, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

PyObject *ufunc_type_create(void)
{
    PyType_Slot slots[] = {{Py_tp_init, ufunc_init}, {Py_tp_call, ufunc_call}, {0}};
    PyType_Spec spec = {.name = "shale._core.Ufunc",
                        .basicsize = sizeof(UfuncObject),
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                        .slots = slots};
    return PyType_FromSpec(&spec);
}
