/* Runs every self-checking program in a folder, with all arrays split. The folder is
 * $SHALE_STABLEHLO, or else ../shared/stablehlo, which holds StableHLO's own test vectors.
 * cases/misses.txt lists those that are known to fail, and why. Which products miss their 3 ulp
 * depends on where the sums are cut.
 *
 * Ranks: 1 3 only */
#include <glob.h>

#include "tests/launcher/mlir/cases.h"

static char *misses;

static void misses_keep(const Case *c)
{
    misses = strdup(c->text);
}

/* Returns whether it passed. */
static bool vector_run(shale_context *cx, const char *path)
{
    shale_mlir_module *module = shale_mlir_load(MPI_COMM_WORLD, path);
    const shale_mlir_signature *signature = shale_mlir_find(module, "main");
    const int count = signature ? signature->result_count : 0;
    shale_array *results = calloc((size_t)count + 1, sizeof *results);
    shale_scope scope = shale_enter(cx);
    shale_mlir_call(cx, module, "main", 0, NULL, count, results);
    shale_leave(scope);
    const bool passed = shale_ok(cx);
    char entry[300];
    snprintf(entry, sizeof entry, "\n%s ", strrchr(path, '/') + 1);
    /* A known miss must at least get as far as its check. */
    const bool is_excused = strstr(misses, entry) && strstr(shale_message(cx), "failed, first at");
    CHECK_THAT(passed || is_excused, "%s", shale_message(cx));
    shale_clear(cx);
    free(results);
    shale_mlir_free(module);
    return passed;
}

static glob_t vectors;

static void test_vectors(void)
{
    cases_visit("misses.txt", misses_keep);
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "split-threshold", "0");
    size_t passed = 0;
    for (size_t i = 0; misses && i < vectors.gl_pathc; i++)
        passed += vector_run(cx, vectors.gl_pathv[i]);
    if (shale_rank(cx) == 0)
        printf("%zu of %zu vectors pass\n", passed, vectors.gl_pathc);
    CHECK(100 * passed >= 98 * vectors.gl_pathc);
    CHECK_INT(shale_close(cx), 0);
    free(misses);
}

int main(int argc, char **argv)
{
    char pattern[4096];
    const char *folder = getenv("SHALE_STABLEHLO");
    snprintf(pattern, sizeof pattern, "%s%s/*.mlir", folder ? folder : getenv("SHALE_TEST_SOURCE"),
             folder ? "" : "/../shared/stablehlo");
    if (glob(pattern, 0, NULL, &vectors) != 0) {
        printf("skipped: there is no %s; SHALE_STABLEHLO can name another folder\n", pattern);
        return 77;
    }
    const int status =
        suite_run(argc, argv, (CU_TestInfo[]){CASE(test_vectors), CU_TEST_INFO_NULL}, true);
    globfree(&vectors);
    return status;
}
