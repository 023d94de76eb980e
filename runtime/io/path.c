#include "runtime/io/path.h"

#include "ops/base/arithmetic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_tail(const char *text, int size)
{
    const char *tail = text + max64(0, (int64_t)strlen(text) - size);
    while (tail > text && (*tail & 0xc0) == 0x80)
        tail++;
    return tail;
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

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_beside(const char *path, const char *name, char sibling[PATH_MAX], Error *error)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s", (int)(path_base(path) - path - 1), path);
    return path_join(directory, name, sibling, error);
}

/* Opens the directory that the first `length` bytes of `path` name. */
static int open_directory(const char *path, ptrdiff_t length)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s", (int)length, path);
    return open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void refresh_directory(const char *path, ptrdiff_t length)
{
    int descriptor = open_directory(path, length);
    if (descriptor >= 0)
        close(descriptor);
}

void path_refresh_entry(const char *path)
{
    refresh_directory(path, path_base(path) - path);
}

void path_refresh(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        refresh_directory(path, slash + 1 - path);
}

bool path_sync_entry(const char *path, Error *error)
{
    int descriptor = open_directory(path, path_base(path) - path);
    /* Some directories cannot be read, and some file systems cannot sync one. */
    if (descriptor < 0)
        return true;
    bool ok = fsync(descriptor) == 0 || errno == EINVAL || path_system_error(error, path, "sync");
    close(descriptor);
    return ok;
}

bool path_error(Error *error, ErrorCode code, const char *path, const char *format, ...)
{
    enum { MAX_SHOWN = 512 };
    Error cause = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, code, format, arguments);
    va_end(arguments);

    const char *shown = text_tail(path, MAX_SHOWN);
    return error_set(error, code, "%s%s: %s", shown > path ? "..." : "", shown, cause.message);
}

bool path_system_error(Error *error, const char *path, const char *verb)
{
    return path_error(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO, path, "cannot %s: %s",
                      verb, strerror(errno));
}
