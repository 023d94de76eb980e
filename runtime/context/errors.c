/* A context's errors, totals and small services. */
#include "runtime/context/state.h"

#include <stdlib.h>

int shale_rank(const shale_context *cx)
{
    return cx ? cx->rank : 0;
}

int shale_size(const shale_context *cx)
{
    return cx ? cx->size : 0;
}

const char *shale_mesh(const shale_context *cx)
{
    return cx ? cx->mesh.text : "";
}

int context_mesh_rank(const shale_context *cx, int rank)
{
    int index = 0;
    while (cx->seats && cx->seats[index].rank != rank)
        index++;
    return cx->seats ? index : rank;
}

Network *context_network(shale_context *cx)
{
    return &cx->network;
}

bool context_is_planning(const shale_context *cx)
{
    return cx && cx->is_planning;
}

bool context_is_reproducible(const shale_context *cx)
{
    return cx && cx->options.reproducible;
}

bool shale_ok(const shale_context *cx)
{
    return cx && !cx->error.code;
}

bool record_active(const shale_context *cx)
{
    return cx && !cx->error.code && !cx->held.code;
}

shale_status shale_error(const shale_context *cx)
{
    return cx ? (shale_status)cx->error.code : SHALE_ERROR_HANDLE;
}

const char *shale_message(const shale_context *cx)
{
    if (!cx)
        return "there is no context: MPI is not initialised, the communicator is null or memory is "
               "short";
    return cx->error.code ? cx->error.message : "";
}

void shale_clear(shale_context *cx)
{
    if (cx && !cx->is_broken)
        cx->error.code = ERROR_NONE;
}

shale_array record_fail(shale_context *cx, ErrorCode code, const char *format, ...)
{
    /* While an error is held, this rank's handles are empty, and what follows from that is noise.
     */
    if (record_active(cx)) {
        va_list arguments;
        va_start(arguments, format);
        error_set_list(&cx->error, code, format, arguments);
        va_end(arguments);
    }
    return record_nothing(cx);
}

void shale_raise(shale_context *cx, shale_status status, const char *message)
{
    record_fail(cx, (ErrorCode)status, "%s", message ? message : "");
}

void context_out_of_memory(shale_context *cx)
{
    error_set(&cx->held, ERROR_MEMORY, "rank %d is out of memory", cx->rank);
}

void *context_malloc(shale_context *cx, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        context_out_of_memory(cx);
    return memory;
}

bool context_reserve(shale_context *cx, void *array_address, int *capacity, int64_t count,
                     size_t size)
{
    if (count <= *capacity)
        return true;
    void *array;
    memcpy(&array, array_address, sizeof array);
    if (count > INT32_MAX / 2 || !(array = realloc(array, 2 * (size_t)count * size))) {
        context_out_of_memory(cx);
        return false;
    }
    memcpy(array_address, &array, sizeof array);
    *capacity = 2 * (int)count;
    return true;
}

const void *context_intern(shale_context *cx, Hash key, const void *data, size_t size)
{
    Interned **bucket = &cx->interned[key.low % INTERNED_BUCKETS], *entry = *bucket;
    while (entry && !hash_equal(entry->key, key))
        entry = entry->next;
    if (!entry && (entry = context_malloc(cx, sizeof *entry + size))) {
        *entry = (Interned){*bucket, key};
        memcpy(entry->data, data, size);
        *bucket = entry;
    }
    return entry ? entry->data : NULL;
}

const char *context_intern_text(shale_context *cx, const char *text)
{
    Hash key = {1, 1};
    hash_bytes(&key, text, strlen(text));
    return context_intern(cx, key, text, strlen(text) + 1);
}

void shale_set_location(shale_context *cx, const char *file, int line)
{
    if (!cx)
        return;
    Location *location = &cx->recording.location;
    if (!file || !location->file || strcmp(file, location->file) != 0)
        location->file = file ? context_intern_text(cx, file) : NULL;
    location->line = line;
}

typedef struct {
    shale_context *cx;
    void (*write)(shale_context *, Text *, const void *);
    const void *user;
    Text text;
} Writing;

static bool run_writer(void *user)
{
    Writing *writing = user;
    writing->write(writing->cx, &writing->text, writing->user);
    return true;
}

const char *context_write(shale_context *cx, void (*write)(shale_context *, Text *, const void *),
                          const void *user)
{
    arena_free(&cx->text);
    Writing writing = {cx, write, user, {.arena = &cx->text}};
    return arena_guard(&cx->text, run_writer, &writing, &cx->held) && writing.text.data
               ? writing.text.data
               : "";
}

static const struct {
    const char *name;
    size_t offset;
} stats[] = {{"bytes_sent", offsetof(shale_context, network.bytes_sent)},
             {"messages_sent", offsetof(shale_context, network.messages_sent)},
             {"peak_bytes", offsetof(shale_context, pool.peak_bytes)},
             {"live_bytes", offsetof(shale_context, pool.live_bytes)},
             {"plans_built", offsetof(shale_context, totals.plans_built)},
             {"kernels_compiled", offsetof(shale_context, totals.kernels_compiled)},
             {"compiler_runs", offsetof(shale_context, totals.compiler_runs)},
             {"compiler_failures", offsetof(shale_context, totals.compiler_failures)},
             {"evaluations", offsetof(shale_context, totals.evaluations)},
             {"gemm_calls", offsetof(shale_context, totals.gemm_calls)}};

const char *shale_stat_name(int index)
{
    return index >= 0 && index < COUNT_OF(stats) ? stats[index].name : NULL;
}

int64_t shale_stat(const shale_context *cx, const char *name)
{
    for (int i = 0; cx && name && i < COUNT_OF(stats); i++)
        if (!strcmp(name, stats[i].name))
            return *(const int64_t *)((const char *)cx + stats[i].offset);
    return -1;
}
