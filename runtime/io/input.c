#include "runtime/io/input.h"

#include "runtime/evaluate/agree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Smaller files are copied, which takes memory, and not held open, which takes a descriptor. */
    MAX_COPIED_BYTES = 256 << 10,
    CLOCK_TICK_NANOSECONDS = 10000000 /* of files' modification times */
};

static void drop_descriptor(Input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

/* `name` is how the user wrote the path. O_NONBLOCK keeps a pipe from hanging the job. */
static bool open_descriptor(Input *input, const char *name, Error *error)
{
    input->descriptor = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return input->descriptor >= 0 || path_system_error(error, name, "open");
}

static bool open_and_stamp(Input *input, const char *name, Error *error)
{
    struct stat status;
    if (!open_descriptor(input, name, error))
        return false;
    if (fstat(input->descriptor, &status) != 0)
        return path_system_error(error, name, "read");
    if (!S_ISREG(status.st_mode))
        return path_error(error, ERROR_IO, name, "this is %s",
                          S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    input->size = status.st_size;
    input->modified = status.st_mtim;
    return true;
}

/* File times advance in ticks, so a rewrite within the tick of the last one would not show. */
static void wait_out_tick(struct timespec modified)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t seconds = clamp64(modified.tv_sec, now.tv_sec - 2, now.tv_sec + 2) - now.tv_sec;
    int64_t ahead = seconds * 1000000000 + modified.tv_nsec - now.tv_nsec;
    if (ahead <= 0 && ahead > -CLOCK_TICK_NANOSECONDS)
        nanosleep(&(struct timespec){.tv_nsec = CLOCK_TICK_NANOSECONDS + ahead}, NULL);
}

/* Half of the process's descriptors are left for the program. */
static bool can_spare(int descriptor)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)descriptor < limit.rlim_cur / 2;
}

static bool take_hold(Input *input, InputHold hold, Error *error)
{
    if (hold == INPUT_HOLD_OPEN || input->size > MAX_COPIED_BYTES) {
        input->is_held = can_spare(input->descriptor);
        return true;
    }
    char *contents = malloc((size_t)input->size + 1);
    if (!contents)
        return error_set(error, ERROR_MEMORY, "out of memory");
    bool ok = input_read(input, contents, input->size, 0, error) && input_end(input, error);
    input->contents = contents;
    return ok;
}

bool input_open(shale_context *cx, Input *input, const char *path, InputHold hold)
{
    Error error = {0};
    struct {
        char path[PATH_MAX];
        int64_t size;
        struct timespec modified;
    } found = {0};
    *input = (Input){.descriptor = -1, .path = found.path};
    if (io_is_leader(cx) && path_absolute(path, found.path, &error) &&
        open_and_stamp(input, path, &error)) {
        found.size = input->size;
        found.modified = input->modified;
    }
    io_share(cx, &found, sizeof found);
    input->size = found.size;
    input->modified = found.modified;
    input->path = strdup(found.path);
    if (!input->path)
        error_set(&error, ERROR_MEMORY, "out of memory");
    if (!context_agree(cx, &error) || !input->path)
        return false;

    if (hold != INPUT_BY_NAME && !io_is_leader(cx) &&
        (!open_and_stamp(input, path, &(Error){0}) || input->size != found.size))
        path_error(&error, ERROR_IO, path, "rank %d cannot open the file that rank 0 sees",
                   shale_rank(cx));
    if (hold != INPUT_BY_NAME && !error.code)
        take_hold(input, hold, &error);
    if (!input->is_held)
        drop_descriptor(input);
    if (!input->contents)
        wait_out_tick(input->modified);
    return context_agree(cx, &error);
}

void input_close(Input *input)
{
    drop_descriptor(input);
    free(input->path);
    free(input->contents);
    *input = (Input){.descriptor = -1};
}

static bool check_unchanged(const Input *input, Error *error)
{
    struct stat status;
    if (fstat(input->descriptor, &status) != 0)
        return path_system_error(error, input->path, "read");
    if (status.st_size != input->size || status.st_mtim.tv_sec != input->modified.tv_sec ||
        status.st_mtim.tv_nsec != input->modified.tv_nsec)
        return path_error(error, ERROR_IO, input->path,
                          "the file changed after it was loaded and before it was read; "
                          "evaluate the array before rewriting its file");
    return true;
}

bool input_begin(Input *input, Error *error)
{
    if (input->contents)
        return true;
    return (input->is_held || open_descriptor(input, input->path, error)) &&
           check_unchanged(input, error);
}

bool input_end(Input *input, Error *error)
{
    if (input->descriptor >= 0)
        check_unchanged(input, error);
    if (!input->is_held)
        drop_descriptor(input);
    return !error->code;
}

bool input_read(const Input *input, void *data, int64_t size, int64_t offset, Error *error)
{
    if (input->contents) {
        memcpy(data, input->contents + offset, (size_t)size);
        return true;
    }
    for (int64_t done = 0; done < size;) {
        ssize_t count =
            pread(input->descriptor, (char *)data + done, (size_t)(size - done), offset + done);
        if (count == 0)
            return path_error(error, ERROR_IO, input->path, "the file shrank as it was read");
        if (count < 0 && errno != EINTR)
            return path_system_error(error, input->path, "read");
        done += max64(count, 0);
    }
    return true;
}
