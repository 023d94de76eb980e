/* Index spaces, the graph's verifier and printer, fusion, and the code that it becomes. */
#include "ops/scalar/blocks.h"
#include "ops/cpu/emit.h"
#include "tests/support/graphs.h"
#include "tests/support/suite.h"

#include <math.h>

static const Shape SQUARE = {2, {300, 300}};
static const Operand NO_OPERAND = {0};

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

static Program fuse(Builder *b)
{
    Program program = {.arena = &b->arena};
    b->is_output[b->graph.count - 1] = true;
    CHECK(program_fuse(&program, &b->graph, &b->arena, &(Error){0}));
    return program;
}

static void test_copies_and_repeats_are_simplified(void)
{
    Builder b = {0};
    Node *x = build_input(&b, SQUARE),
         *copy = build_compute(&b, SQUARE, 0, OP_load, along(x, "01"), NO_OPERAND);
    Node *first = build_matmul(&b, x, "02", x), *second = build_matmul(&b, copy, "02", x);
    build_compute(&b, SQUARE, 0, OP_add, along(first, "01"), along(second, "01"));
    int *same = graph_simplify(&b.graph, &b.arena);
    CHECK_INT(same[copy->number], x->number);
    CHECK_INT(same[second->number], first->number);
    CHECK_INT(fuse(&b).stages.count, 2);
    arena_free(&b.arena);
}

static void test_shifted_chain_and_sum_are_one_vector_loop(void)
{
    Builder b = {0};
    Shape inner = {2, {300, 299}};
    Node *x = build_input(&b, SQUARE);
    Operand right = along(x, "01");
    right.map.offset[1] = 1;
    Node *difference = build_compute(&b, inner, 0, OP_subtract, right, along(x, "01"));
    Node *power = build_compute(&b, inner, 0, OP_exp, along(difference, "01"), NO_OPERAND);
    build_compute(&b, inner, 3, OP_load, along(power, "01"), NO_OPERAND);
    Program program = fuse(&b);
    CHECK_INT(program.stages.count, 1);

    Kernel kernel = kernel_lower(&program, program.stages.at, &b.arena);
    CHECK(kernel_verify(&kernel, &b.arena, &(Error){0}));
    CHECK_INT(kernel.vector_dim, 1);
    for (int bytes = 16; bytes <= 64; bytes *= 2) {
        Text text = {.arena = &b.arena}, wanted = text;
        emit_unit((const Kernel *[]){&kernel}, 1, &(Target){"isa", bytes, "", "finz"}, &text);
        text_add(&wanted, "typedef f64 vf64 __attribute__((vector_size(%d)", bytes);
        CHECK_CONTAINS(text.data, wanted.data);
        CHECK_CONTAINS(text.data, "= *(vf64 *)p");
        wanted.length = 0;
        text_add(&wanted, "Sleef_finz_expd%d_u10isa(a.whole)", bytes / 8);
        CHECK_CONTAINS(text.data, wanted.data);
    }
    arena_free(&b.arena);
}

static void test_products_are_recognised_and_keep_their_operands(void)
{
    Builder b = {0};
    Node *x = build_input(&b, SQUARE),
         *y = build_compute(&b, SQUARE, 0, OP_exp, along(x, "01"), NO_OPERAND);
    build_matmul(&b, x, "20", y);
    Program program = fuse(&b);
    Product product;
    CHECK_INT(program.stages.count, 2);
    CHECK(!stage_as_product(&program.stages.at[0], &product));
    CHECK(stage_as_product(&program.stages.at[1], &product));
    CHECK(product.rows == 1 && product.columns == 2 && product.inner == 4);
    arena_free(&b.arena);
}

static void test_hostile_integers_have_one_result(void)
{
    static const struct {
        Op op;
        int32_t a, b, want;
    } cases[] = {{OP_floor_divide, 7, 0, 0},       {OP_floor_divide, INT32_MIN, -1, INT32_MIN},
                 {OP_floor_divide, -7, 2, -4},     {OP_remainder, -7, 2, 1},
                 {OP_fmod, INT32_MIN, -1, 0},      {OP_left_shift, 1, 32, 0},
                 {OP_left_shift, 1, -1, 0},        {OP_right_shift, -8, 99, -1},
                 {OP_add, INT32_MAX, 1, INT32_MIN}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int32_t got;
        block_function(cases[i].op, TYPE_INT32)(1, &got, &cases[i].a, &cases[i].b);
        CHECK_INT(got, cases[i].want);
    }
    int8_t narrow[3];
    block_cast(3, TYPE_INT8, narrow, TYPE_FLOAT64, (double[]){NAN, 1e9, -INFINITY});
    CHECK(narrow[0] == 0 && narrow[1] == INT8_MAX && narrow[2] == INT8_MIN);
}

static void test_every_half_survives_a_round_trip(void)
{
    for (Type type = TYPE_FLOAT16; type <= TYPE_BFLOAT16; type++)
        for (int bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t half = (uint16_t)bits, back;
            float value;
            block_cast(1, TYPE_FLOAT32, &value, type, &half);
            block_cast(1, type, &back, TYPE_FLOAT32, &value);
            if (!isnan(value) && !CHECK_INT(back, half))
                return;
        }
}

SERIAL_SUITE(CASE(test_preimages_are_exact), CASE(test_slabs_tile_what_is_left),
             CASE(test_verifier_and_printer), CASE(test_copies_and_repeats_are_simplified),
             CASE(test_shifted_chain_and_sum_are_one_vector_loop),
             CASE(test_products_are_recognised_and_keep_their_operands),
             CASE(test_hostile_integers_have_one_result),
             CASE(test_every_half_survives_a_round_trip))
