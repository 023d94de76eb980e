/* Work that rank 0 does for the whole job. */
#include "collectives/control.h"
#include "runtime/context/errors.h"
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"

int shale_once(shale_context *cx, int (*function)(void *user), void *user)
{
    if (!function)
        context_fail(cx, ERROR_VALUE, "shale_once needs a function");
    if (!context_agree(cx, NULL) || !function)
        return -1;
    int result = 0;
    if (shale_rank(cx) == 0) {
        /* A call that communicated would wait for the other ranks for ever. */
        context_fail(cx, ERROR_VALUE, "the function of shale_once may not use the context");
        result = function(user);
        shale_clear(cx);
    }
    control_broadcast_sleeping(context_network(cx), &result, sizeof result,
                               context_mesh_rank(cx, 0));
    return result;
}
