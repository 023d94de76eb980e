#include "launcher/command/affinity.h"

#include <omp.h>
#include <sched.h>

enum { MAX_CPUS = 8192 }; /* the most that Linux can be built for */

int affinity_restore(void)
{
    cpu_set_t all[MAX_CPUS / CPU_SETSIZE];
    CPU_ZERO_S(sizeof all, all);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpus[MAX_CPUS];
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET_S(cpus[i], sizeof all, all);
    }
    int count = CPU_COUNT_S(sizeof all, all);
    if (count)
        sched_setaffinity(0, sizeof all, all);
    return count;
}
