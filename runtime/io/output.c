#include "runtime/io/output.h"

#include "runtime/context/ranks.h"
#include "runtime/context/timing.h"
#include "runtime/evaluate/agree.h"
#include "runtime/evaluate/host.h"
#include "runtime/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The directory of an absolute path. The root is the empty string, as path_join wants it. */
static void path_directory(const char *path, char directory[PATH_MAX])
{
    snprintf(directory, PATH_MAX, "%.*s", (int)(strrchr(path, '/') - path), path);
}

bool path_sync_entry(const char *path, Error *error)
{
    char directory[PATH_MAX];
    path_directory(path, directory);
    int descriptor = open(directory[0] ? directory : "/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some directories cannot be read, and some file systems cannot sync one. */
    if (descriptor < 0)
        return true;
    bool ok = fsync(descriptor) == 0 || errno == EINVAL || path_system_error(error, path, "sync");
    close(descriptor);
    return ok;
}

/* A rename would replace a link or a device, and ignore permissions. Writing would not. */
static bool find_target(Output *output, struct stat *old)
{
    Error *error = &output->error;
    if (stat(output->name, old) != 0) {
        old->st_mode = 0;
        return errno == ENOENT ? path_absolute(output->name, output->target, error)
                               : path_system_error(error, output->name, "write");
    }
    if (!S_ISREG(old->st_mode))
        return path_error(error, ERROR_IO, output->name, "cannot write: this is %s",
                          S_ISDIR(old->st_mode) ? "a directory" : "not a regular file");
    if (access(output->name, W_OK) != 0 || !realpath(output->name, output->target))
        return path_system_error(error, output->name, "write");
    return true;
}

static bool create_temporary(Output *output)
{
    struct stat old;
    char directory[PATH_MAX], name[64];
    uint64_t random;
    if (!find_target(output, &old))
        return false;
    if (getentropy(&random, sizeof random) != 0)
        return path_system_error(&output->error, output->name, "choose a temporary name");
    snprintf(name, sizeof name, OUTPUT_TEMPORARY_PREFIX "%016" PRIx64, random);
    path_directory(output->target, directory);
    if (!path_join(directory, name, output->temporary, &output->error))
        return false;
    mode_t mode = old.st_mode ? (old.st_mode & 0777) | S_IWUSR : 0666;
    output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (output->descriptor < 0)
        return path_system_error(&output->error, output->name, "write");
    if (old.st_mode)
        fchmod(output->descriptor, mode); /* past the umask, where the file system has modes */
    return true;
}

static void discard(Output *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (io_is_leader(output->context))
        unlink(output->temporary);
}

bool output_start(shale_context *cx, Output *output, const char *path)
{
    *output = (Output){.context = cx, .name = path, .descriptor = -1};
    bool created = io_is_leader(cx) && create_temporary(output);
    io_share(cx, output->temporary, sizeof output->temporary);
    if (context_agree(cx, &output->error))
        return true;
    if (created)
        discard(output);
    return false;
}

void output_write(Output *output, const void *data, int64_t size, int64_t offset)
{
    if (size > 0 && output->descriptor < 0 && !output->error.code) {
        output->descriptor = open(output->temporary, O_WRONLY | O_CLOEXEC);
        if (output->descriptor < 0)
            path_error(&output->error, ERROR_IO, output->name,
                       "rank %d cannot open the file that rank 0 made: %s",
                       shale_rank(output->context), strerror(errno));
    }
    for (int64_t done = 0; done < size && !output->error.code;) {
        ssize_t count = pwrite(output->descriptor, (const char *)data + done, (size_t)(size - done),
                               offset + done);
        if (count < 0 && errno != EINTR)
            path_system_error(&output->error, output->name, "write");
        done += max64(count, 0);
    }
}

static bool put_in_place(Output *output)
{
    shale_context *cx = output->context;
    Error *error = &output->error;
    if (output->descriptor >= 0) {
        /* A network file system may first report a full disk in either call. */
        if (!error->code && fsync(output->descriptor) != 0)
            path_system_error(error, output->name, "write");
        if (close(output->descriptor) != 0)
            path_system_error(error, output->name, "write");
        output->descriptor = -1;
    }
    if (shale_ok(cx) && context_agree(cx, error)) {
        if (io_is_leader(cx) && rename(output->temporary, output->target) != 0)
            path_system_error(error, output->name, "write");
        else if (io_is_leader(cx))
            path_sync_entry(output->target, error);
        if (context_agree(cx, error))
            return true;
    }
    discard(output);
    return false;
}

bool output_finish(Output *output)
{
    double began = timing_now(output->context);
    bool is_done = put_in_place(output);
    timing_add_output(output->context, began, 0);
    return is_done;
}

bool output_prepare(shale_array a, bool widen, Block *block)
{
    if (widen && array_type(a) == TYPE_BFLOAT16)
        a = record_cast(a, TYPE_FLOAT32);
    if (!context_is_planning(a.context))
        return array_block(a, block);
    shale_eval(a.context, 1, &a);
    return false;
}
