/* The files of tests/launcher/mlir/cases. Each holds programs with a line of "// -----" between
 * them. */
#ifndef TESTS_MLIR_CASES_H
#define TESTS_MLIR_CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/mlir/shale-mlir.h"
#include "tests/support/suite.h"

typedef struct {
    char name[100]; /* the file, and the line where the case starts */
    const char *text;
} Case;

static inline void cases_visit(const char *file_name, void (*visit)(const Case *))
{
    char path[4096], *text = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "%s/tests/launcher/mlir/cases/%s", getenv("SHALE_TEST_SOURCE"),
             file_name);
    FILE *file = fopen(path, "r");
    if (!CHECK_THAT(file && getdelim(&text, &size, '\0', file) > 0, "cannot read %s", path))
        return;
    fclose(file);
    int line = 1;
    for (char *start = text, *end = NULL; start; start = end ? end + strlen("// -----") : NULL) {
        end = strstr(start, "// -----\n");
        if (end)
            *end = '\0';
        Case next = {.text = start};
        snprintf(next.name, sizeof next.name, "%s+%d", file_name, line - 1);
        visit(&next);
        for (const char *c = start; *c; c++)
            line += *c == '\n';
    }
    free(text);
}

/* A comment "// error: part" says that the message has that part, and names the line below. */
static inline void case_check_error(const Case *c, const char *message)
{
    const char *comment = strstr(c->text, "// error: ");
    if (!CHECK_THAT(comment, "%s names no error", c->name))
        return;
    int line = 2;
    for (const char *at = c->text; at < comment; at++)
        line += *at == '\n';
    char place[120], part[200];
    snprintf(place, sizeof place, "%s:%d:", c->name, line);
    comment += strlen("// error: ");
    snprintf(part, sizeof part, "%.*s", (int)strcspn(comment, "\n"), comment);
    const char *found = strstr(message, part);
    CHECK_THAT(strncmp(message, place, strlen(place)) == 0 && found &&
                   found < strchr(message, '\n'),
               "expected %s ...%s..., but got: %s", place, part, message);
}

#endif
