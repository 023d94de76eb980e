#include "runtime/io/share.h"

#include "collectives/control.h"
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"
#include "runtime/record/call.h"
#include "runtime/record/record.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bool io_is_leader(shale_context *cx)
{
    return context_is_planning(cx) || context_network(cx)->rank == 0;
}

void io_share(shale_context *cx, void *data, int size)
{
    control_broadcast(context_network(cx), data, size, 0);
}

bool io_begin(shale_context *cx, const char *path, const char *name)
{
    Error error = {0};
    if (!shale_ok(cx))
        return false;
    if (!path || !path[0])
        error_set(&error, ERROR_VALUE, "the path is empty");
    if (!context_agree(cx, &error) || !path)
        return false;

    Hash own = {0};
    hash_bytes(&own, path, strlen(path));
    hash_bytes(&own, name, name ? strlen(name) : 0);
    Hash leaders = own;
    io_share(cx, &leaders, sizeof leaders);
    if (!hash_equal(own, leaders))
        path_error(&error, ERROR_DIVERGED, path,
                   "rank %d and rank 0 gave different names, but all ranks share one file",
                   shale_rank(cx));
    return context_agree(cx, &error);
}

shale_array io_record_source(shale_context *cx, const Routine *routine, const void *payload,
                             size_t payload_size, Type type, const Shape *shape, const char *spec)
{
    CallRequest request = {.routine = routine,
                           .result_count = 1,
                           .result_types = {type},
                           .result_shapes = {*shape},
                           .payload = payload,
                           .payload_size = payload_size};
    shale_scope scope = record_begin(cx);
    shale_array result = failed_array(cx);
    record_call(cx, &request, &result);
    return record_end(scope, spec ? shale_shard(result, spec) : result);
}

bool shale_any_rank(shale_context *cx, bool condition)
{
    if (!shale_ok(cx) || !context_agree(cx, &(Error){0}))
        return false;
    return control_any(context_network(cx), condition);
}

bool path_join(const char *directory, const char *name, char joined[PATH_MAX], Error *error)
{
    if (snprintf(joined, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
        return path_error(error, ERROR_IO, name, "the path is over %d bytes long", PATH_MAX - 1);
    return true;
}

bool path_absolute(const char *path, char absolute[PATH_MAX], Error *error)
{
    char directory[PATH_MAX];
    if (path[0] == '/')
        return path_join("", path + 1, absolute, error);
    if (!getcwd(directory, sizeof directory))
        return path_system_error(error, path, "find the working directory");
    return path_join(directory, path, absolute, error);
}

bool path_error(Error *error, ErrorCode code, const char *path, const char *format, ...)
{
    enum { MAX_SHOWN = 512 };
    Error cause = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, code, format, arguments);
    va_end(arguments);

    const char *shown = path + max64(0, (int64_t)strlen(path) - MAX_SHOWN);
    while (shown > path && (*shown & 0xc0) == 0x80) /* not in the middle of a character */
        shown++;
    return error_set(error, code, "%s%s: %s", shown > path ? "..." : "", shown, cause.message);
}

bool path_system_error(Error *error, const char *path, const char *verb)
{
    return path_error(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO, path, "cannot %s: %s",
                      verb, strerror(errno));
}
