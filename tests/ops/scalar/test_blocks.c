/* The scalar operations and casts, at the ends of their ranges. */
#include "ops/base/arithmetic.h"
#include "ops/scalar/blocks.h"
#include "tests/support/suite.h"

#include <math.h>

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
    block_cast(3, TYPE_INT8, narrow, TYPE_FLOAT64, (double[]){NAN, 300, -INFINITY});
    CHECK(narrow[0] == 0 && narrow[1] == 44 && narrow[2] == 0);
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

SERIAL_SUITE(CASE(test_hostile_integers_have_one_result),
             CASE(test_every_half_survives_a_round_trip))
