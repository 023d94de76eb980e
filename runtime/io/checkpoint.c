/* A checkpoint is a directory of .npy files and a manifest that names them; docs/files.md has the
 * format. Each save fills a new generation, and then replaces the manifest in one rename. It
 * holds the directory's lock throughout, so whatever else it finds there is a killed save's. */
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"
#include "runtime/io/input.h"
#include "runtime/io/lock.h"
#include "runtime/io/manifest.h"
#include "runtime/io/output.h"
#include "runtime/record/record.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST "MANIFEST"

/* The generation's directory, or with a `name`, that entry's file. */
static bool generation_path(const char *path, int64_t generation, const char *name,
                            char joined[PATH_MAX], Error *error)
{
    char relative[2 * MAX_MANIFEST_LINE];
    snprintf(relative, sizeof relative,
             name ? GENERATION_PREFIX "%" PRId64 "/%s.npy" : GENERATION_PREFIX "%" PRId64,
             generation, name);
    return path_join(path, relative, joined, error);
}

/* ---- Reading ---- */

/* Communicates. Free the manifest whatever the result. */
static bool manifest_read(shale_context *cx, const char *path, Manifest *manifest)
{
    Error error = {0};
    char file[PATH_MAX];
    Input input = {.descriptor = -1};
    *manifest = (Manifest){0};
    path_join(path, MANIFEST, file, &error);
    bool ok = context_agree(cx, &error) && input_open(cx, &input, file, INPUT_HOLD);
    if (ok && input.stamp.size > (int64_t)MAX_ENTRIES * MAX_MANIFEST_LINE)
        path_error(&error, ERROR_VALUE, file, "this is too long to be a checkpoint's manifest");
    else if (ok && !(manifest->text = calloc((size_t)input.stamp.size + 1, 1)))
        error_set(&error, ERROR_MEMORY, "out of memory");
    else if (ok) {
        if (input_begin(&input, &error))
            input_read(&input, manifest->text, input.stamp.size, 0, &error);
        if (input_end(&input, &error))
            manifest_parse(manifest, file, &error);
    }
    input_close(&input);
    return ok && context_agree(cx, &error);
}

static bool manifest_exists(shale_context *cx, const char *path)
{
    Error error = {0};
    char directory[PATH_MAX], file[PATH_MAX];
    bool exists = false;
    if (io_is_leader(cx) && path_absolute(path, directory, &error) &&
        path_join(directory, MANIFEST, file, &error)) {
        path_refresh(file); /* another host may have saved since this one last looked */
        exists = access(file, F_OK) == 0;
        /* An unreadable checkpoint must not pass for none, or the job would start over. */
        if (!exists && errno != ENOENT)
            path_system_error(&error, path, "look for a checkpoint");
    }
    io_share(cx, &exists, sizeof exists);
    return context_agree(cx, &error) && exists;
}

bool shale_checkpoint_exists(shale_context *cx, const char *path)
{
    return io_begin(cx, "checkpoint_exists", path) && manifest_exists(cx, path);
}

static int64_t last_generation(shale_context *cx, const char *path)
{
    Manifest manifest = {0};
    bool exists = manifest_exists(cx, path) && manifest_read(cx, path, &manifest);
    manifest_free(&manifest);
    return exists ? manifest.generation : 0;
}

int64_t shale_checkpoint_generation(shale_context *cx, const char *path)
{
    return io_begin(cx, "checkpoint_generation", path) ? last_generation(cx, path) : 0;
}

shale_status shale_checkpoint_list(shale_context *cx, const char *path,
                                   shale_checkpoint_visitor *visit, void *user)
{
    Manifest manifest = {0};
    if (io_begin(cx, "checkpoint_list", path) && manifest_read(cx, path, &manifest))
        for (int e = 0; e < manifest.count && shale_ok(cx); e++)
            visit(manifest.entries[e].name, manifest.entries[e].kind != SHALE_ENTRY_ARRAY, user);
    manifest_free(&manifest);
    return shale_error(cx);
}

static shale_array entry_load(shale_context *cx, const char *path, int64_t generation,
                              const Entry *entry, const char *spec)
{
    Error error = {0};
    char file[PATH_MAX];
    if (!generation_path(path, generation, entry->name, file, &error))
        return context_fail(cx, error.code, "%s", error.message);
    shale_array a = shale_load(cx, file, NULL);
    if (context_active(cx) && !entry_check(entry, shale_ndim(a), shale_shape(a), &error))
        return context_fail(cx, error.code, "%s", error.message);
    if (entry->kind == SHALE_ENTRY_SCALAR && shale_ok(cx)) {
        Scalar value = {0};
        shale_to_host(record_cast(a, entry->type), &value);
        a = record_scalar(cx, entry->type, &value);
        return entry->type == TYPE_BOOL ? a : array_weaken(a);
    }
    if (array_type(a) != entry->type)
        a = record_cast(a, entry->type);
    return spec ? shale_shard(a, spec) : a;
}

