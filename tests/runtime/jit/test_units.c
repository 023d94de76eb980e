/* A job may load any number of compiled units.
 * Ranks: 1 only */
#include "tests/support/host.h"

#include <stdio.h>

enum { UNITS = 200 };

/* Each number makes a kernel of its own, which only the compiler can run. */
static shale_array plus(shale_array a, int number)
{
    char expression[32];
    snprintf(expression, sizeof expression, "a + %d", number);
    return shale_custom_map("plus", expression, SHALE_AUTO, 1, &a);
}

static int add_one(const shale_array *arrays, const shale_array *scalars, shale_array *results,
                   void *user)
{
    (void)scalars, (void)user;
    results[0] = plus(arrays[0], 1);
    return 1;
}

static int count_lines(const char *path, const char *part)
{
    FILE *file = fopen(path, "re");
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, file);)
        count += strstr(line, part) != NULL;
    fclose(file);
    return count;
}

static void test_a_live_function_keeps_only_its_own_unit(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "cflags", "-O0");
    shale_array a = shale_zeros(cx, SHALE_FLOAT64, 1, (int64_t[]){1}), result;
    shale_function *function = shale_compile(cx, 1, &a, 0, add_one, NULL);
    int mappings_of_one = count_lines("/proc/self/maps", "shale-kernels");
    for (int number = 2; number < UNITS; number++)
        CHECK_NEAR(shale_item(plus(a, number)), number, 0);
    CHECK(count_lines("/proc/self/maps", "shale-kernels") < UNITS / 2 * mappings_of_one);
    shale_call(function, &a, NULL, &result);
    CHECK_NEAR(shale_item(result), 1, 0);
    CHECK_INT(shale_close(cx), 0);
    CHECK_INT(count_lines("/proc/self/maps", "shale-kernels"), 0);
}

MPI_SUITE(CASE(test_a_live_function_keeps_only_its_own_unit))
