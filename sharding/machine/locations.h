/* Orders the ranks so that neighbours in the mesh are neighbours in the hardware. */
#ifndef SHARDING_MACHINE_LOCATIONS_H
#define SHARDING_MACHINE_LOCATIONS_H

#include "sharding/machine/machine.h"

/* Where one rank runs. Indices are logical ones within the node. */
typedef struct {
    int rank;
    int node;                  /* the lowest rank on its node */
    int package, numa;         /* -1 if it may run in several */
    int first_core, last_core; /* of those that it may run on */
    int cores, node_cores;
} RankLocation;

/* Sorts the locations into the mesh's order, and sets the machine's ranks per node and NUMA domain.
 */
void locations_arrange(RankLocation *locations, int count, Machine *machine);

/* Puts the locations back in the order of their ranks. Returns whether any moved. */
bool locations_order_by_rank(RankLocation *locations, int count);

/* The default mesh. Irregular levels have size 1, and `core` takes their ranks. */
void locations_default_mesh(const Machine *machine, int count, char *text, size_t size);

/* The cores that arranged location `index` has to itself, counting those it shares as fractions. */
double locations_core_share(const RankLocation *locations, int count, int index);

/* Draws the arranged locations, with a warning for each way in which they are badly bound. */
void locations_print(const RankLocation *locations, int count, const Mesh *mesh, Text *text);

#endif
