/* Locks that tell a live job's files from those that a killed one left. The system drops a lock
 * when its holder ends, however that happens. Nothing here communicates. */
#ifndef RUNTIME_IO_LOCK_H
#define RUNTIME_IO_LOCK_H

#include "runtime/io/path.h"

/* Marks an open file as in use, until it is closed. */
void lock_in_use(int descriptor);

/* Removes the file unless it is in use. True if it is gone. */
bool lock_remove_abandoned(const char *path);

/* The sole right to write to a directory. It is a file there, for as long as it is held. */
typedef struct {
    char path[PATH_MAX];
    int descriptor;
} DirectoryLock;

/* Does not wait. Call lock_release whatever the result. */
bool lock_directory(DirectoryLock *lock, const char *directory, Error *error);
void lock_release(DirectoryLock *lock);

#endif
