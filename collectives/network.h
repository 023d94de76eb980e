/* The ranks of a mesh, and the groups among them. Sizes are in bytes and 64 bits wide. */
#ifndef COLLECTIVES_NETWORK_H
#define COLLECTIVES_NETWORK_H

#include "ops/base/error.h"
#include "sharding/layout/mesh.h"

#include <mpi.h>

typedef struct Network Network;

/* The ranks that differ only in `factors`, numbered as by mesh_group_index. */
typedef struct {
    Network *network;
    FactorSet factors;
    MPI_Comm comm;
    int size, index;
    int *counts; /* room for MPI's counts and displacements, so that no collective allocates */
} Group;

enum { MAX_GROUPS = 32, LONGEST_MESSAGE = 1 << 30 };
enum { TAG_GROUP = 1, TAG_ROLL_CALL, TAG_EXCHANGE };

struct Network {
    MPI_Comm comm; /* its ranks are the mesh's */
    const Mesh *mesh;
    int rank;
    int64_t message_limit; /* longer messages go in pieces, since MPI counts in int */
    int64_t bytes_sent, messages_sent;
    int groups_made;
    Group groups[MAX_GROUPS];
    int *counts;
};

/* Takes over `comm`. Fails, on this rank alone, if memory is short; it must still be closed. */
bool network_open(Network *network, MPI_Comm comm, const Mesh *mesh);
void network_close(Network *network);

/* Collective. For when the mesh changes. */
void network_forget_groups(Network *network);

/* Collective. Makes this process rank `rank` of the mesh. */
void network_renumber(Network *network, int rank);

/* Counts a message in the running totals. */
void network_count(Network *network, int64_t bytes);

/* All ranks of the mesh must ask for the same factors together. */
Group network_group(Network *network, FactorSet factors);

/* Gives all ranks the error of the lowest rank that has one. True if none has. */
bool network_agree(Network *network, Error *error);

/* The operations below are collective over the group. `sizes` has an entry for each member, and
 * the members' parts lie end to end in their order. */
void group_broadcast(const Group *group, void *data, int64_t size, int root);

/* In place: each member's own part is already in `all`. */
void group_all_gather(const Group *group, void *all, const int64_t *sizes);

void group_all_to_all(const Group *group, const void *out, const int64_t *out_sizes, void *in,
                      const int64_t *in_sizes);

/* Tells each member the size that this one will send it. */
void group_swap_sizes(const Group *group, const int64_t *out_sizes, int64_t *in_sizes);

/* Between two members. Either peer may be MPI_PROC_NULL, with a size of 0. */
void group_send_receive(const Group *group, const void *out, int64_t out_size, int to, void *in,
                        int64_t in_size, int from);

#endif
