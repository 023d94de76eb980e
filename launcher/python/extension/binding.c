/* The readers and returners of binding.h. */
#include "launcher/python/extension/binding.h"

#include <limits.h>
#include <string.h>

/* ---- What a call holds ---- */

/* Takes the reference, which may be NULL, and lends it back until the call ends. */
static PyObject *call_keep(Call *call, PyObject *object)
{
    if (object && !call->kept)
        call->kept = PyList_New(0);
    bool kept = object && call->kept && PyList_Append(call->kept, object) == 0;
    Py_XDECREF(object);
    return kept ? object : NULL;
}

/* Zeroed, and never NULL for an empty list: NULL means None. */
static bool call_allocate(Call *call, Argument *argument, Py_ssize_t count, size_t size)
{
    if (count < 0 || count > INT_MAX) {
        PyErr_Format(PyExc_ValueError, "cannot make a list of %zd items", count);
        return false;
    }
    Py_ssize_t bytes = (count + 1) * (Py_ssize_t)size;
    Py_ssize_t words = (bytes - 1) / (Py_ssize_t)sizeof *call->room + 1;
    if (words <= ROOM_WORDS - call->room_used) {
        argument->data = call->room + call->room_used;
        call->room_used += (int)words;
    } else {
        PyObject *memory = call_keep(call, PyByteArray_FromStringAndSize(NULL, bytes));
        if (!memory)
            return false;
        argument->data = PyByteArray_AsString(memory);
    }
    argument->count = (int)count;
    memset(argument->data, 0, (size_t)bytes);
    return true;
}

bool call_begin(Call *call, int reader_count, ArgumentReader *const *readers,
                PyObject *const *objects, Py_ssize_t count)
{
    call->kept = NULL;
    call->room_used = call->number_count = 0;
    call->subscripts.operand_count = 0;
    call->outputs = 0;
    int expected = 0;
    for (int i = 0; i < reader_count; i++)
        expected += readers[i] != NULL;
    if (count != expected) {
        PyErr_Format(PyExc_TypeError, "expected %d arguments, got %zd", expected, count);
        return false;
    }
    if (!session_begin())
        return false;
    for (int i = 0; i < reader_count; i++) {
        call->arguments[i] = (Argument){0};
        if (readers[i] && !readers[i](call, *objects++, &call->arguments[i]))
            return false;
    }
    return true;
}

PyObject *call_end(Call *call, PyObject *result)
{
    subscripts_release(&call->subscripts);
    for (int i = 0; i < call->number_count; i++)
        shale_release(call->numbers[i]);
    Py_XDECREF(call->kept);
    return result;
}

/* ---- Single arguments ---- */

static bool handle_read(Call *call, PyObject *object, Argument *argument, Numbers numbers)
{
    CallOperand operand;
    if (!operand_require(operand_try(&operand, object, numbers), object))
        return false;
    argument->array = operand.handle;
    if (operand.owned && call->number_count < MAX_NUMBERS) {
        call->numbers[call->number_count++] = operand.handle;
        return true;
    }
    if (operand.owned)
        return call_keep(call, array_wrap(operand.handle, AS_ARRAY));
    return !operand.holder || call_keep(call, operand.holder);
}

bool read_ARRAY(Call *call, PyObject *object, Argument *argument)
{
    return handle_read(call, object, argument, NUMBERS_STRONG);
}

bool read_OPERAND(Call *call, PyObject *object, Argument *argument)
{
    return handle_read(call, object, argument, NUMBERS_WEAK);
}

bool read_MAYBE_ARRAY(Call *call, PyObject *object, Argument *argument)
{
    return object == Py_None || read_ARRAY(call, object, argument);
}

bool read_MAYBE_OPERAND(Call *call, PyObject *object, Argument *argument)
{
    return object == Py_None || read_OPERAND(call, object, argument);
}

bool read_OBJECT(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    argument->data = object;
    return true;
}

bool read_BOOL(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    argument->integer = PyObject_IsTrue(object);
    return argument->integer >= 0;
}

bool read_INT64(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    argument->integer = PyLong_AsLongLong(object);
    return argument->integer != -1 || !PyErr_Occurred();
}

bool read_INT(Call *call, PyObject *object, Argument *argument)
{
    if (!read_INT64(call, object, argument))
        return false;
    if (argument->integer > INT_MIN && argument->integer <= INT_MAX)
        return true;
    PyErr_Format(PyExc_OverflowError, "%R does not fit a C int", object);
    return false;
}

bool read_REAL(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    argument->real = PyFloat_AsDouble(object);
    return !PyErr_Occurred();
}

