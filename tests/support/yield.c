/* Preloaded into MPICH's ranks, which otherwise spin through their time slices while they wait for
 * a rank that has no core. It wraps the call by which MPICH polls UCX. */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*poll)(void *);
    /* Python loads MPI privately, where RTLD_NEXT does not look. */
    if (!poll)
        *(void **)&poll = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
    unsigned events = poll(worker);
    if (!events)
        sched_yield();
    return events;
}
