/* What the `shale` command and the Python package both do at the start and end of a job. */
#ifndef LAUNCHER_COMMAND_JOB_H
#define LAUNCHER_COMMAND_JOB_H

#include <shale.h>

/* What a launcher's variables say of this process and its job, or 0 or "". They need no MPI. */
int job_launch_rank(void);
int job_launch_size(void);
const char *job_launch_name(void);

/* Starts MPI unless it is running. If the launcher belongs to another MPI, so that each process
 * would run the whole program alone, says so once and exits. */
void job_start(void);

/* Communicates. Prints the profile if that option is set, and any warnings, on rank 0's standard
 * error. */
void job_report(shale_context *cx);

#endif
