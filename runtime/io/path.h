/* Names of files, and the errors that concern them. Nothing here communicates. */
#ifndef RUNTIME_IO_PATH_H
#define RUNTIME_IO_PATH_H

#include "ops/base/error.h"

#include <limits.h>

/* Joins `path` to the working directory, which may change, and may differ between the ranks. */
bool path_absolute(const char *path, char absolute[PATH_MAX], Error *error);

bool path_join(const char *directory, const char *name, char joined[PATH_MAX], Error *error);

/* The file `name` in the directory of an absolute path. */
bool path_beside(const char *path, const char *name, char sibling[PATH_MAX], Error *error);

/* What follows the last slash. */
const char *path_base(const char *path);

/* An NFS client remembers for up to a minute what a name meant, or that it meant nothing, unless
 * the directory is opened. These do that for an absolute path's last name, and for all of them. */
void path_refresh_entry(const char *path);
void path_refresh(const char *path);

/* Makes the entry of an absolute path in its directory survive a power cut. */
bool path_sync_entry(const char *path, Error *error);

/* Sets an error that starts with the path, shortened so that the cause always fits. */
bool path_error(Error *error, ErrorCode code, const char *path, const char *format, ...)
    PRINTF_LIKE(4);

/* The same for errno, after a failure to `verb`. */
bool path_system_error(Error *error, const char *path, const char *verb);

bool starts_with(const char *text, const char *prefix);

/* The end of `text`, of at most `size` bytes, and of whole characters. */
const char *text_tail(const char *text, int size);

#endif
