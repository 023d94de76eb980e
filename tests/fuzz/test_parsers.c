/* The parsers' properties, on seeded mutations of good inputs. */
#include "tests/fuzz/properties.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <string.h>

enum { TRIALS = 3000, MAX_INPUT = 512 };

static size_t random_below(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % bound;
}

/* Replaces a few bytes by a token, by another part of the input, or by nothing. */
static void mutate(char input[MAX_INPUT], uint64_t *state)
{
    static const char *const tokens[] = {" ",           ",",    ":",          "-",
                                         "*",           "=",    "?",          "'",
                                         "(",           ")",    "[",          "0",
                                         "1",           "7",    "x",          "\xff",
                                         "...",         "None", "4294967298", "9223372036854775808",
                                         ",1,1,1,1,1,1"};
    char old[MAX_INPUT];
    size_t size = (size_t)snprintf(old, sizeof old, "%s", input);
    size_t start = random_below(state, size + 1), stop = start + random_below(state, 3);
    size_t choice = random_below(state, 4);
    const char *piece = choice == 0   ? ""
                        : choice == 1 ? old + random_below(state, size + 1)
                                      : tokens[random_below(state, sizeof tokens / sizeof *tokens)];
    snprintf(input + start, MAX_INPUT - start, "%.20s%s", piece, stop < size ? old + stop : "");
}

static void parser_try(const Parser *parser)
{
    uint64_t state = 1;
    int verdicts[PROPERTY_BROKEN + 1] = {0};
    size_t samples = 0;
    for (const char *sample; (sample = parser->samples[samples]); samples++)
        CHECK_THAT(parser->check(sample, strlen(sample)) == INPUT_ACCEPTED, "sample %s", sample);
    for (int trial = 0; trial < TRIALS && samples > 0 && !verdicts[PROPERTY_BROKEN]; trial++) {
        char input[MAX_INPUT];
        snprintf(input, sizeof input, "%s", parser->samples[random_below(&state, samples)]);
        for (size_t edits = 1 + random_below(&state, 3); edits > 0; edits--)
            mutate(input, &state);
        Verdict verdict = parser->check(input, strlen(input));
        CHECK_THAT(verdict != PROPERTY_BROKEN, "the %s parser, on \"%s\"", parser->name, input);
        verdicts[verdict]++;
    }
    CHECK(verdicts[INPUT_ACCEPTED] > TRIALS / 100 && verdicts[INPUT_REFUSED] > TRIALS / 100);
}

static void test_npy_header(void)
{
    parser_try(&parsers[0]);
}

static void test_mesh(void)
{
    parser_try(&parsers[1]);
}

static void test_spec(void)
{
    parser_try(&parsers[2]);
}

static void test_slice(void)
{
    parser_try(&parsers[3]);
}

SERIAL_SUITE(CASE(test_npy_header), CASE(test_mesh), CASE(test_spec), CASE(test_slice))
