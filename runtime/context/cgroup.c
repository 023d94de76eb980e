#include "runtime/context/cgroup.h"

#include "ops/base/arithmetic.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A limit is the first number in `file`, over the last one in `period_file` if there is such. */
typedef struct {
    const char *controller; /* "" in version 2, which has one hierarchy for all */
    const char *file, *period_file;
} Control;

static const Control memory_controls[] = {{"", "memory.max", NULL},
                                          {"memory", "memory.limit_in_bytes", NULL}};
static const Control cpu_controls[] = {{"", "cpu.max", "cpu.max"},
                                       {"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"}};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* Whether `name` is in a list like "cpu,cpuacct". An empty list holds just "". */
static bool list_holds(char *list, const char *name)
{
    while (list)
        if (strcmp(strsep(&list, ","), name) == 0)
            return true;
    return false;
}

/* The process's group in a controller's hierarchy, from lines like "4:cpu,cpuacct:/job/7". */
static bool find_group(const char *root, const char *controller, char group[PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/cgroup");
    char line[PATH_MAX];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        found = list_holds(strsep(&rest, ":"), controller) && rest;
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    if (file)
        fclose(file);
    return found;
}

/* If a line of mountinfo shows `group`, gives its folder, and the length of that folder's part down
 * to the mount point; else 0. A container mounts only its own part of a hierarchy. */
static size_t locate_in_mount(const char *line, const char *root, const char *controller,
                              const char *group, char folder[PATH_MAX])
{
    char top[1024], point[1024], type[16], options[256];
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", top, point) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2)
        return 0;
    bool is_hierarchy = *controller ? strcmp(type, "cgroup") == 0 && list_holds(options, controller)
                                    : strcmp(type, "cgroup2") == 0;
    size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    bool shows_group = strncmp(group, top, hidden) == 0 && strchr("/", group[hidden]);
    if (!is_hierarchy || !shows_group ||
        snprintf(folder, PATH_MAX, "%s%s%s", root, point, group + hidden) >= PATH_MAX)
        return 0;
    return strlen(root) + strlen(point);
}

static size_t locate(const char *root, const char *controller, char folder[PATH_MAX])
{
    char group[PATH_MAX], *line = NULL;
    FILE *file = find_group(root, controller, group) ? open_in(root, "proc/self/mountinfo") : NULL;
    size_t mount_length = 0, room = 0;
    while (file && !mount_length && getline(&line, &room, file) > 0)
        mount_length = locate_in_mount(line, root, controller, group, folder);
    free(line);
    if (file)
        fclose(file);
    return mount_length;
}

/* 0 if it is missing, or is the word "max". */
static double read_number(const char *folder, const char *name, bool last)
{
    char text[64];
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    bool has_text = fgets(text, sizeof text, file);
    fclose(file);
    const char *space = has_text && last ? strrchr(text, ' ') : NULL;
    return has_text ? (double)strtoll(space ? space : text, NULL, 10) : 0;
}

static double control_limit(const char *root, const Control *control)
{
    char folder[PATH_MAX];
    size_t mount_length = locate(root, control->controller, folder);
    double least = INFINITY;
    while (mount_length) {
        double amount = read_number(folder, control->file, false);
        double period = control->period_file ? read_number(folder, control->period_file, true) : 1;
        if (amount > 0 && period > 0)
            least = fmin(least, amount / period);
        char *parent_end = strrchr(folder + mount_length, '/');
        if (!parent_end)
            break;
        *parent_end = 0;
    }
    return least;
}

CgroupLimits cgroup_limits(const char *root)
{
    CgroupLimits limits = {INFINITY, INFINITY};
    for (int version = 0; version < COUNT_OF(memory_controls); version++) {
        limits.memory = fmin(limits.memory, control_limit(root, &memory_controls[version]));
        limits.cores = fmin(limits.cores, control_limit(root, &cpu_controls[version]));
    }
    return limits;
}
