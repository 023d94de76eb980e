/* What the `shale` command and the Python package both do at the start and end of a job. */
#ifndef LAUNCHER_COMMAND_JOB_H
#define LAUNCHER_COMMAND_JOB_H

#include <shale.h>

/* The rank that a launcher's variables give this process, or 0. It needs no MPI. */
int job_launch_rank(void);

/* Starts MPI unless it is running. If the launcher belongs to another MPI, so that each process
 * would run the whole program alone, says so once and exits. */
void job_start(void);

/* Communicates. Prints the profile if that option is set, and any warnings, on rank 0's standard
 * error. */
void job_report(shale_context *cx);

#endif
