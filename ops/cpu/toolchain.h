/* The system's C compiler, and the disk cache of what it has made. */
#ifndef OPS_CPU_TOOLCHAIN_H
#define OPS_CPU_TOOLCHAIN_H

#include "ops/base/target.h"
#include "ops/base/arena.h"
#include "ops/base/arithmetic.h"

typedef struct {
    const char *compiler, *flags; /* one word; words between spaces */
    const Target *target;
    const char *cache_dir; /* "" is the user's own cache folder */
} Toolchain;

typedef struct {
    char *data;
    size_t size;
} Blob;

/* Makes a shared object. ERROR_NOT_FOUND means that there is no compiler. */
bool toolchain_compile(const Toolchain *toolchain, const char *source, Arena *arena, Blob *unit,
                       Error *error);

/* Names an entry by its source and flags, but not by the compiler, which readers may lack. */
Hash toolchain_key(const Toolchain *toolchain, const char *source);

/* An entry that is damaged, or that another user could have written, is not there. */
bool toolchain_read_cache(const Toolchain *toolchain, Hash key, Arena *arena, Blob *unit);

/* Files one unit under several keys. Entries appear whole, so jobs may share the cache. */
bool toolchain_write_cache(const Toolchain *toolchain, const Hash *keys, int count, Blob unit,
                           Arena *arena, Error *error);

/* The file's bytes and a closing 0, or no data and errno set. */
Blob blob_read(const char *path, Arena *arena);

#endif
