/* Work on names and headers is done by one rank, the leader, which tells the others. */
#ifndef RUNTIME_IO_SHARE_H
#define RUNTIME_IO_SHARE_H

#include "ops/base/error.h"
#include "ops/graph/routine.h"
#include "ops/scalar/type.h"

#include <limits.h>
#include <shale.h>

bool io_is_leader(shale_context *cx);

/* Gives all ranks the leader's bytes. Like agreement, it is not counted as array traffic. */
void io_share(shale_context *cx, void *data, int size);

/* How every public function starts: it surfaces held errors, and checks that the ranks gave the
 * same path, and the same `name` if there is one. False on all ranks alike. */
bool io_begin(shale_context *cx, const char *path, const char *name);

/* Records a source routine's one result, sharded by `spec` unless that is NULL. */
shale_array io_record_source(shale_context *cx, const Routine *routine, const void *payload,
                             size_t payload_size, Type type, const Shape *shape, const char *spec);

/* Joins `path` to the working directory, which may change, and may differ between the ranks. */
bool path_absolute(const char *path, char absolute[PATH_MAX], Error *error);

bool path_join(const char *directory, const char *name, char joined[PATH_MAX], Error *error);

/* Sets an error that starts with the path, shortened so that the cause always fits. */
bool path_error(Error *error, ErrorCode code, const char *path, const char *format, ...)
    PRINTF_LIKE(4);

/* The same for errno, after a failure to `verb`. */
bool path_system_error(Error *error, const char *path, const char *verb);

#endif
