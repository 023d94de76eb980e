#include "runtime/io/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME ".shale-lock"

/* NFS locks only files that are open for writing. */
enum { LOCKABLE = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

typedef enum { LOCK_TAKEN, LOCK_BUSY, LOCK_UNSUPPORTED } LockOutcome;

static LockOutcome try_lock(int descriptor)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return LOCK_TAKEN;
    return errno == EWOULDBLOCK ? LOCK_BUSY : LOCK_UNSUPPORTED;
}

void lock_in_use(int descriptor)
{
    try_lock(descriptor); /* where there are no locks, nothing passes for abandoned either */
}

bool lock_remove_abandoned(const char *path)
{
    int descriptor = open(path, LOCKABLE);
    if (descriptor < 0)
        return errno == ENOENT;
    bool is_gone = try_lock(descriptor) == LOCK_TAKEN && unlink(path) == 0;
    close(descriptor);
    return is_gone;
}

/* The last holder may have removed the file between our opening and our locking it. */
static bool is_still_named(const DirectoryLock *lock)
{
    struct stat held, named;
    path_refresh_entry(lock->path);
    return fstat(lock->descriptor, &held) == 0 && stat(lock->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

bool lock_directory(DirectoryLock *lock, const char *directory, Error *error)
{
    char absolute[PATH_MAX];
    lock->descriptor = -1;
    if (!path_absolute(directory, absolute, error) ||
        !path_join(absolute, LOCK_NAME, lock->path, error))
        return false;
    lock->descriptor = open(lock->path, LOCKABLE | O_CREAT | O_EXCL, 0666);
    bool is_new = lock->descriptor >= 0;
    if (!is_new && errno == EEXIST)
        lock->descriptor = open(lock->path, LOCKABLE | O_CREAT, 0666);
    if (lock->descriptor < 0)
        return path_system_error(error, directory, "write");

    /* On a file system that has no locks, to have made the file is to hold the lock. */
    LockOutcome outcome = try_lock(lock->descriptor);
    if (outcome == LOCK_UNSUPPORTED ? is_new : outcome == LOCK_TAKEN && is_still_named(lock))
        return true;
    close(lock->descriptor);
    lock->descriptor = -1;
    return path_error(error, ERROR_IO, directory, "another job is saving to this directory%s",
                      outcome == LOCK_UNSUPPORTED
                          ? ", or was killed as it did. This file system has no locks to tell "
                            "which; if no such job is running, remove " LOCK_NAME " there"
                          : "; give each job its own");
}

void lock_release(DirectoryLock *lock)
{
    if (lock->descriptor < 0)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    lock->descriptor = -1;
}
