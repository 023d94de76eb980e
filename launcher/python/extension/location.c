/* Finds the user's line for each call that needs it. Python decodes a line number by scanning a
 * table, which costs more than recording an operation, so call sites are remembered. */
#include "launcher/python/extension/session.h"

typedef struct {
    PyObject *code; /* owned, so that its address is not reused */
    long instruction;
    PyObject *file;   /* as bytes; NULL inside the package */
    const char *text; /* the same */
    int line;
} Site;

enum { SITE_COUNT = 1024 };

static Site sites[SITE_COUNT];
static PyObject *package_folder, *back_name, *instruction_name;

bool location_start(PyObject *folder)
{
    package_folder = Py_NewRef(folder);
    back_name = PyUnicode_InternFromString("f_back");
    instruction_name = PyUnicode_InternFromString("f_lasti");
    return back_name && instruction_name;
}

static bool site_fill(Site *site, PyObject *frame, PyObject *code, long instruction)
{
    PyObject *name = PyObject_GetAttrString(code, "co_filename");
    if (!name)
        return false;
    bool inside = PyUnicode_Tailmatch(name, package_folder, 0, PY_SSIZE_T_MAX, -1) > 0;
    PyObject *file = inside ? NULL : PyUnicode_AsEncodedString(name, "utf-8", "replace");
    Py_DECREF(name);
    if (!inside && !file)
        return false;
    Site old = *site;
    *site = (Site){.code = Py_NewRef(code),
                   .instruction = instruction,
                   .file = file,
                   .text = file ? PyBytes_AsString(file) : NULL,
                   .line = PyFrame_GetLineNumber((PyFrameObject *)frame)};
    Py_XDECREF(old.file);
    Py_XDECREF(old.code);
    return true;
}

static const Site *site_of(PyObject *frame)
{
    PyObject *number = PyObject_GetAttr(frame, instruction_name);
    if (!number)
        return NULL;
    long instruction = PyLong_AsLong(number);
    Py_DECREF(number);
    PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
    Site *site = &sites[((uintptr_t)code / 16 * 31 + (uintptr_t)instruction / 2) % SITE_COUNT];
    bool found = (site->code == code && site->instruction == instruction) ||
                 site_fill(site, frame, code, instruction);
    Py_DECREF(code);
    return found ? site : NULL;
}

static bool location_set(void)
{
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame && frame != Py_None) {
        const Site *site = site_of(frame);
        if (!site || site->file) {
            if (site)
                shale_set_location(session.context, site->text, site->line);
            Py_DECREF(frame);
            return site != NULL;
        }
        PyObject *caller = PyObject_GetAttr(frame, back_name);
        Py_DECREF(frame);
        if (!caller)
            return false;
        frame = caller;
    }
    Py_XDECREF(frame);
    return true;
}

/* It runs in the midst of a call, so no collection may release an array. Without memory for the
 * search, the call keeps the last line. */
void location_find(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    int was_collecting = PyGC_Disable();
    location_set();
    if (was_collecting)
        PyGC_Enable();
    PyErr_Restore(type, value, traceback);
}
