/* The part of the `shale` command that runs and checks .mlir programs. */
#ifndef LAUNCHER_COMMAND_RUN_MLIR_H
#define LAUNCHER_COMMAND_RUN_MLIR_H

#include <shale.h>

typedef struct {
    const char *path;
    const char *entry; /* --entry, or NULL for the default function */
    const char **inputs, **outputs;
    int input_count, output_count;
    bool check_only; /* `shale check`: parse and verify, on a planning context of one rank */
    bool plan_only;  /* `shale plan`: a planning context, whose plans the caller prints */
    bool mesh_given; /* by --mesh or SHALE_MESH, so the program's own mesh must not replace it */
} MlirRequest;

/* Returns the exit status. An error is left in the context for the caller to print once. Standard
 * output is already silent on the ranks other than 0. */
int run_mlir(shale_context *cx, const MlirRequest *request);

#endif
