#include "ops/cpu/loader.h"

#include "ops/cpu/emit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file stays open: a path that is used again would give dlopen's old library. */
bool unit_load(Blob binary, LoadedUnit *unit, Error *error)
{
    char path[32];
    int file = memfd_create("shale-kernels", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_written = file >= 0 && write(file, binary.data, binary.size) == (ssize_t)binary.size;
    *unit = (LoadedUnit){is_written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL, file};
    if (unit->handle)
        return true;
    error_set(error, ERROR_COMPILER, "%s", is_written ? dlerror() : strerror(errno));
    if (file >= 0)
        close(file);
    return false;
}

void *unit_find_entry(const LoadedUnit *unit, const Kernel *kernel)
{
    return dlsym(unit->handle, emit_symbol(kernel).text);
}

void unit_unload(const LoadedUnit *unit)
{
    dlclose(unit->handle);
    close(unit->file);
}
