#include "launcher/python/extension/session.h"

Session session;

/* Names in shale._errors. */
static const char *const exception_names[] = {
    [SHALE_ERROR_VALUE] = "ValueError",
    [SHALE_ERROR_TYPE] = "TypeError",
    [SHALE_ERROR_INDEX] = "IndexError",
    [SHALE_ERROR_AXIS] = "AxisError",
    [SHALE_ERROR_OVERFLOW] = "OverflowError",
    [SHALE_ERROR_MEMORY] = "MemoryError",
    [SHALE_ERROR_IO] = "OSError",
    [SHALE_ERROR_NOT_FOUND] = "FileNotFoundError",
    [SHALE_ERROR_LINALG] = "LinAlgError",
    [SHALE_ERROR_UNSUPPORTED] = "NotImplementedError",
    [SHALE_ERROR_DIVERGED] = "DivergenceError",
    [SHALE_ERROR_COMPILER] = "CompilerError",
    [SHALE_ERROR_STRICT] = "StrictError",
    [SHALE_ERROR_NEEDS_DATA] = "NeedsData",
    [SHALE_ERROR_FLOATING_POINT] = "FloatingPointError",
    [SHALE_ERROR_ZERO_DIVISION] = "ZeroDivisionError",
};

static PyObject *exception_for(shale_status status)
{
    bool named =
        status < sizeof exception_names / sizeof *exception_names && exception_names[status];
    return PyObject_GetAttrString(session.errors, named ? exception_names[status] : "Error");
}

bool session_begin(void)
{
    if (session.calling_back) {
        PyErr_SetString(PyExc_RuntimeError, "a custom operation's callback may not use Shale");
        return false;
    }
    Py_CLEAR(session.retired);
    return errstate_follow() && location_set();
}

bool session_check(void)
{
    if (shale_ok(session.context))
        return true;
    PyObject *exception = exception_for(shale_error(session.context));
    if (exception)
        PyErr_Format(exception, "%s", shale_message(session.context));
    Py_XDECREF(exception);
    shale_clear(session.context);
    return false;
}

void session_retire(PyObject *object)
{
    if (!session.retired)
        session.retired = PyList_New(0);
    /* Without memory for the list, leaking the object is the safe course. */
    if (object && session.retired && PyList_Append(session.retired, object) == 0)
        Py_DECREF(object);
    else
        PyErr_Clear();
}

void session_let_go(void *object)
{
    if (!Py_IsInitialized())
        return;
    /* This may run while an exception unwinds the stack. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    session_retire(object);
    PyErr_Restore(type, value, traceback);
}
