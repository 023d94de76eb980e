#include "ops/base/file.h"

#include "ops/base/arithmetic.h"

#include <stdio.h>
#include <sys/stat.h>

/* Far above any kernel or settings file, so that a wrong path cannot fill the memory. */
enum { MAX_FILE_BYTES = 64 << 20 };

Blob blob_read(const char *path, Arena *arena)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (Blob){0};
    size_t room = (size_t)min64(status.st_size, MAX_FILE_BYTES);
    Blob blob = {arena_allocate(arena, room + 1), 0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return (Blob){0};
    blob.size = fread(blob.data, 1, room, file);
    blob.data = ferror(file) ? NULL : blob.data;
    fclose(file);
    return blob;
}
