/* What only C can say of subscripts, updates and callbacks; and the local sort on its own. */
/* Ranks: 1 3 2x3 */
#include "ops/base/arithmetic.h"
#include "runtime/routines/keys.h"
#include "tests/support/suite.h"

#include <shale.h>
#include <stdlib.h>

#define LIST(...) COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})
#define VECTOR(cx, ...) vector(cx, LIST(__VA_ARGS__))
#define CHECK_VALUES(a, ...) CHECK(has_values(a, LIST(__VA_ARGS__)))

static shale_context *open_splitting(void)
{
    shale_context *cx = shale_open(MPI_COMM_WORLD, NULL);
    shale_set_option(cx, "split-threshold", "0");
    return cx;
}

static shale_array vector(shale_context *cx, int64_t count, const int64_t *values)
{
    return shale_from_host(cx, SHALE_INT64, 1, &count, values);
}

static bool has_values(shale_array a, int count, const int64_t *want)
{
    int64_t got[32];
    return shale_element_count(a) == count && shale_to_host(a, got) == SHALE_OK &&
           memcmp(got, want, (size_t)count * sizeof *got) == 0;
}

static void check_refused(shale_context *cx, shale_status status, const char *part)
{
    CHECK_INT(shale_error(cx), status);
    CHECK_CONTAINS(shale_message(cx), part);
    shale_clear(cx);
}

static void test_subscripts_as_text(void)
{
    shale_context *cx = open_splitting();
    shale_array a = shale_reshape(shale_arange(cx, SHALE_INT64, 0, 12, 1), LIST(3, 4));
    CHECK_VALUES(shale_slice(a, "1:, ::-2"), 7, 5, 11, 9);
    CHECK_VALUES(shale_slice(a, " ... ,\t-1 , "), 3, 7, 11);
    CHECK_VALUES(shale_slice(a, "+2, -99999999999999999999 : 2 :"), 8, 9);
    CHECK_INT(shale_ndim(shale_slice(a, "None, :, None")), 4);
    CHECK_INT(shale_ndim(shale_slice(a, "")), 2);
    shale_assign(shale_slice(a, "0, 1"), shale_scalar_int(cx, -1));
    CHECK_VALUES(shale_slice_axis(a, -1, 1, 2, SHALE_OMITTED), -1, 5, 9);

    const char *unreadable[] = {"1 2", ",", "1,,2", "1:2:3:4", "1.5", "i", "-", "[0]"};
    for (int i = 0; i < COUNT_OF(unreadable); i++) {
        shale_slice(a, unreadable[i]);
        check_refused(cx, SHALE_ERROR_VALUE, "at column");
    }
    shale_slice(a, ":, 4");
    check_refused(cx, SHALE_ERROR_INDEX, "index 4 is out of bounds for axis 1 with size 4");
    CHECK_INT(shale_close(cx), 0);
}

static void test_updates_drop_what_is_out_of_range(void)
{
    static const int64_t want[][5] = {
        [SHALE_UPDATE_SET] = {3, 4, 4, 4, 7},        [SHALE_UPDATE_ADD] = {13, 4, 4, 4, 13},
        [SHALE_UPDATE_MULTIPLY] = {72, 4, 4, 4, 56}, [SHALE_UPDATE_MINIMUM] = {3, 4, 4, 4, 2},
        [SHALE_UPDATE_MAXIMUM] = {6, 4, 4, 4, 7},
    };
    for (int splits = 0; splits < 2; splits++) {
        shale_context *cx = splits ? open_splitting() : shale_open(MPI_COMM_WORLD, NULL);
        shale_array indices = VECTOR(cx, 4, -1, 0, 5, 0, INT64_MIN, 4);
        for (int update = 0; update < COUNT_OF(want); update++) {
            shale_array a = VECTOR(cx, 4, 4, 4, 4, 4);
            shale_put(a, indices, VECTOR(cx, 2, 9, 6, 9, 3, 9, 7), update, SHALE_BOUNDS_DROP);
            CHECK_THAT(has_values(a, 5, want[update]), "update %d", update);
        }
        CHECK_VALUES(shale_take(VECTOR(cx, 1, 2, 3, 4, 5), indices, 0, SHALE_BOUNDS_DROP), 5, 0, 1,
                     0, 1, 0, 5);
        CHECK_INT(shale_close(cx), 0);
    }
}

