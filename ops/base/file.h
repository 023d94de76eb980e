/* Reading a small file whole. */
#ifndef OPS_BASE_FILE_H
#define OPS_BASE_FILE_H

#include "ops/base/arena.h"

typedef struct {
    char *data;
    size_t size;
} Blob;

/* The file's bytes and a closing 0, or no data and errno set. */
Blob blob_read(const char *path, Arena *arena);

#endif
