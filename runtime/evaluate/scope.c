/* The caller's scopes. Leaving the outermost is an evaluation point. */
#include "runtime/evaluate/evaluate.h"
#include "runtime/record/handle.h"

shale_scope shale_enter(shale_context *cx)
{
    if (cx)
        context_handles(cx)->depth++;
    return (shale_scope){cx, cx ? context_handles(cx)->serial : 0};
}

shale_array shale_leave_with(shale_scope scope, shale_array result)
{
    shale_context *cx = scope.context;
    if (cx && context_handles(cx)->depth > 0) {
        handles_unwind(scope, 1, &result);
        if (--context_handles(cx)->depth == 0 && context_handles(cx)->inner_depth == 0)
            evaluate(cx, 0, NULL, SELECT_FLUSH);
    }
    return result;
}

void shale_leave(shale_scope scope)
{
    shale_leave_with(scope, (shale_array){0});
}
