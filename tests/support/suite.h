/* The main program of a CUnit suite, and assertions that show the values that differ.
 *
 *     static void test_sum(void) { CHECK_INT(1 + 1, 2); }
 *     MPI_SUITE(CASE(test_sum), CASE(test_product))
 *
 * Arguments on the command line choose cases by name. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>

#define CASE(function) ((CU_TestInfo){#function, function})

/* A serial suite never starts MPI. In an MPI suite a case fails if it fails on any rank. */
#define SERIAL_SUITE(...) SUITE_MAIN(false, __VA_ARGS__)
#define MPI_SUITE(...) SUITE_MAIN(true, __VA_ARGS__)

#define SUITE_MAIN(parallel, ...)                                     \
    int main(int argc, char **argv)                                   \
    {                                                                 \
        const CU_TestInfo cases[] = {__VA_ARGS__, CU_TEST_INFO_NULL}; \
        return suite_run(argc, argv, cases, parallel);                \
    }

/* None of these leaves the case, which would hang the other ranks. Each returns whether it held. */
#define CHECK(condition) suite_check((condition), __FILE__, __LINE__, "%s", #condition)
#define CHECK_THAT(condition, ...) suite_check((condition), __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_INT(got, want) suite_check_int((got), (want), #got, __FILE__, __LINE__)
#define CHECK_NEAR(got, want, slack) \
    suite_check_near((got), (want), (slack), #got, __FILE__, __LINE__)
#define CHECK_TEXT(got, want) suite_check_text((got), (want), true, __FILE__, __LINE__)
#define CHECK_CONTAINS(got, part) suite_check_text((got), (part), false, __FILE__, __LINE__)

int suite_run(int argc, char **argv, const CU_TestInfo *cases, bool parallel);

bool suite_check(bool holds, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
bool suite_check_int(int64_t got, int64_t want, const char *what, const char *file, int line);
bool suite_check_near(double got, double want, double slack, const char *what, const char *file,
                      int line);
bool suite_check_text(const char *got, const char *want, bool whole, const char *file, int line);

#endif
