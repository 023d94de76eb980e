#include "tests/support/host.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

int host_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int host_size(void)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

bool host_any(bool condition)
{
    int any = condition;
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return any;
}

void host_check_fails(shale_context *cx, shale_status status, const char *part, const char *file,
                      int line)
{
    char first[2048];
    snprintf(first, sizeof first, "%s", shale_message(cx));
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    suite_check_int(shale_error(cx), status, "the error", file, line);
    suite_check_text(shale_message(cx), part, false, file, line);
    suite_check_text(shale_message(cx), first, true, file, line);
    shale_clear(cx);
}

shale_context *host_open(MPI_Comm comm, const char *mesh)
{
    shale_context *cx = shale_open(comm, mesh);
    shale_set_option(cx, "split-threshold", "0");
    shale_set_option(cx, "poison", "1");
    return cx;
}

shale_array host_ramp(shale_context *cx, int64_t count)
{
    shale_array ramp = shale_arange(cx, SHALE_FLOAT64, 0, count, 1);
    shale_eval(cx, 1, &ramp);
    return ramp;
}

double host_sum(shale_array a)
{
    shale_array sum = shale_sum(a, NULL);
    double value = shale_item(sum);
    shale_release(sum);
    return value;
}

Folder folder_make(void)
{
    Folder folder = {"shale-test-XXXXXX"};
    if (host_rank() == 0)
        CHECK(mkdtemp(folder.path) != NULL);
    MPI_Bcast(folder.path, sizeof folder.path, MPI_CHAR, 0, MPI_COMM_WORLD);
    return folder;
}

Folder folder_join(const Folder *folder, const char *name)
{
    Folder joined;
    snprintf(joined.path, sizeof joined.path, "%.255s/%.255s", folder->path, name);
    return joined;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_remove(const Folder *folder)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (host_rank() == 0)
        CHECK_INT(nftw(folder->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
