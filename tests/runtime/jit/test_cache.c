/* The kernel cache, and life without a working compiler.
 * Ranks: 3 only */
#include "config.h"
#include "tests/support/host.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char NO_COMPILER[] = "no-such-compiler";

/* A NULL compiler is the default one. */
static shale_context *open_on(MPI_Comm comm, const Folder *cache, const char *compiler)
{
    shale_context *cx = host_open(comm, NULL);
    shale_set_option(cx, "backend", "jit");
    shale_set_option(cx, "compile-threshold", "0");
    shale_set_option(cx, "cache-dir", cache->path);
    shale_set_option(cx, "cc", compiler);
    shale_set_option(cx, "immediate-limit", "0");
    return cx;
}

static double sum_of_squares(shale_context *cx, int64_t count)
{
    return host_sum(shale_square(shale_arange(cx, SHALE_FLOAT64, 0, count, 1)));
}

typedef struct {
    int64_t runs, compiled, failures;
} Outcome;

static Outcome job(MPI_Comm comm, const Folder *cache, const char *compiler, int64_t count)
{
    shale_context *cx = open_on(comm, cache, compiler);
    int64_t expected = (count - 1) * count * (2 * count - 1) / 6;
    CHECK_NEAR(sum_of_squares(cx, count), (double)expected, 0);
    CHECK_OK(cx);
    Outcome outcome = {shale_stat(cx, "compiler_runs"), shale_stat(cx, "kernels_compiled"),
                       shale_stat(cx, "compiler_failures")};
    MPI_Allreduce(MPI_IN_PLACE, &outcome.runs, 1, MPI_INT64_T, MPI_SUM, comm);
    CHECK_INT(shale_close(cx), 0);
    return outcome;
}

static int64_t compiler_runs(const Folder *cache)
{
    Outcome outcome = job(MPI_COMM_WORLD, cache, NULL, 100);
    CHECK(outcome.compiled > 0);
    return outcome.runs;
}

/* On rank 0, gives the count of the files that match, after passing each to `visit`. */
static int each_file(const Folder *cache, const char *pattern, void (*visit)(const char *path))
{
    glob_t found = {0};
    if (host_rank() == 0)
        glob(folder_join(cache, pattern).path, 0, NULL, &found);
    int count = (int)found.gl_pathc;
    for (int i = 0; visit && i < count; i++)
        visit(found.gl_pathv[i]);
    globfree(&found);
    MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return count;
}

static void make_read_only(const char *path)
{
    CHECK_INT(chmod(path, 0400), 0);
}

static void test_filled_ahead_and_used_with_no_compiler(void)
{
    Folder cache = folder_make();
    CHECK(job(MPI_COMM_WORLD, &cache, NULL, 1000).runs > 0);
    int entries = each_file(&cache, "*", make_read_only);
    chmod(cache.path, 0500);
    Outcome later = job(MPI_COMM_WORLD, &cache, NO_COMPILER, 30000);
    CHECK_INT(later.runs, 0);
    CHECK_INT(later.failures, 0);
    CHECK(later.compiled > 0);
    CHECK_INT(each_file(&cache, "*", NULL), entries);
    chmod(cache.path, 0700);
    folder_remove(&cache);
}

static void test_with_no_compiler_kernels_are_interpreted(void)
{
    Folder cache = folder_make();
    Outcome outcome = job(MPI_COMM_WORLD, &cache, NO_COMPILER, 100);
    CHECK_INT(outcome.compiled, 0);
    CHECK(outcome.failures > 0);

    shale_context *cx = open_on(MPI_COMM_WORLD, &cache, NO_COMPILER);
    shale_array ramp = host_ramp(cx, 10);
    host_sum(shale_custom_map("twice", "2 * a", SHALE_AUTO, 1, &ramp));
    CHECK_FAILS(cx, SHALE_ERROR_COMPILER, NO_COMPILER);
    CHECK_NEAR(host_sum(ramp), 45, 0);
    CHECK_INT(shale_close(cx), 0);
    folder_remove(&cache);
}

/* The job goes on, and at its end rank 0 has one line to say, with these words in it. */
static void check_goes_on(shale_context *cx, bool compiles, const char *warning, const char *cause)
{
    CHECK_NEAR(sum_of_squares(cx, 4), 14, 0);
    CHECK_NEAR(host_sum(shale_negative(host_ramp(cx, 4))), -6, 0);
    CHECK_INT(shale_stat(cx, "kernels_compiled") > 0, compiles);
    const char *said = shale_report(cx, "warnings");
    if (host_rank() == 0) {
        CHECK_CONTAINS(said, warning);
        CHECK_CONTAINS(said, cause);
        CHECK_INT(strcspn(said, "\n") + 1, strlen(said));
    }
    CHECK_INT(shale_close(cx), 0);
}

