/* Follows numpy.errstate and numpy.seterr. NumPy keeps their state as one immutable object in a
 * context variable, so a call need only see that it is still the same object. */
#include "launcher/python/extension/session.h"

static PyObject *get_state;  /* the variable's `get` */
static PyObject *read_traps; /* gives the shale_float_error bits that are to be raised */
static PyObject *followed; /* the state that the library has; owned, so its address is not reused */

bool errstate_follow(void)
{
    if (!get_state)
        return true;
    PyObject *state = PyObject_CallNoArgs(get_state);
    if (!state || state == followed) {
        Py_XDECREF(state);
        return state != NULL;
    }
    PyObject *traps = PyObject_CallNoArgs(read_traps);
    if (!traps) {
        Py_DECREF(state);
        return false;
    }
    shale_seterr(session.context, (unsigned)PyLong_AsUnsignedLongMask(traps));
    Py_DECREF(traps);
    Py_XDECREF(followed);
    followed = state;
    return true;
}

static PyObject *follow_errstate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    if (!PyArg_ParseTuple(arguments, "OO", &get_state, &read_traps))
        return NULL;
    Py_INCREF(arguments); /* they are kept for good */
    return Py_NewRef(Py_None);
}

PyMethodDef errstate_methods[] = {{"follow_errstate", follow_errstate, METH_VARARGS, NULL}, {0}};
