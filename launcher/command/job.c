#include "launcher/command/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *rank_variable, *size_variable;
    const char *job_variable; /* the same on all ranks, and different in each job, if it is set */
} Launcher;

/* mpirun inside a Slurm step sets both kinds, so Slurm comes last. */
static const Launcher launchers[] = {
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {"a PMI launcher such as MPICH's mpiexec", "PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
    {"Slurm's srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"},
};

static int variable_number(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static const Launcher *launcher_find(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (getenv(launchers[i].size_variable))
            return &launchers[i];
    return NULL;
}

int job_launch_rank(void)
{
    const Launcher *launcher = launcher_find();
    return launcher ? variable_number(launcher->rank_variable) : 0;
}

int job_launch_size(void)
{
    const Launcher *launcher = launcher_find();
    return launcher ? variable_number(launcher->size_variable) : 0;
}

const char *job_launch_name(void)
{
    const Launcher *launcher = launcher_find();
    const char *name = launcher ? getenv(launcher->job_variable) : NULL;
    return name ? name : "";
}

static void refuse_launcher(const Launcher *launcher)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    MPI_Finalize();
    /* A failing status here would make the launcher end rank 0 before it has spoken. */
    if (job_launch_rank() != 0)
        exit(EXIT_SUCCESS);
    fprintf(stderr,
            "shale: %s started %d processes, but each is alone in its MPI job. Shale was built "
            "with %.*s: use that MPI's launcher, or unset %s if they are meant to be separate.\n",
            launcher->name, variable_number(launcher->size_variable), (int)strcspn(library, ",\n"),
            library, launcher->size_variable);
    exit(EXIT_FAILURE);
}

void job_start(void)
{
    int running, thread_level, size;
    MPI_Initialized(&running);
    if (running)
        return;
    /* Looked up first, because MPI_Init may set these variables itself. */
    const Launcher *launcher = launcher_find();
    int launched = job_launch_size();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &thread_level);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1 && launcher && launched > 1)
        refuse_launcher(launcher);
}

void job_report(shale_context *cx)
{
    static const char *const names[] = {"profile", "warnings"}; /* either may be empty */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = shale_report(cx, names[i]);
        if (shale_rank(cx) == 0)
            fputs(text, stderr);
    }
}
