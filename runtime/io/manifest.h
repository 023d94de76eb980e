/* The text that lists a checkpoint's entries; docs/files.md has the format. It touches no file. */
#ifndef RUNTIME_IO_MANIFEST_H
#define RUNTIME_IO_MANIFEST_H

#include "ops/scalar/type.h"
#include "runtime/io/path.h"

#include <shale.h>

#define GENERATION_PREFIX "generation-"

enum { MAX_ENTRY_NAME = 200, MAX_ENTRIES = 65536, MAX_MANIFEST_LINE = MAX_ENTRY_NAME + 32 };

typedef struct {
    shale_entry_kind kind;
    Type type;
    const char *name;
} Entry;

typedef struct {
    char *text;
    int64_t generation;
    int count;
    Entry *entries;
} Manifest;

/* Fills in the rest from `text`, which it cuts up and the names then point into. */
bool manifest_parse(Manifest *manifest, const char *path, Error *error);

/* The reverse, in the oldest version that has all the entries' kinds. */
bool manifest_format(Manifest *manifest, Error *error);

void manifest_free(Manifest *manifest);

/* Whether a checkpoint can have such an entry, with an array of this shape. */
bool entry_check(const Entry *entry, int ndim, const int64_t *shape, Error *error);
const char *entry_kind_name(shale_entry_kind kind);

/* The number in the name of a generation's directory, or -1 for another name. */
int64_t generation_parse(const char *name);

#endif
