#include "sharding/machine/locations.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_DRAWN = 64 }; /* ranks that `shale info` lists */

static int compare_locations(const void *left, const void *right)
{
    const RankLocation *a = left, *b = right;
    const int differences[] = {a->node - b->node, a->numa - b->numa, a->first_core - b->first_core};
    for (int i = 0; i < 3; i++)
        if (differences[i])
            return differences[i];
    return a->rank - b->rank;
}

/* The length of the runs of locations that share a node, or a NUMA domain; 0 unless all are equal.
 */
static int regular_run(const RankLocation *locations, int count, bool by_numa)
{
    int length = 0;
    for (int start = 0, end = 1; end <= count; end++) {
        if (end < count && locations[end].node == locations[start].node &&
            (!by_numa || locations[end].numa == locations[start].numa))
            continue;
        if (length && end - start != length)
            return 0;
        length = end - start;
        start = end;
    }
    return length;
}

void locations_arrange(RankLocation *locations, int count, Machine *machine)
{
    qsort(locations, (size_t)count, sizeof *locations, compare_locations);
    int node = regular_run(locations, count, false), numa = regular_run(locations, count, true);
    machine->node_ranks = node ? node : 1;
    machine->numa_ranks = node && numa ? numa : machine->node_ranks;
    machine->is_irregular = !node;
}

bool locations_order_by_rank(RankLocation *locations, int count)
{
    bool moved = false;
    for (int s = 0; s < count; s++)
        for (; locations[s].rank != s; moved = true) {
            RankLocation location = locations[s];
            locations[s] = locations[location.rank];
            locations[location.rank] = location;
        }
    return moved;
}

void locations_default_mesh(const Machine *machine, int count, char *text, size_t size)
{
    if (machine->is_irregular)
        snprintf(text, size, "node=1, numa=1, core=%d", count);
    else
        snprintf(text, size, "node=%d, numa=%d, core=%d", count / machine->node_ranks,
                 machine->node_ranks / machine->numa_ranks, machine->numa_ranks);
}

double locations_core_share(const RankLocation *locations, int count, int index)
{
    const RankLocation *own = &locations[index];
    int first = index, sharing = 0;
    while (first > 0 && locations[first - 1].node == own->node)
        first--;
    for (int i = first; i < count && locations[i].node == own->node; i++)
        sharing +=
            locations[i].first_core <= own->last_core && own->first_core <= locations[i].last_core;
    return (double)own->cores / sharing;
}

static void print_location(const RankLocation *locations, int index, const Mesh *mesh, Text *text)
{
    const RankLocation *location = &locations[index];
    text_add(text, "    rank %-5d at (", location->rank);
    for (int a = 0, stride = mesh->size; a < mesh->axis_count; a++) {
        stride /= mesh->axes[a].size;
        text_add(text, "%s%s=%d", a ? ", " : "", mesh->axes[a].name,
                 index / stride % mesh->axes[a].size);
    }
    text_add(text, location->cores > 1 ? ")  cores %d-%d" : ")  core %d", location->first_core,
             location->last_core);
    if (location->numa >= 0)
        text_add(text, ", NUMA domain %d", location->numa);
    if (location->package >= 0)
        text_add(text, ", package %d", location->package);
    text_add(text, "\n");
}

void locations_print(const RankLocation *locations, int count, const Mesh *mesh, Text *text)
{
    int crowded = 0, roaming = 0, nodes = 0, cores = 0;
    double used = 0;
    for (int i = 0; i < count; i++) {
        bool is_first = i == 0 || locations[i].node != locations[i - 1].node;
        if (is_first && i < MAX_DRAWN)
            text_add(text, "  node %d, %d cores\n", nodes, locations[i].node_cores);
        if (i < MAX_DRAWN)
            print_location(locations, i, mesh, text);
        nodes += is_first;
        cores += is_first ? locations[i].node_cores : 0;
        double share = locations_core_share(locations, count, i);
        used += share;
        crowded += share < 1;
        roaming += locations[i].numa < 0;
    }
    if (count > MAX_DRAWN)
        text_add(text, "  and %d more ranks\n", count - MAX_DRAWN);
    if (crowded)
        text_add(
            text,
            "warning: %d ranks share cores with others, which is fit for tests but not for speed\n",
            crowded);
    if (roaming)
        text_add(text,
                 "warning: %d ranks are not bound to one NUMA domain; try mpirun --bind-to core\n",
                 roaming);
    if (used <= cores / 2.0)
        text_add(text,
                 "warning: the ranks are bound to %.0f of %d cores; start more, or try mpirun "
                 "--map-by slot:PE=N\n",
                 used, cores);
}
