#include "ops/cpu/loader.h"

#include "ops/cpu/emit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HASH_BITS = 128, PATH_SIZE = 2 * HASH_BITS + 32 };

/* For a path that it has seen, dlopen gives the old library, and a descriptor's number is soon used
 * again. So the path spells out the content's hash, in steps that lead nowhere: "/" and "./". */
static void path_by_content(char path[PATH_SIZE], int file, Blob binary)
{
    Hash hash = {0};
    hash_bytes(&hash, binary.data, binary.size);
    UnsignedWide bits = (UnsignedWide)hash.high << 64 | hash.low;
    char *end = stpcpy(path, "/proc/self/fd/");
    for (int bit = 0; bit < HASH_BITS; bit++)
        end = stpcpy(end, bits >> bit & 1 ? "./" : "/");
    snprintf(end, (size_t)(path + PATH_SIZE - end), "%d", file);
}

bool unit_load(Blob binary, LoadedUnit *unit, Error *error)
{
    char path[PATH_SIZE];
    int file = memfd_create("shale-kernels", MFD_CLOEXEC);
    bool is_written = file >= 0 && write(file, binary.data, binary.size) == (ssize_t)binary.size;
    const char *cause = strerror(errno);
    path_by_content(path, file, binary);
    unit->handle = is_written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!unit->handle) {
        cause = is_written ? dlerror() : cause;
        const char *named = strstr(cause, path); /* which would only fill the message */
        error_set(error, ERROR_COMPILER, "%s", named ? named + strlen(path) + strlen(": ") : cause);
    }
    if (file >= 0)
        close(file);
    return unit->handle != NULL;
}

void *unit_find_entry(const LoadedUnit *unit, Hash kernel)
{
    return dlsym(unit->handle, emit_symbol(kernel).text);
}

void unit_unload(const LoadedUnit *unit)
{
    dlclose(unit->handle);
}
