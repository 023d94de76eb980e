/* Control groups' limits, read from made-up copies of /proc and /sys. */
#include "runtime/context/cgroup.h"
#include "tests/support/suite.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *path, *text;
} MadeFile;

static void make_file(const char *root, const MadeFile *made)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, made->path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    CHECK(file && fputs(made->text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static CgroupLimits limits_among(const MadeFile *files)
{
    char root[] = "cgroup-XXXXXX";
    CHECK(mkdtemp(root) != NULL);
    for (; files->path; files++)
        make_file(root, files);
    CgroupLimits limits = cgroup_limits(root);
    CHECK_INT(nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    return limits;
}

static void test_version_2_takes_the_tightest_ancestor(void)
{
    CgroupLimits limits = limits_among((MadeFile[]){
        {"proc/self/cgroup", "0::/job/step\n"},
        {"proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"},
        {"sys/fs/cgroup/job/memory.max", "4096000\n"},
        {"sys/fs/cgroup/job/cpu.max", "400000 100000\n"},
        {"sys/fs/cgroup/job/step/memory.max", "max\n"},
        {"sys/fs/cgroup/job/step/cpu.max", "125000 50000\n"},
        {0}});
    CHECK_NEAR(limits.memory, 4096000, 0);
    CHECK_NEAR(limits.cores, 2.5, 0);
}

static void test_version_1_has_a_hierarchy_for_each_controller(void)
{
    CgroupLimits limits = limits_among((MadeFile[]){
        {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a\n3:memory:/slurm/job_7\n0::/\n"},
        {"proc/self/mountinfo", "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                                "32 22 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                                "33 22 0:29 / /cg/memory rw - cgroup cgroup rw,memory\n"},
        {"cg/memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {"cg/memory/slurm/job_7/memory.limit_in_bytes", "8589934592\n"},
        {"cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
        {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
        {"cg/cpu,cpuacct/a/cpu.cfs_quota_us", "300000\n"},
        {"cg/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"},
        {0}});
    CHECK_NEAR(limits.memory, 8589934592, 0);
    CHECK_NEAR(limits.cores, 3, 0);
}

static void test_a_container_mounts_only_its_own_group(void)
{
    CgroupLimits limits = limits_among((MadeFile[]){
        {"proc/self/cgroup", "3:memory:/docker/abc\n"},
        {"proc/self/mountinfo", "33 22 0:29 /docker/ab /wrong ro - cgroup cgroup rw,memory\n"
                                "34 22 0:29 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n"},
        {"wrong/memory.limit_in_bytes", "1\n"},
        {"cg/memory/memory.limit_in_bytes", "1048576\n"},
        {0}});
    CHECK_NEAR(limits.memory, 1048576, 0);
    CHECK(isinf(limits.cores));
}

static void test_no_groups(void)
{
    CgroupLimits limits = limits_among((MadeFile[]){{"proc/self/cgroup", "nonsense\n"}, {0}});
    CHECK(isinf(limits.memory) && isinf(limits.cores));
}

SERIAL_SUITE(CASE(test_version_2_takes_the_tightest_ancestor),
             CASE(test_version_1_has_a_hierarchy_for_each_controller),
             CASE(test_a_container_mounts_only_its_own_group), CASE(test_no_groups))
