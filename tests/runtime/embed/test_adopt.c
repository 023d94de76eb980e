/* The caller's buffers, our own blocks on loan, and ghost cells. */
#include "tests/runtime/embed/field.h"

#include <math.h>

static const Storage storages[] = {
    {"dense", 0, 0, 1, false},
    {"rows with ghost cells", 1, 0, 1, false},
    {"padded columns with ghost cells", 2, 3, 1, true},
    {"one of three components", 1, 1, 3, false},
};

enum { STORAGES = sizeof storages / sizeof *storages };

static double transformed(int64_t i, int64_t j)
{
    return 2 * numbered(i, j) + numbered(ROWS - 1 - i, j);
}

static double shifted(int64_t i, int64_t j)
{
    return i > 0 && j > 0 ? numbered(i - 1, j - 1) : numbered(i, j);
}

static double gram(int64_t i, int64_t j)
{
    double sum = 0;
    for (int k = 0; k < COLUMNS; k++)
        sum += numbered(i, k) * numbered(j, k);
    return sum;
}

static void test_reading_copies_nothing(void)
{
    Grid grid = grid_open();
    for (const Storage *storage = storages; storage < storages + STORAGES; storage++) {
        Field field;
        field_make(&field, &grid, storage, numbered);
        field.buffer.read_only = true;
        shale_array a = shale_adopt(grid.cx, &field.buffer);
        double whole[ROWS][COLUMNS], sum = 0;
        CHECK_INT(shale_stat(grid.cx, "live_bytes"), 0);
        shale_to_host(a, whole);
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < COLUMNS; j++) {
                CHECK_NEAR(whole[i][j], numbered(i, j), 0);
                sum += numbered(i, j);
            }
        CHECK_NEAR(host_sum(a), sum, 0);
        shale_assign(a, a);
        CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "read-only");
        CHECK_FIELD(&field, numbered);
        shale_release(a);
        shale_eval(grid.cx, 0, NULL);
    }
    grid_close(&grid);
}

typedef void Update(shale_array a, shale_array source);

static void check_update(Update *update, Formula *expected)
{
    Grid grid = grid_open();
    for (int compiles = 0; compiles < 2; compiles++) {
        shale_set_option(grid.cx, "compile-threshold", compiles ? "0" : "1G");
        for (const Storage *storage = storages; storage < storages + STORAGES; storage++) {
            Field field, source;
            field_make(&field, &grid, storage, numbered);
            field_make(&source, &grid, &storages[2], numbered);
            shale_scope scope = shale_enter(grid.cx);
            shale_array a = shale_adopt(grid.cx, &field.buffer);
            update(a, shale_adopt(grid.cx, &source.buffer));
            shale_leave(scope);
            CHECK_OK(grid.cx);
            CHECK_FIELD(&field, expected);
            CHECK_FIELD(&source, numbered);
        }
    }
    grid_close(&grid);
}

static void transform(shale_array a, shale_array source)
{
    shale_assign(a, shale_add(shale_add(a, source), shale_slice(a, "::-1")));
}

static void shift(shale_array a, shale_array source)
{
    (void)source;
    shale_assign(shale_slice(a, "1:, 1:"), shale_slice(a, ":-1, :-1"));
}

static void multiply(shale_array a, shale_array source)
{
    shale_assign(a, shale_matmul(a, shale_transpose(shale_slice_axis(source, 0, 0, COLUMNS, 1))));
}

static void sort_back(shale_array a, shale_array source)
{
    shale_assign(a, shale_negative(a));
    shale_eval(a.context, 0, NULL);
    shale_assign(a, shale_sort(shale_slice(source, "::-1"), 0, false));
}

static void put_back(shale_array a, shale_array source)
{
    shale_assign(a, shale_scalar(a.context, 0));
    shale_put(a, shale_arange(a.context, SHALE_INT64, 0, (int64_t)ROWS * COLUMNS, 1),
              shale_ravel(source), SHALE_UPDATE_ADD, SHALE_BOUNDS_RAISE);
}

static void test_results_land_in_the_buffer(void)
{
    check_update(transform, transformed);
}

static void test_an_overlapping_assignment(void)
{
    check_update(shift, shifted);
}

static void test_a_product(void)
{
    check_update(multiply, gram);
}

static void test_routines(void)
{
    check_update(sort_back, numbered);
    check_update(put_back, numbered);
}

static void test_the_caller_writes_between_evaluations(void)
{
    Grid grid = grid_open();
    Field field;
    field_make(&field, &grid, &storages[2], numbered);
    shale_array a = shale_adopt(grid.cx, &field.buffer);
    double before = host_sum(a);
    shale_array lazy = shale_negative(a), copy = shale_copy(a);
    shale_eval(grid.cx, 0, NULL);
    field_fill(&field, transformed);
    CHECK_NEAR(host_sum(a), 3 * before, 0);
    CHECK_NEAR(host_sum(lazy), -before, 0);
    CHECK_NEAR(host_sum(copy), before, 0);
    grid_close(&grid);
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void test_the_caller_hears_when_the_block_is_free(void)
{
    Grid grid = grid_open();
    Field field;
    field_make(&field, &grid, &storages[0], numbered);
    int releases = 0;
    field.buffer.release = count_release;
    field.buffer.user = &releases;
    shale_array a = shale_adopt(grid.cx, &field.buffer), pending = shale_negative(a);
    shale_release(a);
    CHECK_INT(releases, 0);
    shale_eval(grid.cx, 1, &pending);
    CHECK_INT(releases, 1);
    shale_adopt(grid.cx, &field.buffer);
    field.buffer.shape[0]++;
    shale_adopt(grid.cx, &field.buffer);
    CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "gap");
    CHECK_INT(releases, 2);
    grid_close(&grid);
    CHECK_INT(releases, 3);
}

