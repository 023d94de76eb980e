#include "runtime/context/topology.h"

#include "collectives/control.h"
#include "runtime/context/cgroup.h"
#include "runtime/context/errors.h"
#include "runtime/context/ranks.h"
#include "runtime/context/settings.h"

#include <hwloc.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

/* What each rank finds. The job takes the least of each. */
enum { FOUND_TARGET, FOUND_MEMORY, FOUND_CORE_CACHE, FOUND_SHARED_CACHE, FOUND_CORES, FOUND_COUNT };

const char *topology_library(void)
{
    return "hwloc " HWLOC_VERSION;
}

/* The logical index of the only object of a type that the set touches, or -1. */
static int sole_index(hwloc_topology_t topology, hwloc_const_cpuset_t set, hwloc_obj_type_t type)
{
    int index = -1;
    for (hwloc_obj_t at = NULL; (at = hwloc_get_next_obj_by_type(topology, type, at));)
        if (hwloc_bitmap_intersects(at->cpuset, set) &&
            (index < 0 || !hwloc_bitmap_isincluded(set, at->cpuset))) {
            if (index >= 0)
                return -1;
            index = (int)at->logical_index;
        }
    return index;
}

/* With OMP_PROC_BIND set, this thread is pinned to the first of OpenMP's places. The rank's other
 * threads will run on the rest. */
static void add_openmp_places(hwloc_bitmap_t bound)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place), *cpus = calloc((size_t)count + 1, sizeof *cpus);
        if (cpus)
            omp_get_place_proc_ids(place, cpus);
        for (int i = 0; cpus && i < count; i++)
            hwloc_bitmap_set(bound, (unsigned)cpus[i]);
        free(cpus);
    }
}

static void read_caches(hwloc_topology_t topology, hwloc_obj_t core, int64_t *found)
{
    for (hwloc_obj_t cache = core; cache; cache = cache->parent) {
        if (!hwloc_obj_type_is_dcache(cache->type) || cache->attr->cache.size == 0)
            continue;
        int64_t sharing =
            max64(1, hwloc_get_nbobjs_inside_cpuset_by_type(topology, cache->cpuset, core->type));
        found[FOUND_SHARED_CACHE] = (int64_t)cache->attr->cache.size / sharing;
        if (cache->attr->cache.depth == 2)
            found[FOUND_CORE_CACHE] = found[FOUND_SHARED_CACHE];
    }
}

static void read_hardware(hwloc_topology_t topology, hwloc_bitmap_t bound, RankLocation *location,
                          int64_t *found)
{
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
    if (hwloc_get_cpubind(topology, bound, HWLOC_CPUBIND_PROCESS) != 0 ||
        !hwloc_bitmap_intersects(bound, all))
        hwloc_bitmap_copy(bound, all);
    add_openmp_places(bound);
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    location->node_cores = (int)hwloc_get_nbobjs_by_depth(topology, depth);
    location->cores = 0;
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, bound, depth, core));) {
        location->last_core = (int)core->logical_index;
        if (location->cores++ == 0) {
            location->first_core = location->last_core;
            read_caches(topology, core, found);
        }
    }
    location->numa = sole_index(topology, bound, HWLOC_OBJ_NUMANODE);
    location->package = sole_index(topology, bound, HWLOC_OBJ_PACKAGE);
    int64_t memory = (int64_t)hwloc_get_root_obj(topology)->total_memory;
    found[FOUND_MEMORY] = memory > 0 ? memory : INT64_MAX;
}

static void find_location(shale_context *cx, RankLocation *location, int64_t *found)
{
    hwloc_topology_t topology = NULL;
    hwloc_bitmap_t bound = hwloc_bitmap_alloc();
    if (bound && hwloc_topology_init(&topology) == 0 && hwloc_topology_load(topology) == 0)
        read_hardware(topology, bound, location, found);
    else
        error_set(&context_errors(cx)->local, ERROR_UNSUPPORTED,
                  "hwloc cannot read the topology on rank %d", shale_rank(cx));
    if (topology)
        hwloc_topology_destroy(topology);
    hwloc_bitmap_free(bound);
}

void topology_discover(shale_context *cx, bool keeps_order)
{
    Ranks *ranks = context_ranks(cx);
    Machine *machine = &ranks->machine;
    *machine = machine_default(ranks->size);
    RankLocation own = {.rank = ranks->rank, .cores = 1, .node_cores = 1};
    int64_t found[FOUND_COUNT] = {target_detect(), INT64_MAX, (int64_t)machine->core_cache,
                                  (int64_t)machine->shared_cache};
    find_location(cx, &own, found);
    int neighbours;
    own.node = network_find_node(&ranks->network, &neighbours);
    control_all_gather(&ranks->network, &own, sizeof own, ranks->locations);
    locations_arrange(ranks->locations, ranks->size, machine);

    double cores =
        locations_core_share(ranks->locations, ranks->size, context_mesh_rank(cx, ranks->rank));
    /* The ranks of a node are taken to share its control groups, as under Slurm or in a container.
     */
    CgroupLimits limits = cgroup_limits("");
    cores = fmin(cores, limits.cores / neighbours);
    found[FOUND_CORES] = clamp64((int64_t)cores, 1, omp_get_max_threads());
    if (limits.memory < (double)found[FOUND_MEMORY])
        found[FOUND_MEMORY] = (int64_t)limits.memory;
    found[FOUND_MEMORY] /= neighbours;
    control_reduce(&ranks->network, MIN_OF_INT64, found, FOUND_COUNT);
    ranks->target = (int)found[FOUND_TARGET];
    ranks->memory = found[FOUND_MEMORY];
    ranks->cores = (int)found[FOUND_CORES];
    machine->core_cache = (double)found[FOUND_CORE_CACHE];
    machine->shared_cache = (double)found[FOUND_SHARED_CACHE];

    if (keeps_order)
        locations_order_by_rank(ranks->locations, ranks->size);
    network_renumber(&ranks->network, context_mesh_rank(cx, ranks->rank));
}

bool topology_keep_rank_order(shale_context *cx)
{
    if (!locations_order_by_rank(context_ranks(cx)->locations, shale_size(cx)))
        return false;
    network_renumber(context_network(cx), shale_rank(cx));
    context_configuration(cx)->version++;

    return true;
}
