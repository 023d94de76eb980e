#include "ops/base/error.h"

#include <stdio.h>

bool error_set_list(Error *error, ErrorCode code, const char *format, va_list arguments)
{
    if (error->code == ERROR_NONE) {
        error->code = code;
        vsnprintf(error->message, sizeof error->message, format, arguments);
    }
    return false;
}

bool error_set(Error *error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, code, format, arguments);
    va_end(arguments);
    return false;
}
