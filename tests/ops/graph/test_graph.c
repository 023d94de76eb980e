/* Index spaces, the graph's verifier and printer, and what is stored. */
#include "ops/graph/store_policy.h"
#include "tests/support/graphs.h"
#include "tests/support/suite.h"

static const Shape SQUARE = {2, {300, 300}};

static void test_preimages_are_exact(void)
{
    for (int64_t step = -3; step <= 3; step++)
        for (int64_t low = -2; low < 12; low++)
            for (int64_t high = low; high < 12; high++) {
                Map map;
                map_clear(&map, 1);
                map_add(&map, 0, 0, step);
                map.offset[0] = 5;
                Box found = map_preimage(&map, &(Box){1, {-1}, {6}}, &(Box){1, {low}, {high}});
                for (int64_t i = -1; i < 6; i++)
                    CHECK(box_contains(&found, &(Box){1, {i}, {i + 1}}) ==
                          (low <= 5 + step * i && 5 + step * i < high));
            }
}

static void test_slabs_tile_what_is_left(void)
{
    Box box = {2, {0, 0}, {4, 5}}, slabs[4];
    for (int i = 0; i < 36; i++) {
        Box hole = {2, {i % 6 - 1, i / 6 - 1}, {i % 6 + 1, i / 6 + 2}};
        int count = box_subtract(&box, &hole, slabs);
        for (int p = 0; p < 20; p++) {
            Box point = {2, {p % 4, p / 4}, {p % 4 + 1, p / 4 + 1}};
            int times = box_contains(&hole, &point);
            for (int s = 0; s < count; s++)
                times += box_contains(&slabs[s], &point);
            CHECK_INT(times, 1);
        }
    }
}

static const char *verdict(Builder *builder)
{
    static Error error;
    error = (Error){0};
    graph_verify(&builder->graph, &error);
    return error.message;
}

static void test_verifier_and_printer(void)
{
    Builder b = {0};
    Node *x = build_input(&b, SQUARE),
         *y = build_compute(&b, SQUARE, 2, OP_add, along(x, "01"), along(x, "10"));
    CHECK_TEXT(verdict(&b), "");
    Text text = {.arena = &b.arena};
    graph_print(&b.graph, &text);
    CHECK_CONTAINS(
        text.data,
        "n1: float64(300,) = compute over (300, 300) reducing i1 n0[i0, i1] n0[i1, i0]\n");
    CHECK_CONTAINS(text.data, "%2: float64 = add %0 %1\n");

    y->operands[1].map.offset[0] = 1;
    CHECK_CONTAINS(verdict(&b), "reads outside an operand");
    y->operands[1].map.offset[0] = 0;
    y->shape.extent[0]++;
    CHECK_CONTAINS(verdict(&b), "a shape that its domain does not give");
    x->type = TYPE_INT64;
    CHECK_CONTAINS(verdict(&b), "as another type");
    y->body.at[2].type = TYPE_BOOL;
    CHECK_CONTAINS(verdict(&b), "wrong types");
    y->operands[0].node = y;
    CHECK_CONTAINS(verdict(&b), "does not come before it");
    arena_free(&b.arena);
}

static void test_an_expansion_is_recomputed_where_other_values_are_stored(void)
{
    const StoreFacts reasons[] = {{.uses = 2, .instructions = 20},
                                  {.delay = 9, .arrays = 2},
                                  {.crosses_network = true, .arrays = 2},
                                  {.is_named = true, .instructions = 100},
                                  {.is_named = true, .instructions = 9, .past_uses = 3},
                                  {.is_named = true, .pending_count = 5000}};
    for (int i = 0; i < COUNT_OF(reasons); i++) {
        StoreFacts value = reasons[i];
        value.source_count = value.count = value.bytes = 1000;
        CHECK(policy_stores(&value));
        value.count = value.bytes = 1000 * value.source_count;
        CHECK(!policy_stores(&value));
    }
    CHECK(!policy_stores(&(StoreFacts){.count = 1000, .source_count = 1000, .uses = 9}));
}

SERIAL_SUITE(CASE(test_preimages_are_exact), CASE(test_slabs_tile_what_is_left),
             CASE(test_verifier_and_printer),
             CASE(test_an_expansion_is_recomputed_where_other_values_are_stored))
