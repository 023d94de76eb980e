/* The limits that Linux's control groups, version 1 or 2, put on this process. */
#ifndef RUNTIME_CONTEXT_CGROUP_H
#define RUNTIME_CONTEXT_CGROUP_H

/* Each is infinite if there is no limit. */
typedef struct {
    double memory; /* bytes */
    double cores;  /* seconds of CPU time in a second */
} CgroupLimits;

/* The tightest of the process's own groups and their ancestors. /proc and the mount points are
 * looked for under `root`, which is "" for the machine's own. */
CgroupLimits cgroup_limits(const char *root);

#endif