bool read_AXIS(Call *call, PyObject *object, Argument *argument)
{
    argument->integer = SHALE_FLAT;
    return object == Py_None || read_INT(call, object, argument);
}

bool read_TYPE(Call *call, PyObject *object, Argument *argument)
{
    argument->integer = SHALE_AUTO;
    if (object == Py_None)
        return true;
    PyObject *code = PyObject_CallFunctionObjArgs(session.type_code, object, NULL);
    bool read = code && read_INT(call, code, argument);
    Py_XDECREF(code);
    return read;
}

bool read_TEXT(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    if (object != Py_None && !PyUnicode_Check(object)) {
        PyErr_Format(PyExc_TypeError, "expected a string, got %.80R", object);
        return false;
    }
    return PyArg_Parse(object, "z", &argument->pointer);
}

bool read_PATH(Call *call, PyObject *object, Argument *argument)
{
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(object, &bytes) || !call_keep(call, bytes))
        return false;
    argument->pointer = PyBytes_AsString(bytes);
    return true;
}

bool read_UFUNC(Call *call, PyObject *object, Argument *argument)
{
    if (!read_INT(call, object, argument))
        return false;
    argument->pointer = shale_ufunc_at((int)argument->integer);
    if (!argument->pointer)
        PyErr_Format(PyExc_ValueError, "there is no ufunc number %R", object);
    return argument->pointer != NULL;
}

bool read_GENERATOR(Call *Py_UNUSED(call), PyObject *object, Argument *argument)
{
    if (!PyByteArray_Check(object) || PyByteArray_Size(object) != sizeof(shale_generator)) {
        PyErr_SetString(PyExc_TypeError, "expected a generator's state");
        return false;
    }
    argument->data = PyByteArray_AsString(object);
    /* It may have been pickled by another process. */
    ((shale_generator *)argument->data)->context = session.context;
    return true;
}

bool read_KEY(Call *call, PyObject *object, Argument *argument)
{
    bool read = subscripts_read(&call->subscripts, object);
    argument->count = call->subscripts.count;
    argument->data = call->subscripts.entries;
    return read;
}

/* ---- Lists ---- */

/* Reads each item of `object` into an item of `size` bytes. */
static bool list_read(Call *call, PyObject *object, Argument *list, ArgumentReader *read,
                      size_t size)
{
    PyObject *items =
        PyTuple_CheckExact(object) ? object : call_keep(call, PySequence_Tuple(object));
    if (!items || !call_allocate(call, list, PyTuple_Size(items), size))
        return false;
    for (int i = 0; i < list->count; i++) {
        Argument item = {0};
        if (!read(call, PyTuple_GetItem(items, i), &item))
            return false;
        if (read == read_INT)
            ((int *)list->data)[i] = (int)item.integer;
        else
            memcpy((char *)list->data + (size_t)i * size, &item.array, size);
    }
    return true;
}

static bool numbers_read(Call *call, PyObject *object, Argument *list, ArgumentReader *read,
                         size_t size)
{
    if (object == Py_None)
        return true;
    if (!PyLong_Check(object) && PyObject_Size(object) >= 0)
        return list_read(call, object, list, read, size);
    PyErr_Clear(); /* numbers and 0-d arrays have no length */
    PyObject *single = PyTuple_Pack(1, object);
    bool is_read = single && list_read(call, single, list, read, size);
    Py_XDECREF(single);
    return is_read;
}

bool read_ARRAYS(Call *call, PyObject *object, Argument *argument)
{
    return list_read(call, object, argument, read_ARRAY, sizeof(shale_array));
}

bool read_OPERANDS(Call *call, PyObject *object, Argument *argument)
{
    return list_read(call, object, argument, read_OPERAND, sizeof(shale_array));
}

bool read_PATHS(Call *call, PyObject *object, Argument *argument)
{
    return list_read(call, object, argument, read_PATH, sizeof(char *));
}

bool read_TEXTS(Call *call, PyObject *object, Argument *argument)
{
    return list_read(call, object, argument, read_TEXT, sizeof(const char *));
}

bool read_INTS(Call *call, PyObject *object, Argument *argument)
{
    return numbers_read(call, object, argument, read_INT, sizeof(int));
}

bool read_BARE_INT64S(Call *call, PyObject *object, Argument *argument)
{
    return numbers_read(call, object, argument, read_INT64, sizeof(int64_t));
}

bool read_INT64S(Call *call, PyObject *object, Argument *argument)
{
    if (object == Py_None)
        PyErr_SetString(PyExc_TypeError, "expected an integer or a sequence of them, not None");
    return object != Py_None && read_BARE_INT64S(call, object, argument);
}