static void test_a_compiler_that_fails_or_cannot_link(void)
{
    Folder cache = folder_make();
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, "false"), false, "interpreted", "false failed");
    shale_context *cx = open_on(MPI_COMM_WORLD, &cache, NULL);
    shale_set_option(cx, "cflags", "-lnowhere");
    check_goes_on(cx, false, "interpreted", "-lnowhere");
    CHECK_INT(each_file(&cache, "*", NULL), 0);
    folder_remove(&cache);
}

static void test_a_missing_temporary_folder(void)
{
    Folder cache = folder_make(), missing = folder_join(&cache, "missing"), usual = {"/tmp"};
    if (getenv("TMPDIR"))
        snprintf(usual.path, sizeof usual.path, "%s", getenv("TMPDIR"));
    setenv("TMPDIR", missing.path, 1);
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, NULL), false, "interpreted", missing.path);
    setenv("TMPDIR", usual.path, 1);
    folder_remove(&cache);
}

/* A compiler that does `first` before it does its work. */
static Folder wrapped_compiler(const Folder *folder, const char *first)
{
    Folder script = folder_join(folder, "cc");
    FILE *file = host_rank() == 0 ? fopen(script.path, "we") : NULL;
    if (file) {
        fprintf(file, "#!/bin/bash\n%s\nexec " SHALE_JIT_CC " \"$@\"\n", first);
        fclose(file);
        chmod(script.path, 0700);
    }
    return script;
}

static void test_a_compiler_that_is_signalled(void)
{
    Folder folder = folder_make(), cache = folder_join(&folder, "first");
    Folder compiler = wrapped_compiler(&folder, "kill -USR1 $$");
    CHECK_INT(job(MPI_COMM_WORLD, &cache, compiler.path, 100).failures, 0);

    cache = folder_join(&folder, "second");
    compiler = wrapped_compiler(&folder, "mkdir \"$0.once\" 2>/dev/null && kill -KILL $$");
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, compiler.path), true, "again", "Killed");
    folder_remove(&folder);
}

/* As on another system, its units need a symbol that is not here. */
static void test_a_cached_kernel_that_does_not_load(void)
{
    Folder folder = folder_make(), cache = folder_join(&folder, "cache");
    Folder foreign = wrapped_compiler(
        &folder, "for word; do [[ $word = *.c ]] && "
                 "echo 'extern int foreign; int *need = &foreign;' >>\"$word\"; done");
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, foreign.path), false, "interpreted", "foreign");
    CHECK(each_file(&cache, "*.so", NULL) > 0);
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, NO_COMPILER), false, "interpreted", NO_COMPILER);
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, NULL), true, "again", "undefined symbol");
    CHECK_INT(compiler_runs(&cache), 0);
    folder_remove(&folder);
}

/* The last rank can open no more files. */
static void test_one_rank_cannot_load(void)
{
    Folder cache = folder_make();
    shale_context *cx = open_on(MPI_COMM_WORLD, &cache, NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    bool is_last = host_size() > 1 && host_rank() == host_size() - 1;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){is_last ? 32 : usual.rlim_cur, usual.rlim_max});
    int files[32], count = 0;
    while (is_last && (files[count] = open("/dev/null", O_RDONLY)) >= 0)
        count++;
    CHECK_NEAR(sum_of_squares(cx, 4), 14, 0);
    host_sum(shale_negative(host_ramp(cx, 4)));
    while (count)
        close(files[--count]);
    setrlimit(RLIMIT_NOFILE, &usual);
    check_goes_on(cx, false, "interpreted", "cannot load");
    folder_remove(&cache);
}

static void test_a_bad_expression_leaves_other_kernels_their_chance(void)
{
    Folder cache = folder_make();
    shale_context *cx = open_on(MPI_COMM_WORLD, &cache, NULL);
    shale_array ramp = host_ramp(cx, 10);
    host_sum(shale_custom_map("bad", "a + nowhere", SHALE_AUTO, 1, &ramp));
    CHECK_FAILS(cx, SHALE_ERROR_COMPILER, "nowhere");
    CHECK_NEAR(host_sum(ramp), 45, 0);
    CHECK_INT(strlen(shale_report(cx, "warnings")), 0);
    CHECK_INT(shale_close(cx), 0);
    folder_remove(&cache);
}

/* Permissions do not stop root, but a file where a folder should be does. */
static void test_an_unwritable_cache(void)
{
    Folder folder = folder_make(), cache = folder_join(&folder, "file/cache");
    close(creat(folder_join(&folder, "file").path, 0600));
    check_goes_on(open_on(MPI_COMM_WORLD, &cache, NULL), true, "next job", cache.path);
    folder_remove(&folder);
}

