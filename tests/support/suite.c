#include "tests/support/suite.h"

#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FAILURES_SHOWN = 8 };

bool suite_check(bool holds, const char *file, int line, const char *format, ...)
{
    if (holds)
        return true;
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return CU_assertImplementation(CU_FALSE, (unsigned)line, text, file, "", CU_FALSE);
}

bool suite_check_int(int64_t got, int64_t want, const char *what, const char *file, int line)
{
    return suite_check(got == want, file, line, "%s is %" PRId64 ", not %" PRId64, what, got, want);
}

bool suite_check_near(double got, double want, double slack, const char *what, const char *file,
                      int line)
{
    bool near = got == want || fabs(got - want) <= slack || (isnan(got) && isnan(want));
    return suite_check(near, file, line, "%s is %.17g, not %.17g", what, got, want);
}

bool suite_check_text(const char *got, const char *want, bool whole, const char *file, int line)
{
    bool holds = got && (whole ? strcmp(got, want) == 0 : strstr(got, want) != NULL);
    return suite_check(holds, file, line, "\"%s\" %s \"%s\"", got ? got : "(null)",
                       whole ? "is not" : "lacks", want);
}

static bool is_chosen(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc == 1;
}

/* Each rank prints its own failures before it waits, so that they are seen even in a hang. */
static bool case_fails(CU_pSuite suite, const CU_TestInfo *info, int rank)
{
    CU_pTest test = CU_add_test(suite, info->pName, info->pTestFunc);
    if (!test || CU_run_test(suite, test) != CUE_SUCCESS) {
        fprintf(stderr, "%s: %s\n", info->pName, CU_get_error_msg());
        return true;
    }
    CU_pFailureRecord failure = CU_get_failure_list();
    for (int shown = 0; failure && shown < FAILURES_SHOWN; shown++, failure = failure->pNext)
        fprintf(stderr, "%s:%u: %s, rank %d: %s\n", failure->strFileName, failure->uiLineNumber,
                info->pName, rank, failure->strCondition);
    return CU_get_number_of_failures() > 0;
}

int suite_run(int argc, char **argv, const CU_TestInfo *cases, bool parallel)
{
    int rank = 0, passed = 0, failed = 0, thread_level;
    MPI_Comm verdicts = MPI_COMM_NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (parallel) {
        MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
        MPI_Comm_dup(MPI_COMM_WORLD, &verdicts);
        MPI_Comm_rank(verdicts, &rank);
    }
    CU_pSuite suite =
        CU_initialize_registry() == CUE_SUCCESS ? CU_add_suite(argv[0], NULL, NULL) : NULL;
    for (const CU_TestInfo *info = cases; info->pName; info++) {
        if (!is_chosen(info->pName, argc, argv))
            continue;
        int fails = case_fails(suite, info, rank);
        if (parallel)
            MPI_Allreduce(MPI_IN_PLACE, &fails, 1, MPI_INT, MPI_LOR, verdicts);
        if (rank == 0)
            printf("%s %s\n", fails ? "FAILED" : "ok", info->pName);
        failed += fails;
        passed += !fails;
    }
    if (rank == 0)
        printf("%d passed, %d failed\n", passed, failed);
    CU_cleanup_registry();
    if (parallel) {
        MPI_Comm_free(&verdicts);
        MPI_Finalize();
    }
    return failed > 0 || passed == 0;
}