/* Each returns at once after an error, and none may trust a shape that it did not get. */
static void test_calls_survive_a_stale_handle(void)
{
    shale_context *cx = open_splitting();
    shale_array good = VECTOR(cx, 0, 1), stale = VECTOR(cx, 0, 1), out[3], none = {0};
    shale_release(stale);
    for (int i = 0; i < 2; i++) {
        shale_array a = i ? stale : good, b = i ? good : stale, both[] = {a, b};
        shale_subscript by_b = {.kind = SHALE_SUBSCRIPT_ARRAY, .array = b};
        shale_take(a, b, 0, SHALE_BOUNDS_RAISE);
        shale_index(a, 1, &by_b);
        shale_assign_index(a, 1, &by_b, b);
        shale_put(a, b, b, SHALE_UPDATE_ADD, SHALE_BOUNDS_WRAP);
        shale_take_along_axis(a, b, 0);
        shale_stack(2, both, 0);
        shale_lexsort(2, both, 0);
        shale_split(a, 2, 0, out);
        shale_nonzero(a, out);
        shale_argwhere(a);
        shale_unique(a, &out[0], &out[1], &out[2]);
        shale_top_k(a, 1, 0, true, out);
        shale_quantile(a, b, 0, NULL, false, SHALE_QUANTILE_LINEAR);
        shale_histogram(a, b, none, true);
        shale_bincount(a, b, 0);
        shale_repeat_by(a, b, 0);
        shale_tile(a, LIST(2, 2));
        shale_roll(a, LIST(1), NULL);
        shale_as_strided(a, LIST(1), (int64_t[]){1});
        CHECK_INT(shale_error(cx), SHALE_ERROR_HANDLE);
        shale_clear(cx);
    }
    CHECK_VALUES(good, 0, 1);
    CHECK_INT(shale_close(cx), 0);
}

static const char *add_start(int count, const shale_block *operands, const shale_block *result,
                             void *user)
{
    (void)user;
    for (int64_t i = 0; i < result->extent[0]; i++)
        ((int64_t *)result->data)[i] = ((int64_t *)operands[0].data)[i] + result->start[0] + i +
                                       ((int64_t *)operands[1].data)[1];
    return count == 2 ? NULL : "two operands were given";
}

static void count_release(void *user)
{
    ++*(int *)user;
}

static void test_a_callback_is_released_once(void)
{
    shale_context *cx = open_splitting();
    int released = 0;
    shale_block_operation operation = {
        .name = "add_start", add_start, count_release, &released, .type = SHALE_AUTO};
    shale_array operands[] = {VECTOR(cx, 10, 20, 30, 40, 50), VECTOR(cx, 0, 100)};
    CHECK_VALUES(shale_custom_blocks(&operation, 2, operands), 110, 121, 132, 143, 154);
    shale_custom_blocks(&operation, 2, operands); /* never evaluated */
    operation.shape = (int64_t[]){4};
    shale_custom_blocks(&operation, 2, operands);
    check_refused(cx, SHALE_ERROR_VALUE, "only whole axes");
    shale_custom_map("*/ b", "a", SHALE_AUTO, 1, operands);
    check_refused(cx, SHALE_ERROR_VALUE, "name");
    CHECK_INT(shale_close(cx), 0);
    CHECK_INT(released, 3);
}

static int compare_records(const void *a, const void *b)
{
    const uint64_t *left = a, *right = b;
    int word = left[0] == right[0];
    return (left[word] > right[word]) - (left[word] < right[word]);
}

/* Keys shifted down by random amounts cluster at every scale, and so reach every depth. */
static void test_the_radix_sort_is_stable(void)
{
    enum { MOST = 5000 };
    static uint64_t records[2 * MOST], spare[2 * MOST], want[2 * MOST];
    Hash random = {0};
    for (int64_t count = 0; count < MOST; count += 1 + count / 3) {
        for (int64_t i = 0; i < count; i++) {
            hash_word(&random, (uint64_t)i);
            want[2 * i] = records[2 * i] = random.low >> (count % 2 ? random.high % 64 : 0);
            want[2 * i + 1] = records[2 * i + 1] = (uint64_t)i;
        }
        int64_t wanted = count % 3 ? count : count / 2;
        qsort(want, (size_t)count, 2 * sizeof *want, compare_records);
        records_sort(records, spare, 2, count, wanted);
        CHECK_THAT(memcmp(records, want, (size_t)wanted * 2 * sizeof *want) == 0, "%d records",
                   (int)count);
    }
}

MPI_SUITE(CASE(test_subscripts_as_text), CASE(test_updates_drop_what_is_out_of_range),
          CASE(test_calls_survive_a_stale_handle), CASE(test_a_callback_is_released_once),
          CASE(test_the_radix_sort_is_stable))