/* Each rank is a job of its own, and all start on an empty cache together. */
static void test_jobs_share_a_cache(void)
{
    Folder folder = folder_make(), cache = folder_join(&folder, "new/a b's $cache");
    CHECK(job(MPI_COMM_SELF, &cache, NULL, 100).compiled > 0);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_INT(job(MPI_COMM_SELF, &cache, NO_COMPILER, 100).failures, 0);
    CHECK_INT(each_file(&cache, "*", NULL), each_file(&cache, "*.so", NULL));
    folder_remove(&folder);
}

static void check_private(const char *path)
{
    struct stat status;
    CHECK(stat(path, &status) == 0 && (status.st_mode & 077) == 0);
}

static void let_others_write(const char *path)
{
    CHECK_INT(chmod(path, 0666), 0);
}

static void test_the_cache_is_private(void)
{
    Folder folder = folder_make(), cache = folder_join(&folder, "cache");
    mode_t mask = umask(0);
    compiler_runs(&cache);
    CHECK_INT(each_file(&folder, "cache", check_private), 1);
    CHECK(each_file(&cache, "*", check_private) > 0);
    each_file(&cache, "*", let_others_write);
    CHECK(compiler_runs(&cache) > 0);
    each_file(&cache, "*", check_private);
    umask(mask);
    folder_remove(&folder);
}

static void cut_short(const char *path)
{
    CHECK_INT(truncate(path, 1000), 0);
}

static void make_empty(const char *path)
{
    CHECK_INT(truncate(path, 0), 0);
}

static void overwrite_some(const char *path)
{
    int file = open(path, O_WRONLY);
    CHECK_INT(pwrite(file, "damage", 6, 4200), 6);
    close(file);
}

static void test_a_damaged_entry_is_rebuilt(void)
{
    void (*const damages[])(const char *) = {cut_short, make_empty, overwrite_some};
    Folder cache = folder_make();
    compiler_runs(&cache);
    for (size_t i = 0; i < sizeof damages / sizeof *damages; i++) {
        CHECK(each_file(&cache, "*.so", damages[i]) > 0);
        CHECK(compiler_runs(&cache) > 0);
        CHECK_INT(compiler_runs(&cache), 0);
    }
    folder_remove(&cache);
}

static void remove_first(const char *path)
{
    static bool is_done;
    if (!is_done)
        CHECK_INT(unlink(path), 0);
    is_done = true;
}

/* A unit may have a kernel's name and not its present source, which only the kernel's key shows. */
static void test_a_unit_serves_only_the_kernels_that_it_is_filed_under(void)
{
    Folder cache = folder_make();
    CHECK_INT(compiler_runs(&cache), 1);
    CHECK(each_file(&cache, "*.so", remove_first) > 1);
    CHECK_INT(compiler_runs(&cache), 1);
    folder_remove(&cache);
}

/* A sparse file, which takes no room, last used `day` days into 1970. */
static void plant(const Folder *cache, const char *name, int day)
{
    int file = creat(folder_join(cache, name).path, 0600);
    struct timespec used = {.tv_sec = (time_t)day * 86400};
    CHECK(ftruncate(file, 100 << 20) == 0 && futimens(file, (struct timespec[]){used, used}) == 0);
    close(file);
}

static void test_the_cache_is_bounded(void)
{
    Folder cache = folder_make();
    for (int day = 1; host_rank() == 0 && day <= 4; day++) {
        char name[64];
        snprintf(name, sizeof name, "%032d.so", day);
        plant(&cache, name, day);
    }
    if (host_rank() == 0)
        plant(&cache, "libmine.so", 0);
    compiler_runs(&cache);
    CHECK(each_file(&cache, "00000000*.so", NULL) <= 2);
    CHECK_INT(each_file(&cache, "00000000*4.so", NULL), 1);
    CHECK_INT(each_file(&cache, "libmine.so", NULL), 1);
    CHECK_INT(compiler_runs(&cache), 0);
    folder_remove(&cache);
}

MPI_SUITE(CASE(test_filled_ahead_and_used_with_no_compiler),
          CASE(test_with_no_compiler_kernels_are_interpreted),
          CASE(test_a_compiler_that_fails_or_cannot_link), CASE(test_a_missing_temporary_folder),
          CASE(test_a_compiler_that_is_signalled), CASE(test_a_cached_kernel_that_does_not_load),
          CASE(test_one_rank_cannot_load),
          CASE(test_a_bad_expression_leaves_other_kernels_their_chance),
          CASE(test_an_unwritable_cache), CASE(test_jobs_share_a_cache),
          CASE(test_the_cache_is_private), CASE(test_a_damaged_entry_is_rebuilt),
          CASE(test_a_unit_serves_only_the_kernels_that_it_is_filed_under),
          CASE(test_the_cache_is_bounded))
