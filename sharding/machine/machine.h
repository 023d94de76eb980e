/* The machine as the planner sees it. All ranks hold the same one. */
#ifndef SHARDING_MACHINE_MACHINE_H
#define SHARDING_MACHINE_MACHINE_H

#include "ops/base/arena.h"
#include "sharding/layout/mesh.h"

/* How far apart two ranks are. */
typedef enum { WITHIN_NUMA, WITHIN_NODE, BETWEEN_NODES, DISTANCE_COUNT } Distance;

typedef struct {
    /* Runs of this many ranks share a NUMA domain and a node; 1 if that is irregular. */
    int numa_ranks, node_ranks;
    bool is_irregular;                /* nodes differ in their numbers of ranks */
    double latency[DISTANCE_COUNT];   /* seconds for a message */
    double bandwidth[DISTANCE_COUNT]; /* bytes a second, for one rank */
    double flops;                     /* of one core, in a float64 matrix product */
    double memory_bandwidth;          /* bytes a second, for one rank */
    double core_cache, shared_cache;  /* bytes: a core's own, and its share of the last level */
} Machine;

/* Plausible constants, for `ranks` ranks in one NUMA domain. */
Machine machine_default(int ranks);

/* The greatest distance between ranks that differ only in `factors`. */
Distance machine_distance(const Machine *machine, const Mesh *mesh, FactorSet factors);

/* The file of `shale calibrate`: lines of "name = number". Names that are left out keep their
 * values. */
void machine_print(const Machine *machine, Text *text);
bool machine_parse(Machine *machine, const char *text, Error *error);

#endif
