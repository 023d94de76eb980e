/* What must hold of each parser, whatever its input. libFuzzer and a seeded test both drive these.
 */
#ifndef TESTS_FUZZ_PROPERTIES_H
#define TESTS_FUZZ_PROPERTIES_H

#include <stddef.h>

typedef enum { INPUT_ACCEPTED, INPUT_REFUSED, PROPERTY_BROKEN } Verdict;

typedef struct {
    const char *name;
    Verdict (*check)(const char *input, size_t size); /* input[size] is 0 */
    const char *const *samples;                       /* good inputs, up to a NULL */
} Parser;

enum { PARSER_COUNT = 4 };
extern const Parser parsers[PARSER_COUNT];

#endif
