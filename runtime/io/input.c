#include "runtime/io/input.h"

#include "collectives/control.h"
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* Smaller files are copied, which takes memory, and not held open, which takes a descriptor. */
    MAX_COPIED_BYTES = 256 << 10,
    /* More samples tell more files apart, and each takes every rank a read. */
    SAMPLES = 3,
    SAMPLE_BYTES = 1024,
    CLOCK_TICK_NANOSECONDS = 10000000 /* of files' modification times */
};

/* ---- Stamps ---- */

void stamp_hash(const FileStamp *stamp, Hash *hash)
{
    hash_word(hash, (uint64_t)stamp->size);
    hash_word(hash, stamp->inode);
    hash_word(hash, (uint64_t)stamp->modified.tv_sec);
    hash_word(hash, (uint64_t)stamp->modified.tv_nsec);
    hash_hash(hash, stamp->samples);
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool may_be_copies(const FileStamp *a, const FileStamp *b)
{
    return a->size == b->size && hash_equal(a->samples, b->samples);
}

static bool stamp_equal(const FileStamp *a, const FileStamp *b)
{
    return may_be_copies(a, b) && a->inode == b->inode && same_time(a->modified, b->modified);
}

static bool hash_range(const Input *input, int64_t offset, int64_t size, Hash *hash, Error *error)
{
    char buffer[64 << 10];
    for (int64_t done = 0; done < size; done += sizeof buffer) {
        int64_t count = min64(size - done, sizeof buffer);
        if (!input_read(input, buffer, count, offset + done, error))
            return false;
        hash_bytes(hash, buffer, (size_t)count);
    }
    return true;
}

/* FUSE's file systems number their files afresh on each host. */
static bool has_shared_inodes(int descriptor)
{
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC;
}

/* `name` is how the user wrote the path. O_NONBLOCK keeps a pipe from hanging the job. */
static bool open_and_stamp(Input *input, const char *name, Error *error)
{
    struct stat status;
    input->descriptor = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (input->descriptor < 0)
        return path_system_error(error, name, "open");
    if (fstat(input->descriptor, &status) != 0)
        return path_system_error(error, name, "read");
    if (!S_ISREG(status.st_mode))
        return path_error(error, ERROR_IO, name, "this is %s",
                          S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    input->stamp = (FileStamp){.size = status.st_size,
                               .inode = has_shared_inodes(input->descriptor) ? status.st_ino : 0,
                               .modified = status.st_mtim};
    int64_t size = min64(status.st_size, SAMPLE_BYTES);
    for (int s = 0; s < SAMPLES; s++)
        if (!hash_range(input, even_cut(status.st_size - size, SAMPLES - 1, s), size,
                        &input->stamp.samples, error))
            return false;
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

/* ---- Opening ---- */

static void drop_descriptor(Input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

static bool set_path(Input *input, const char *path, Error *error)
{
    char absolute[PATH_MAX];
    *input = (Input){.descriptor = -1};
    if (!path_absolute(path, absolute, error))
        return false;
    input->path = strdup(absolute);
    return input->path || error_set(error, ERROR_MEMORY, "out of memory");
}

/* Half of the process's descriptors are left for the program. */
static bool can_spare(int descriptor)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)descriptor < limit.rlim_cur / 2;
}

static bool take_hold(Input *input, InputHold hold, Error *error)
{
    int64_t size = input->stamp.size;
    if (hold == INPUT_HOLD_OPEN || size > MAX_COPIED_BYTES) {
        input->is_held = can_spare(input->descriptor);
        return true;
    }
    char *contents = malloc((size_t)size + 1);
    if (!contents)
        return error_set(error, ERROR_MEMORY, "out of memory");
    bool ok = input_read(input, contents, size, 0, error) && input_end(input, error);
    input->contents = contents;
    return ok;
}

/* Whether all ranks have opened one file. By name, the others take the leader's word for now. */
static bool open_together(shale_context *cx, Input *input, const char *name, InputHold hold,
                          FileStamp *leaders, Error *error)
{
    bool opens = hold != INPUT_BY_NAME || io_is_leader(cx);
    if (opens)
        open_and_stamp(input, name, error);
    *leaders = input->stamp;
    io_share(cx, leaders, sizeof *leaders);
    if (!opens)
        input->stamp = *leaders;
    return !control_any(context_network(cx), error->code || !stamp_equal(&input->stamp, leaders));
}

static void compare_contents(shale_context *cx, const Input *input, const char *name, Error *error)
{
    Hash own = {0};
    if (!error->code)
        hash_range(input, 0, input->stamp.size, &own, error);
    Hash leaders = own;
    io_share(cx, &leaders, sizeof leaders);
    if (!hash_equal(own, leaders))
        io_different_files(cx, name, input->path, error);
}

bool input_open(shale_context *cx, Input *input, const char *path, InputHold hold)
{
    Error error = {0};
    FileStamp leaders;
    set_path(input, path, &error);
    if (!context_agree(cx, &error) || !input->path)
        return false;

    bool is_one_file = open_together(cx, input, path, hold, &leaders, &error);
    if (!is_one_file) {
        error = (Error){0};
        drop_descriptor(input);
        path_refresh(input->path);
        is_one_file = open_together(cx, input, path, hold, &leaders, &error);
    }
    bool is_absent = error.code == ERROR_NOT_FOUND;
    if (!io_is_leader(cx) && (is_absent || !may_be_copies(&input->stamp, &leaders))) {
        error = is_absent ? (Error){0} : error;
        io_different_files(cx, path, input->path, &error);
    }
    if (!context_agree(cx, &error))
        return false;

    /* Copies on the nodes' own disks will do. Where it costs little, nothing is taken on trust. */
    if (hold != INPUT_BY_NAME) {
        take_hold(input, hold, &error);
        if (!is_one_file || (leaders.size <= MAX_COPIED_BYTES && shale_size(cx) > 1))
            compare_contents(cx, input, path, &error);
    }
    if (!input->is_held)
        drop_descriptor(input);
    if (!input->contents)
        wait_out_tick(input->stamp.modified);
    return context_agree(cx, &error);
}

bool input_open_alone(Input *input, const char *path, Error *error)
{
    if (!set_path(input, path, error) || !open_and_stamp(input, path, error))
        return false;
    input->is_held = true;
    wait_out_tick(input->stamp.modified);
    return true;
}

void input_close(Input *input)
{
    drop_descriptor(input);
    free(input->path);
    free(input->contents);
    *input = (Input){.descriptor = -1};
}

/* ---- Reading ---- */

static bool input_changed(const char *path, Error *error)
{
    return path_error(error, ERROR_IO, path,
                      "the file changed after it was loaded and before it was read, or the ranks "
                      "see different files by this path; evaluate the array before rewriting its "
                      "file");
}

static bool check_unchanged(const Input *input, Error *error)
{
    struct stat status;
    if (fstat(input->descriptor, &status) != 0)
        return path_system_error(error, input->path, "read");
    return (status.st_size == input->stamp.size &&
            same_time(status.st_mtim, input->stamp.modified)) ||
           input_changed(input->path, error);
}

static bool open_again(Input *input, Error *error)
{
    Input found = {.path = input->path};
    if (open_and_stamp(&found, input->path, error) && stamp_equal(&found.stamp, &input->stamp)) {
        input->descriptor = found.descriptor;
        return true;
    }
    drop_descriptor(&found);
    return input_changed(input->path, error);
}

bool input_begin(Input *input, Error *error)
{
    if (input->contents)
        return true;
    if (input->is_held)
        return check_unchanged(input, error);
    if (open_again(input, &(Error){0}))
        return true;
    path_refresh(input->path);
    return open_again(input, error);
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
