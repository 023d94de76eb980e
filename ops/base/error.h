/* An error is a code and one sentence. The first one set wins. */
#ifndef OPS_BASE_ERROR_H
#define OPS_BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* In the order of shale_status. */
typedef enum {
    ERROR_NONE,
    ERROR_VALUE,
    ERROR_TYPE,
    ERROR_INDEX,
    ERROR_AXIS,
    ERROR_OVERFLOW,
    ERROR_MEMORY,
    ERROR_IO,
    ERROR_NOT_FOUND,
    ERROR_LINALG,
    ERROR_UNSUPPORTED,
    ERROR_HANDLE,
    ERROR_DIVERGED,
    ERROR_COMPILER,
    ERROR_STRICT,
    ERROR_NEEDS_DATA,
    ERROR_INTERNAL,
    ERROR_FLOATING_POINT,
    ERROR_ZERO_DIVISION
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[1020];
} Error;

/* Both return false, so that a check can end in `return error_set(...)`. */
bool error_set(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3);
bool error_set_list(Error *error, ErrorCode code, const char *format, va_list arguments);

#endif