bool read_SIZE(Call *call, PyObject *object, Argument *argument)
{
    argument->count = -1;
    return read_BARE_INT64S(call, object, argument);
}

bool read_BARE_REALS(Call *call, PyObject *object, Argument *argument)
{
    return numbers_read(call, object, argument, read_REAL, sizeof(double));
}

bool read_OUTPUTS(Call *call, PyObject *object, Argument *argument)
{
    call->outputs |= 1U << (argument - call->arguments);
    if (!read_INT(call, object, argument))
        return false;
    /* A count that is not positive is for the function to refuse. */
    return argument->integer <= 0 ||
           call_allocate(call, argument, argument->integer, sizeof(shale_array));
}

/* ---- Options ---- */

static bool fields_read(Call *call, PyObject *tuple, int count, ArgumentReader *const *readers,
                        Argument *fields)
{
    for (int i = 0; i < count; i++) {
        PyObject *field = PyTuple_GetItem(tuple, i);
        if (!field || !readers[i](call, field, &fields[i]))
            return false;
    }
    return true;
}

bool read_REDUCE_OPTIONS(Call *call, PyObject *object, Argument *argument)
{
    enum { AXES, KEEPDIMS, DTYPE, INITIAL, WHERE, DDOF, COUNT };
    static ArgumentReader *const readers[] = {read_INTS,          read_BOOL,        read_TYPE,
                                              read_MAYBE_OPERAND, read_MAYBE_ARRAY, read_REAL};
    Argument fields[COUNT] = {0};
    if (!fields_read(call, object, COUNT, readers, fields) ||
        !call_allocate(call, argument, 1, sizeof(shale_reduce_options)))
        return false;
    *(shale_reduce_options *)argument->data =
        (shale_reduce_options){.axis_count = fields[AXES].count,
                               .axes = fields[AXES].data,
                               .keepdims = fields[KEEPDIMS].integer,
                               .dtype = PASS_TYPE(fields[DTYPE]),
                               .has_dtype = fields[DTYPE].integer != SHALE_AUTO,
                               .initial = fields[INITIAL].array,
                               .where = fields[WHERE].array,
                               .ddof = fields[DDOF].real};
    return true;
}

bool read_UFUNC_OPTIONS(Call *call, PyObject *object, Argument *argument)
{
    enum { OUT, WHERE, DTYPE, CASTING, COUNT };
    static ArgumentReader *const readers[] = {read_MAYBE_ARRAY, read_MAYBE_ARRAY, read_TYPE,
                                              read_INT};
    if (object == Py_None)
        return true;
    Argument fields[COUNT] = {0};
    if (!fields_read(call, object, COUNT, readers, fields) ||
        !call_allocate(call, argument, 1, sizeof(shale_ufunc_options)))
        return false;
    *(shale_ufunc_options *)argument->data =
        (shale_ufunc_options){.out = fields[OUT].array,
                              .where = fields[WHERE].array,
                              .dtype = PASS_TYPE(fields[DTYPE]),
                              .has_dtype = fields[DTYPE].integer != SHALE_AUTO,
                              .casting = (shale_casting)fields[CASTING].integer};
    return true;
}

/* ---- Results ---- */

PyObject *call_return(PyObject *result)
{
    if (result && !session_check())
        Py_CLEAR(result);
    return result;
}

PyObject *call_return_text(const char *text)
{
    if (!session_check())
        return NULL;
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *call_return_type(shale_type type)
{
    if (!session_check())
        return NULL;
    return Py_XNewRef(type == SHALE_AUTO ? Py_None : PyTuple_GetItem(session.dtypes, type));
}

/* Once `*list` is NULL, it only releases the handles. */
static void list_add_arrays(PyObject **list, int count, const shale_array *handles, Role role)
{
    for (int i = 0; i < count; i++) {
        if (!*list) {
            shale_release(handles[i]);
            continue;
        }
        PyObject *array = array_wrap(handles[i], role);
        if (!array || PyList_Append(*list, array) < 0)
            Py_CLEAR(*list);
        Py_XDECREF(array);
    }
}

PyObject *call_return_arrays(Call *call, const shale_array *returned, Role role)
{
    if (!call->outputs)
        return returned ? array_wrap(*returned, role) : call_return(Py_NewRef(Py_None));
    if (!session_check())
        return NULL;
    PyObject *list = PyList_New(0);
    list_add_arrays(&list, returned != NULL, returned, role);
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (call->outputs >> i & 1)
            list_add_arrays(&list, call->arguments[i].count, call->arguments[i].data, role);
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}
