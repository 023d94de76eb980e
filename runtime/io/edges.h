/* Gives no page of a file two writers. A run's whole pages are written at once, by the rank that
 * has it. Its ragged edges are kept, and later sent to their pages' owners.
 *
 * A run sends less than two pages. A delivery is one all-to-all of the whole job, and is needed
 * every 16 runs at worst.
 */
#ifndef RUNTIME_IO_EDGES_H
#define RUNTIME_IO_EDGES_H

#include "runtime/io/output.h"

typedef struct {
    Output *output;
    int64_t start, stop; /* the bytes of the file that the runs cover together */
    Group group;         /* all ranks */
    char *kept;          /* edges, each a header and its bytes; then as much room to sort them */
    int64_t used, capacity;
    int64_t *sizes; /* for each rank: the bytes to it, the bytes from it, and a place in sorting */
} Edges;

/* Communicates. Fails on this rank alone, with the output's error. Call edges_free even so. */
bool edges_start(Edges *edges, Output *output, int64_t start, int64_t stop);
void edges_free(Edges *edges);

/* Returns false, and does nothing, if there must be a delivery first. */
bool edges_write(Edges *edges, const char *data, int64_t size, int64_t offset);

/* Communicates. */
void edges_deliver(Edges *edges);

#endif