static void test_bad_blocks_are_refused_on_all_ranks(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, "x=*");
    double memory[8] = {0};
    int64_t last = host_rank() == host_size() - 1;
    const shale_buffer good = {
        memory, SHALE_FLOAT64,     1, {4 * (int64_t)host_size()}, {4 * (int64_t)host_rank()},
        {4},    .read_only = false};
#define CHECK_REFUSED(change, part)                 \
    do {                                            \
        shale_buffer bad = good;                    \
        (change);                                   \
        shale_adopt(cx, &bad);                      \
        CHECK_FAILS(cx, SHALE_ERROR_VALUE, (part)); \
    } while (0)
    CHECK_REFUSED(bad.extent[0] -= last, "gap");
    CHECK_REFUSED(bad.extent[0] += last, "within the array");
    CHECK_REFUSED(bad.strides[0] = -last, "strides");
    CHECK_REFUSED(bad.data = last ? NULL : memory, "no data");
    CHECK_REFUSED(bad.ndim += last ? SHALE_MAX_DIMS : 0, "dimensions");
    if (host_size() > 1) {
        CHECK_REFUSED(bad.offset[0] -= last, "overlap");
        CHECK_REFUSED(bad.type = last ? SHALE_INT64 : bad.type, "different types");
    }
    CHECK_NEAR(host_sum(shale_exp(shale_adopt(cx, &good))), 4 * host_size(), 0);
    CHECK_INT(shale_close(cx), 0);
}

static void test_map(void)
{
    shale_context *cx = host_open(MPI_COMM_WORLD, "x=*");
    shale_array a = shale_shard(shale_zeros(cx, SHALE_FLOAT64, 2, (int64_t[]){3, 5}), "-, x");
    shale_eval(cx, 1, &a);
    shale_array copy = shale_copy(a);
    shale_buffer block;
    shale_map(a, false, &block);
    for (int64_t i = 0; i < block.extent[0]; i++)
        for (int64_t j = 0; j < block.extent[1]; j++)
            ((double *)block.data)[i * block.strides[0] + j * block.strides[1]] =
                numbered(block.offset[0] + i, block.offset[1] + j);
    shale_negative(a);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "mapped");
    shale_unmap(a);

    double whole[3][5];
    shale_to_host(a, whole);
    for (int k = 0; k < 15; k++)
        CHECK_NEAR(whole[k / 5][k % 5], numbered(k / 5, k % 5), 0);
    CHECK_NEAR(host_sum(copy), 0, 0);
    shale_unmap(a);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "not mapped");
    shale_map(shale_slice(a, "1:"), true, &block);
    CHECK_FAILS(cx, SHALE_ERROR_VALUE, "view");
    CHECK_INT(shale_close(cx), 0);
}

static void check_ghosts(Field *field, const bool *periodic)
{
    const shale_buffer *block = &field->buffer;
    int64_t width = block->extent[0] && block->extent[1] ? block->ghosts[0] : 0;
    for (int64_t i = -width; i < block->extent[0] + width; i++)
        for (int64_t j = -width; j < block->extent[1] + width; j++) {
            int64_t row = block->offset[0] + i, column = block->offset[1] + j;
            row = periodic[0] ? (row + ROWS) % ROWS : row;
            column = periodic[1] ? (column + COLUMNS) % COLUMNS : column;
            bool exists = row >= 0 && row < ROWS && column >= 0 && column < COLUMNS;
            CHECK_NEAR(*field_cell(field, i, j), exists ? transformed(row, column) : NAN, 0);
            *field_cell(field, i, j) = NAN;
        }
}

static void test_halos(void)
{
    Grid grid = grid_open();
    for (const Storage *storage = storages; storage < storages + STORAGES; storage++) {
        Field field;
        field_make(&field, &grid, storage, numbered);
        shale_array a = shale_adopt(grid.cx, &field.buffer);
        for (int axes = 0; axes < 4; axes++) {
            const bool periodic[] = {axes & 1, axes & 2};
            transform(a, a);
            shale_halo_start(a, axes ? periodic : NULL);
            shale_halo_finish(a);
            check_ghosts(&field, periodic);
            field_fill(&field, numbered);
            CHECK_FIELD(&field, numbered);
        }
        shale_halo_finish(a);
        CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "started");
        shale_release(a);
        shale_eval(grid.cx, 0, NULL);
    }
    shale_halo_start(host_ramp(grid.cx, 4), NULL);
    CHECK_FAILS(grid.cx, SHALE_ERROR_VALUE, "adopted");
    grid_close(&grid);
}

MPI_SUITE(CASE(test_reading_copies_nothing), CASE(test_results_land_in_the_buffer),
          CASE(test_an_overlapping_assignment), CASE(test_a_product), CASE(test_routines),
          CASE(test_the_caller_writes_between_evaluations),
          CASE(test_the_caller_hears_when_the_block_is_free),
          CASE(test_bad_blocks_are_refused_on_all_ranks), CASE(test_map), CASE(test_halos))
