#include "runtime/context/errors.h"

#include "runtime/context/state.h"

Errors *context_errors(const shale_context *cx)
{
    return cx->errors;
}

bool shale_ok(const shale_context *cx)
{
    return cx && !cx->errors->agreed.code;
}

bool context_active(const shale_context *cx)
{
    return cx && !cx->errors->agreed.code && !cx->errors->local.code;
}

shale_status shale_error(const shale_context *cx)
{
    return cx ? (shale_status)cx->errors->agreed.code : SHALE_ERROR_HANDLE;
}

const char *shale_message(const shale_context *cx)
{
    if (!cx)
        return "there is no context: MPI is not initialised, the communicator is null or memory is "
               "short";
    return cx->errors->agreed.code ? cx->errors->agreed.message : "";
}

void shale_clear(shale_context *cx)
{
    if (cx)
        cx->errors->agreed.code = ERROR_NONE;
}

shale_array context_fail(shale_context *cx, ErrorCode code, const char *format, ...)
{
    /* After a local error this rank's handles are empty, and what follows from that is noise. */
    if (context_active(cx)) {
        va_list arguments;
        va_start(arguments, format);
        error_set_list(&cx->errors->agreed, code, format, arguments);
        va_end(arguments);
    }
    return failed_array(cx);
}

void shale_raise(shale_context *cx, shale_status status, const char *message)
{
    context_fail(cx, (ErrorCode)status, "%s", message ? message : "");
}

void context_out_of_memory(shale_context *cx)
{
    error_set(&cx->errors->local, ERROR_MEMORY, "rank %d is out of memory", shale_rank(cx));
}
