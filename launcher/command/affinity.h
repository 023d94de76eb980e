/* With OMP_PROC_BIND set, OpenMP's library pins the main thread to one core as it loads. Threads
 * and programs that start from it inherit that. */
#ifndef LAUNCHER_COMMAND_AFFINITY_H
#define LAUNCHER_COMMAND_AFFINITY_H

/* Lets this thread run on all of OpenMP's places again. Gives their CPU count; 0 without places. */
int affinity_restore(void);

#endif
