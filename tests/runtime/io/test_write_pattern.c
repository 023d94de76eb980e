/* What makes a save safe on NFS: a file has its full size before a second rank opens it, and no
 * page has two writers. This program has its own open and pwrite, which watch the library's. */
/* Ranks: 3 4 */
#undef _FORTIFY_SOURCE /* it would define open in line */
#include "config.h"
#include "runtime/io/output.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_PAGES = 32768 };

static struct {
    int descriptor; /* of the temporary file */
    int64_t size_when_opened, bytes;
    int wrote_page[MAX_PAGES];
} seen = {.descriptor = -1};

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int descriptor = openat(AT_FDCWD, path, flags, flags & O_CREAT ? va_arg(rest, mode_t) : 0);
    va_end(rest);
    struct stat status;
    if (strstr(path, OUTPUT_TEMPORARY_PREFIX) && seen.descriptor < 0 &&
        fstat(descriptor, &status) == 0) {
        seen.descriptor = descriptor;
        seen.size_when_opened = status.st_size;
    }
    return descriptor;
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset)
{
    ssize_t count = syscall(SYS_pwrite64, descriptor, data, size, offset);
    long page_size = sysconf(_SC_PAGESIZE);
    if (descriptor == seen.descriptor && count > 0) {
        seen.bytes += count;
        for (off_t page = offset / page_size; page * page_size < offset + count; page++)
            seen.wrote_page[page % MAX_PAGES] = 1;
    }
    return count;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

typedef enum { NPY, RAW, HDF5 } Format;

/* Two datasets, so that one page has the end of one and the start of the other. */
static const char *const datasets[] = {"a", "b"};

static shale_array save_and_load(shale_array a, const char *path, Format format)
{
    shale_context *cx = a.context;
    memset(&seen, 0, sizeof seen);
    seen.descriptor = -1;
    if (format == NPY) {
        shale_save(a, path);
        return shale_load(cx, path, NULL);
    }
    if (format == RAW) {
        shale_save_raw(a, path);
        shale_raw_format raw = {.type = shale_dtype(a), shale_ndim(a), shale_shape(a)};
        return shale_load_raw(cx, path, &raw, NULL);
    }
    shale_save_hdf5(cx, path, 2, datasets, (shale_array[]){a, a});
    return shale_load_hdf5(cx, path, "b", NULL);
}

static void check_save(shale_array a, const char *path, Format format)
{
    shale_context *cx = a.context;
    int64_t bytes =
        (format == HDF5 ? 2 : 1) * shale_shape(a)[0] * shale_shape(a)[1] * sizeof(int32_t);
    shale_array loaded = save_and_load(a, path, format);
    CHECK(shale_item(shale_all(shale_equal(loaded, a), NULL)) == 1);

    struct stat status;
    CHECK(stat(path, &status) == 0 && status.st_size < MAX_PAGES * sysconf(_SC_PAGESIZE));
    if (shale_rank(cx) > 0)
        CHECK_INT(seen.size_when_opened, status.st_size);
    if (bytes > 3 << 20)
        CHECK_THAT(seen.bytes < bytes * 3 / 4, "one rank wrote nearly everything");

    int most_writers = 0;
    MPI_Allreduce(MPI_IN_PLACE, seen.wrote_page, MAX_PAGES, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &seen.bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int page = 0; page < MAX_PAGES; page++)
        most_writers = (int)max64(most_writers, seen.wrote_page[page]);
    CHECK_INT(most_writers, 1);
    CHECK_INT(seen.bytes, format == HDF5 ? bytes : status.st_size);
}

static void check_format(Format format)
{
    const struct {
        int64_t rows, columns;
        const char *spec;
    } cases[] = {
        {2, 3, "x*y, -"},       /* some ranks have nothing */
        {1001, 7, "x*y, -"},    /* every block is about a page */
        {1003, 997, "x*y, -"},  /* long runs */
        {1003, 997, "y, x"},    /* rows are dealt out */
        {45, 262147, "-, x*y"}, /* rows over the buffer, and more edges than are kept at once */
        {3, 300007, "-, x"},    /* on 4 ranks there are replicas */
        {5, 1009, "-, -"},
    };
    shale_context *cx = shale_open(MPI_COMM_WORLD, "x=*, y=*");
    char folder[] = "/tmp/shale-test-XXXXXX", path[PATH_MAX];
    CHECK(shale_rank(cx) > 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    snprintf(path, sizeof path, "%s/a", folder);
    for (int c = 0; c < COUNT_OF(cases); c++) {
        int64_t shape[] = {cases[c].rows, cases[c].columns};
        shale_array a = shale_arange(cx, SHALE_INT32, 0, shape[0] * shape[1], 1);
        check_save(shale_shard(shale_reshape(a, 2, shape), cases[c].spec), path, format);
    }
    CHECK_THAT(shale_ok(cx), "%s", shale_message(cx));
    CHECK(shale_rank(cx) > 0 || (unlink(path) == 0 && rmdir(folder) == 0));
    shale_close(cx);
}

static void test_each_page_has_one_writer(void)
{
    check_format(NPY);
    check_format(RAW);
#ifdef HAVE_HDF5
    check_format(HDF5);
#endif
}

MPI_SUITE(CASE(test_each_page_has_one_writer))
