/* Messages between the ranks' interpreters, for shale._meeting. They go by a communicator of their
 * own and no call waits, so they cannot disturb or hold up the work on arrays. */
#include "launcher/python/extension/session.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

typedef struct Outgoing {
    MPI_Request request;
    struct Outgoing *next;
    char bytes[];
} Outgoing;

static MPI_Comm comm;
static Outgoing *oldest, **after_newest = &oldest;
static int64_t *posted; /* messages to each rank; NULL unless the mail is open */
static int64_t collected;

/* Collective. Gives rank 0's bytes, which are as many on all ranks, and the ranks on this host as C
 * ints. */
static PyObject *mail_open(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    MPI_Comm host;
    int rank, size, neighbours;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!(posted = calloc((size_t)size, sizeof *posted)))
        return PyErr_NoMemory();
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    PyObject *common = PyByteArray_FromObject(bytes);
    PyObject *ranks = PyByteArray_FromStringAndSize(NULL, neighbours * (Py_ssize_t)sizeof rank);
    if (common && ranks) {
        MPI_Bcast(PyByteArray_AsString(common), (int)PyByteArray_Size(common), MPI_BYTE, 0, comm);
        MPI_Allgather(&rank, sizeof rank, MPI_BYTE, PyByteArray_AsString(ranks), sizeof rank,
                      MPI_BYTE, host);
    }
    MPI_Comm_free(&host);
    return Py_BuildValue("NN", common, ranks);
}

static PyObject *mail_post(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int rank;
    PyObject *bytes;
    if (!PyArg_ParseTuple(arguments, "iS", &rank, &bytes))
        return NULL;
    Py_ssize_t size = PyBytes_Size(bytes);
    if (size > INT_MAX)
        return PyErr_Format(PyExc_OverflowError, "a message between ranks must be under 2 GiB");
    Outgoing *message = calloc(1, sizeof *message + (size_t)size);
    if (!message)
        return PyErr_NoMemory();
    memcpy(message->bytes, PyBytes_AsString(bytes), (size_t)size);
    MPI_Isend(message->bytes, (int)size, MPI_BYTE, rank, 0, comm, &message->request);
    posted[rank]++;
    *after_newest = message;
    after_newest = &message->next;
    Py_RETURN_NONE;
}

static bool all_has_left(void)
{
    while (oldest) {
        Outgoing *message = oldest;
        int sent = 0;
        MPI_Test(&message->request, &sent, MPI_STATUS_IGNORE);
        if (!sent)
            return false;
        oldest = message->next;
        free(message);
    }
    after_newest = &oldest;
    return true;
}

static PyObject *mail_is_sent(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(all_has_left());
}

/* The sender and the bytes of a message that has come, or None. */
static PyObject *mail_collect(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    int found = 0, size;
    MPI_Status status;
    /* A probe that finds nothing only then takes in what the network holds. */
    for (int attempt = 0; attempt < 2 && !found; attempt++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &found, &status);
    if (!found)
        Py_RETURN_NONE;
    MPI_Get_count(&status, MPI_BYTE, &size);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    if (!bytes)
        return NULL;
    MPI_Recv(PyBytes_AsString(bytes), size, MPI_BYTE, status.MPI_SOURCE, 0, comm,
             MPI_STATUS_IGNORE);
    collected++;
    return Py_BuildValue("iN", status.MPI_SOURCE, bytes);
}

void mail_close(void)
{
    if (!posted)
        return;
    int64_t expected;
    MPI_Reduce_scatter_block(posted, &expected, 1, MPI_INT64_T, MPI_SUM, comm);
    for (; collected < expected; collected++) {
        int size;
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, 0, comm, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        void *unread = malloc((size_t)size);
        MPI_Recv(unread, size, MPI_BYTE, status.MPI_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        free(unread);
    }
    while (!all_has_left()) {
    }
    MPI_Comm_free(&comm);
    free(posted);
}

/* statfs's f_type, which Python's statvfs lacks. */
static PyObject *file_system_type(PyObject *Py_UNUSED(module), PyObject *path)
{
    struct statfs facts;
    const char *name = PyBytes_AsString(path);
    if (!name)
        return NULL;
    return statfs(name, &facts) == 0 ? PyLong_FromUnsignedLong((uint32_t)facts.f_type)
                                     : PyErr_SetFromErrno(PyExc_OSError);
}

PyMethodDef mail_methods[] = {
    {"mail_open", mail_open, METH_O, NULL},
    {"mail_post", mail_post, METH_VARARGS, NULL},
    {"mail_is_sent", mail_is_sent, METH_NOARGS, NULL},
    {"mail_collect", mail_collect, METH_NOARGS, NULL},
    {"file_system_type", file_system_type, METH_O, NULL},
    {0},
};
