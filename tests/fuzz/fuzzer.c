/* The libFuzzer target for the parser that the variable PARSER names: `make fuzz`. */
#include "tests/fuzz/properties.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Parser *parser;

/* The parser's samples go into the corpus, which is the last argument. */
int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    const char *name = getenv("PARSER");
    for (int p = 0; name && p < PARSER_COUNT; p++)
        parser = strcmp(name, parsers[p].name) == 0 ? &parsers[p] : parser;
    if (!parser) {
        fprintf(stderr, "set PARSER to npy, mesh, spec or slice\n");
        exit(2);
    }
    for (int s = 0; parser->samples[s]; s++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/sample-%d", (*arguments)[*count - 1], s);
        FILE *file = fopen(path, "w");
        if (file) {
            fputs(parser->samples[s], file);
            fclose(file);
        }
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = calloc(size + 1, 1);
    if (!input || parser->check(memcpy(input, data, size), size) == PROPERTY_BROKEN)
        abort();
    free(input);
    return 0;
}