/* Communicates. NULL after an error. Free the manifest whatever the result. */
static const Entry *entry_find(shale_context *cx, const char *path, const char *name,
                               Manifest *manifest)
{
    name = name ? name : "";
    if (!io_agree_on_text(cx, "the name of an entry", name) || !manifest_read(cx, path, manifest))
        return NULL;
    for (int e = 0; e < manifest->count; e++)
        if (strcmp(manifest->entries[e].name, name) == 0)
            return &manifest->entries[e];
    context_fail(cx, ERROR_VALUE, "the checkpoint has no entry '%.200s': %s", name, path);
    return NULL;
}

shale_array shale_checkpoint_load(shale_context *cx, const char *path, const char *name,
                                  const char *spec)
{
    Manifest manifest = {0};
    shale_scope scope = record_begin(cx);
    bool ok = io_begin(cx, "checkpoint_load", path) && io_agree_on_text(cx, "the spec", spec);
    const Entry *entry = ok ? entry_find(cx, path, name, &manifest) : NULL;
    shale_array result =
        entry ? entry_load(cx, path, manifest.generation, entry, spec) : failed_array(cx);
    manifest_free(&manifest);
    return record_end(scope, result);
}

shale_entry_kind shale_checkpoint_kind(shale_context *cx, const char *path, const char *name)
{
    Manifest manifest = {0};
    const Entry *entry =
        io_begin(cx, "checkpoint_kind", path) ? entry_find(cx, path, name, &manifest) : NULL;
    shale_entry_kind kind = entry ? entry->kind : SHALE_ENTRY_ARRAY;
    manifest_free(&manifest);
    return kind;
}

/* ---- Generators ---- */

shale_array shale_generator_state(const shale_generator *generator)
{
    const uint64_t state[] = {generator->seed, generator->draws};
    return shale_from_host(generator->context, SHALE_UINT64, 1, (int64_t[]){COUNT_OF(state)},
                           state);
}

shale_status shale_generator_resume(shale_generator *generator, shale_array state)
{
    shale_context *cx = generator->context;
    uint64_t words[2];
    const Shape *shape = array_shape(state);
    if (shape && (array_type(state) != TYPE_UINT64 || shape_count(shape) != COUNT_OF(words)))
        context_fail(cx, ERROR_VALUE, "this array is not a generator's state");
    if (shale_ok(cx) && shale_to_host(state, words) == SHALE_OK) {
        generator->seed = words[0];
        generator->draws = words[1];
    }
    return shale_error(cx);
}

/* ---- Writing ---- */

static void remove_generation(const char *directory)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        const char *suffix = strrchr(file->d_name, '.');
        if ((suffix && strcmp(suffix, ".npy") == 0) ||
            starts_with(file->d_name, OUTPUT_TEMPORARY_PREFIX) ||
            starts_with(file->d_name, OUTPUT_MARKER_PREFIX))
            unlinkat(dirfd(listing), file->d_name, 0);
    }
    if (listing)
        closedir(listing);
    rmdir(directory);
}

/* Removes every generation but one, and all that killed saves left. What cannot be removed only
 * takes space, and is tried again at the next save. */
static void keep_only(const char *path, int64_t kept)
{
    char found[PATH_MAX];
    DIR *listing = opendir(path);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        int64_t generation = generation_parse(file->d_name);
        if (!path_join(path, file->d_name, found, &(Error){0}))
            continue;
        if (generation >= 0 && generation != kept)
            remove_generation(found);
        else if (starts_with(file->d_name, OUTPUT_TEMPORARY_PREFIX))
            lock_remove_abandoned(found); /* a plain save to this directory may be going on */
    }
    if (listing)
        closedir(listing);
}

static bool make_directory(const char *path, Error *error)
{
    char absolute[PATH_MAX];
    if (mkdir(path, 0777) != 0)
        return errno == EEXIST || path_system_error(error, path, "make the directory");
    if (!realpath(path, absolute))
        return path_system_error(error, path, "find the directory");
    return path_sync_entry(absolute, error);
}

static bool start_generation(shale_context *cx, const char *path, int64_t generation)
{
    Error error = {0};
    char directory[PATH_MAX];
    if (io_is_leader(cx) && generation_path(path, generation, NULL, directory, &error)) {
        keep_only(path, generation - 1);
        make_directory(directory, &error);
    }
    return context_agree(cx, &error);
}

