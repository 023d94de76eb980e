#include "sharding/machine/locations.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_DRAWN = 64 };

static int compare_seats(const void *left, const void *right)
{
    const Seat *a = left, *b = right;
    const int differences[] = {a->node - b->node, a->numa - b->numa, a->first_core - b->first_core};
    for (int i = 0; i < 3; i++)
        if (differences[i])
            return differences[i];
    return a->rank - b->rank;
}

/* The length of the runs of seats that share a node, or a NUMA domain; 0 unless all are equal. */
static int regular_run(const Seat *seats, int count, bool by_numa)
{
    int length = 0;
    for (int start = 0, end = 1; end <= count; end++) {
        if (end < count && seats[end].node == seats[start].node &&
            (!by_numa || seats[end].numa == seats[start].numa))
            continue;
        if (length && end - start != length)
            return 0;
        length = end - start;
        start = end;
    }
    return length;
}

void seats_arrange(Seat *seats, int count, Machine *machine)
{
    qsort(seats, (size_t)count, sizeof *seats, compare_seats);
    int node = regular_run(seats, count, false), numa = regular_run(seats, count, true);
    machine->node_ranks = node ? node : 1;
    machine->numa_ranks = node && numa ? numa : machine->node_ranks;
    machine->is_irregular = !node;
}

bool seats_order_by_rank(Seat *seats, int count)
{
    bool moved = false;
    for (int s = 0; s < count; s++)
        for (; seats[s].rank != s; moved = true) {
            Seat seat = seats[s];
            seats[s] = seats[seat.rank];
            seats[seat.rank] = seat;
        }
    return moved;
}

void seats_default_mesh(const Machine *machine, int count, char *text, size_t size)
{
    if (machine->is_irregular)
        snprintf(text, size, "node=1, numa=1, core=%d", count);
    else
        snprintf(text, size, "node=%d, numa=%d, core=%d", count / machine->node_ranks,
                 machine->node_ranks / machine->numa_ranks, machine->numa_ranks);
}

double seat_share(const Seat *seats, int count, int index)
{
    const Seat *own = &seats[index];
    int first = index, sharing = 0;
    while (first > 0 && seats[first - 1].node == own->node)
        first--;
    for (int i = first; i < count && seats[i].node == own->node; i++)
        sharing += seats[i].first_core <= own->last_core && own->first_core <= seats[i].last_core;
    return (double)own->cores / sharing;
}

static void print_seat(const Seat *seats, int index, const Mesh *mesh, Text *text)
{
    const Seat *seat = &seats[index];
    text_add(text, "    rank %-5d at (", seat->rank);
    for (int a = 0, stride = mesh->size; a < mesh->axis_count; a++) {
        stride /= mesh->axes[a].size;
        text_add(text, "%s%s=%d", a ? ", " : "", mesh->axes[a].name,
                 index / stride % mesh->axes[a].size);
    }
    text_add(text, seat->cores > 1 ? ")  cores %d-%d" : ")  core %d", seat->first_core,
             seat->last_core);
    if (seat->numa >= 0)
        text_add(text, ", NUMA domain %d", seat->numa);
    if (seat->package >= 0)
        text_add(text, ", package %d", seat->package);
    text_add(text, "\n");
}

void seats_print(const Seat *seats, int count, const Mesh *mesh, Text *text)
{
    int crowded = 0, roaming = 0, nodes = 0, cores = 0;
    double used = 0;
    for (int i = 0; i < count; i++) {
        bool is_first = i == 0 || seats[i].node != seats[i - 1].node;
        if (is_first && i < MOST_DRAWN)
            text_add(text, "  node %d, %d cores\n", nodes, seats[i].node_cores);
        if (i < MOST_DRAWN)
            print_seat(seats, i, mesh, text);
        nodes += is_first;
        cores += is_first ? seats[i].node_cores : 0;
        double share = seat_share(seats, count, i);
        used += share;
        crowded += share < 1;
        roaming += seats[i].numa < 0;
    }
    if (count > MOST_DRAWN)
        text_add(text, "  and %d more ranks\n", count - MOST_DRAWN);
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