static bool manifest_write(shale_context *cx, const char *path, Manifest *manifest)
{
    Error error = {0};
    Output output;
    char file[PATH_MAX];
    if (path_join(path, MANIFEST, file, &error))
        manifest_format(manifest, &error);
    if (!context_agree(cx, &error) || !manifest->text)
        return false;
    int64_t size = (int64_t)strlen(manifest->text);
    output_create(cx, &output, file);
    if (!output_open(&output, size))
        return false;
    if (io_is_leader(cx))
        output_write(&output, manifest->text, size, 0);
    return output_finish(&output);
}

static void save_generation(shale_context *cx, const char *path, Manifest *manifest,
                            const shale_array *arrays)
{
    Error error = {0};
    int64_t generation = manifest->generation = last_generation(cx, path) + 1;
    if (!shale_ok(cx) || !start_generation(cx, path, generation))
        return;
    for (int e = 0; e < manifest->count && shale_ok(cx); e++) {
        char file[PATH_MAX];
        if (generation_path(path, generation, manifest->entries[e].name, file, &error))
            shale_save(arrays[e], file);
        else
            context_fail(cx, error.code, "%s", error.message);
    }
    /* If the manifest's own writing fails, it may name either generation, so both stay. */
    if (!shale_ok(cx) && io_is_leader(cx))
        keep_only(path, generation - 1);
    if (shale_ok(cx) && manifest_write(cx, path, manifest) && io_is_leader(cx))
        keep_only(path, generation);
}

static bool list_entries(Manifest *manifest, int count, const char *const *names,
                         const shale_array *arrays, const shale_entry_kind *kinds, Error *error)
{
    if (count < 0 || count > MAX_ENTRIES)
        return error_set(error, ERROR_VALUE, "a checkpoint has 0 to %d entries", MAX_ENTRIES);
    if (!(manifest->entries = calloc((size_t)count + 1, sizeof(Entry))))
        return error_set(error, ERROR_MEMORY, "out of memory");
    for (int e = 0; e < count; e++) {
        Entry entry = {kinds ? kinds[e] : SHALE_ENTRY_ARRAY, array_type(arrays[e]), names[e]};
        if (entry.kind == SHALE_ENTRY_ARRAY && array_is_weak(arrays[e]))
            entry.kind = SHALE_ENTRY_SCALAR;
        const Shape *shape = array_shape(arrays[e]);
        if (!shape || !entry_check(&entry, shape->ndim, shape->extent, error))
            return false;
        for (int earlier = 0; earlier < e; earlier++)
            if (strcmp(names[e], names[earlier]) == 0)
                return error_set(error, ERROR_VALUE, "two entries are named '%s'", names[e]);
        manifest->entries[manifest->count++] = entry;
    }
    return true;
}

static bool agree_on_kinds(shale_context *cx, const Manifest *manifest)
{
    char text[2 * MAX_MANIFEST_LINE];
    for (const Entry *entry = manifest->entries; entry < manifest->entries + manifest->count;
         entry++) {
        snprintf(text, sizeof text, "%s %s %s", entry_kind_name(entry->kind),
                 type_info[entry->type].name, entry->name);
        io_agree_on_text(cx, "the kind of an entry", text);
    }
    return shale_ok(cx);
}

shale_status shale_checkpoint_save_as(shale_context *cx, const char *path, int count,
                                      const char *const *names, const shale_array *arrays,
                                      const shale_entry_kind *kinds)
{
    Error error = {0};
    Manifest manifest = {0};
    DirectoryLock lock = {.descriptor = -1};
    if (!io_begin(cx, "checkpoint_save", path) || !io_agree_on_names(cx, count, names))
        return shale_error(cx);
    list_entries(&manifest, count, names, arrays, kinds, &error);
    if (context_agree(cx, &error) && agree_on_kinds(cx, &manifest) &&
        shale_eval(cx, count, arrays) == SHALE_OK && !context_is_planning(cx)) {
        if (io_is_leader(cx) && make_directory(path, &error))
            lock_directory(&lock, path, &error);
        if (context_agree(cx, &error))
            save_generation(cx, path, &manifest, arrays);
        lock_release(&lock);
        context_agree(cx, NULL); /* no rank goes on while the directory is changing */
    }
    manifest_free(&manifest);
    return shale_error(cx);
}

shale_status shale_checkpoint_save(shale_context *cx, const char *path, int count,
                                   const char *const *names, const shale_array *arrays)
{
    return shale_checkpoint_save_as(cx, path, count, names, arrays, NULL);
}
