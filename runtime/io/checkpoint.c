/* A checkpoint is a directory of .npy files and a manifest that names them; docs/files.md has the
 * format. Each save fills a new generation, and then replaces the manifest in one rename. */
#include "runtime/context/ranks.h"
#include "runtime/evaluate/agree.h"
#include "runtime/io/input.h"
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
#define SIGNATURE "shale-checkpoint "
#define GENERATION "generation-"

enum { VERSION = 1, MAX_NAME = 200, MAX_ENTRIES = 65536, MAX_LINE = MAX_NAME + 32 };

typedef struct {
    bool is_scalar;
    Type type;
    const char *name;
} Entry;

typedef struct {
    char *text; /* which the names point into */
    int64_t generation;
    int count;
    Entry *entries;
} Manifest;

static bool name_is_valid(const char *name)
{
    if (!name || !name[0] || strlen(name) > MAX_NAME)
        return false;
    for (; *name; name++)
        if (*name == '/' || (unsigned char)*name < ' ')
            return false;
    return true;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The number that ends `text` after `prefix`, or -1. */
static int64_t number_after(const char *text, const char *prefix)
{
    if (!text || !starts_with(text, prefix))
        return -1;
    text += strlen(prefix);
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 18 && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

/* The generation's directory, or with a `name`, that entry's file. */
static bool generation_path(const char *path, int64_t generation, const char *name,
                            char joined[PATH_MAX], Error *error)
{
    char relative[2 * MAX_LINE];
    snprintf(relative, sizeof relative,
             name ? GENERATION "%" PRId64 "/%s.npy" : GENERATION "%" PRId64, generation, name);
    return path_join(path, relative, joined, error);
}

/* ---- Reading ---- */

static bool entry_parse(char *line, Entry *entry)
{
    const char *kind = strsep(&line, " "), *type = strsep(&line, " ");
    *entry = (Entry){.is_scalar = strcmp(kind, "scalar") == 0, .name = line};
    if (!name_is_valid(line) || (!entry->is_scalar && strcmp(kind, "array") != 0))
        return false;
    while (entry->type < TYPE_COUNT && strcmp(type, type_info[entry->type].name) != 0)
        entry->type++;
    return entry->type < TYPE_COUNT;
}

static bool manifest_parse(Manifest *manifest, const char *path, Error *error)
{
    size_t lines = 1;
    for (const char *at = manifest->text; *at; at++)
        lines += *at == '\n';
    if (!(manifest->entries = calloc(lines, sizeof(Entry))))
        return error_set(error, ERROR_MEMORY, "out of memory");

    char *rest = NULL;
    int64_t version = number_after(strtok_r(manifest->text, "\r\n", &rest), SIGNATURE);
    if (version < 0)
        return path_error(error, ERROR_VALUE, path, "this is not a checkpoint's manifest");
    if (version != VERSION)
        return path_error(error, ERROR_UNSUPPORTED, path,
                          "checkpoint version %" PRId64 " is not supported", version);
    manifest->generation = number_after(strtok_r(NULL, "\r\n", &rest), GENERATION);
    char *line = manifest->generation >= 0 ? strtok_r(NULL, "\r\n", &rest) : NULL;
    for (; line && strcmp(line, "end") != 0; line = strtok_r(NULL, "\r\n", &rest))
        if ((size_t)manifest->count == lines ||
            !entry_parse(line, &manifest->entries[manifest->count++]))
            return path_error(error, ERROR_VALUE, path, "entry %d is malformed", manifest->count);
    return line || path_error(error, ERROR_VALUE, path, "the manifest is malformed or cut short");
}

/* Communicates. Free the manifest whatever the result. */
static bool manifest_read(shale_context *cx, const char *path, Manifest *manifest)
{
    Error error = {0};
    char file[PATH_MAX];
    Input input = {.descriptor = -1};
    *manifest = (Manifest){0};
    path_join(path, MANIFEST, file, &error);
    bool ok = context_agree(cx, &error) && input_open(cx, &input, file, INPUT_HOLD);
    if (ok && input.size > (int64_t)MAX_ENTRIES * MAX_LINE)
        path_error(&error, ERROR_VALUE, file, "this is too long to be a checkpoint's manifest");
    else if (ok && !(manifest->text = calloc((size_t)input.size + 1, 1)))
        error_set(&error, ERROR_MEMORY, "out of memory");
    else if (ok) {
        if (input_begin(&input, &error))
            input_read(&input, manifest->text, input.size, 0, &error);
        if (input_end(&input, &error))
            manifest_parse(manifest, file, &error);
    }
    input_close(&input);
    return ok && context_agree(cx, &error);
}

static void manifest_free(Manifest *manifest)
{
    free(manifest->text);
    free(manifest->entries);
}

static bool manifest_exists(shale_context *cx, const char *path)
{
    Error error = {0};
    char file[PATH_MAX];
    bool exists = false;
    if (io_is_leader(cx) && path_join(path, MANIFEST, file, &error)) {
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
    return io_begin(cx, path, NULL) && manifest_exists(cx, path);
}

shale_status shale_checkpoint_list(shale_context *cx, const char *path,
                                   shale_checkpoint_visitor *visit, void *user)
{
    Manifest manifest = {0};
    if (io_begin(cx, path, NULL) && manifest_read(cx, path, &manifest))
        for (int e = 0; e < manifest.count && shale_ok(cx); e++)
            visit(manifest.entries[e].name, manifest.entries[e].is_scalar, user);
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
    if (entry->is_scalar && shale_ok(cx)) {
        Scalar value = {0};
        if (context_active(cx) && shale_ndim(a) != 0)
            return context_fail(cx, ERROR_VALUE, "the checkpoint's '%s' is no scalar", entry->name);
        shale_to_host(record_cast(a, entry->type), &value);
        a = record_scalar(cx, entry->type, &value);
        return entry->type == TYPE_BOOL ? a : array_weaken(a);
    }
    if (array_type(a) != entry->type)
        a = record_cast(a, entry->type);
    return spec ? shale_shard(a, spec) : a;
}

shale_array shale_checkpoint_load(shale_context *cx, const char *path, const char *name,
                                  const char *spec)
{
    Manifest manifest = {0};
    shale_scope scope = record_begin(cx);
    shale_array result = failed_array(cx);
    name = name ? name : "";
    if (io_begin(cx, path, name) && manifest_read(cx, path, &manifest)) {
        int e = 0;
        while (e < manifest.count && strcmp(manifest.entries[e].name, name) != 0)
            e++;
        if (e < manifest.count)
            result = entry_load(cx, path, manifest.generation, &manifest.entries[e], spec);
        else
            context_fail(cx, ERROR_VALUE, "the checkpoint has no entry '%.200s': %s", name, path);
    }
    manifest_free(&manifest);
    return record_end(scope, result);
}

/* ---- Writing ---- */

static void remove_generation(const char *directory)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        const char *suffix = strrchr(file->d_name, '.');
        if ((suffix && strcmp(suffix, ".npy") == 0) ||
            starts_with(file->d_name, OUTPUT_TEMPORARY_PREFIX))
            unlinkat(dirfd(listing), file->d_name, 0);
    }
    if (listing)
        closedir(listing);
    rmdir(directory);
}

/* Removes every generation but one, such as those that killed jobs left unfinished. What cannot
 * be removed only takes space, and is tried again at the next save. */
static void keep_only(const char *path, int64_t kept)
{
    char directory[PATH_MAX];
    DIR *listing = opendir(path);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        int64_t generation = number_after(file->d_name, GENERATION);
        if (generation >= 0 && generation != kept &&
            path_join(path, file->d_name, directory, &(Error){0}))
            remove_generation(directory);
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
    if (io_is_leader(cx) && make_directory(path, &error)) {
        keep_only(path, generation - 1);
        if (generation_path(path, generation, NULL, directory, &error))
            make_directory(directory, &error);
    }
    return context_agree(cx, &error);
}

static bool manifest_write(shale_context *cx, const char *path, int64_t generation, int count,
                           const char *const *names, const shale_array *arrays)
{
    Error error = {0};
    Output output;
    char file[PATH_MAX], line[MAX_LINE];
    path_join(path, MANIFEST, file, &error);
    if (!context_agree(cx, &error) || !output_start(cx, &output, file))
        return false;
    int64_t offset = 0;
    for (int e = -1; e <= count && io_is_leader(cx); e++) {
        if (e < 0)
            snprintf(line, sizeof line, SIGNATURE "%d\n" GENERATION "%" PRId64 "\n", VERSION,
                     generation);
        else if (e < count)
            snprintf(line, sizeof line, "%s %s %s\n", array_is_weak(arrays[e]) ? "scalar" : "array",
                     type_info[array_type(arrays[e])].name, names[e]);
        else
            snprintf(line, sizeof line, "end\n");
        output_write(&output, line, (int64_t)strlen(line), offset);
        offset += (int64_t)strlen(line);
    }
    return output_finish(&output);
}

static bool names_check(int count, const char *const *names, Error *error)
{
    if (count < 0 || count > MAX_ENTRIES)
        return error_set(error, ERROR_VALUE, "a checkpoint has 0 to %d entries", MAX_ENTRIES);
    for (int e = 0; e < count; e++) {
        if (!name_is_valid(names[e]))
            return error_set(error, ERROR_VALUE,
                             "'%.60s' cannot name an entry: a name has 1 to %d bytes, and no "
                             "slash or control character",
                             names[e] ? names[e] : "", MAX_NAME);
        for (int earlier = 0; earlier < e; earlier++)
            if (strcmp(names[e], names[earlier]) == 0)
                return error_set(error, ERROR_VALUE, "two entries are named '%s'", names[e]);
    }
    return true;
}

shale_status shale_checkpoint_save(shale_context *cx, const char *path, int count,
                                   const char *const *names, const shale_array *arrays)
{
    Error error = {0};
    Manifest old = {0};
    names_check(count, names, &error);
    if (!io_begin(cx, path, NULL) || !context_agree(cx, &error) ||
        shale_eval(cx, count, arrays) != SHALE_OK || context_is_planning(cx))
        return shale_error(cx);
    if (manifest_exists(cx, path))
        manifest_read(cx, path, &old);
    int64_t generation = old.generation + 1;
    manifest_free(&old);
    if (!shale_ok(cx) || !start_generation(cx, path, generation))
        return shale_error(cx);

    for (int e = 0; e < count && shale_ok(cx); e++) {
        char file[PATH_MAX];
        if (generation_path(path, generation, names[e], file, &error))
            shale_save(arrays[e], file);
        else
            context_fail(cx, error.code, "%s", error.message);
    }
    /* If the manifest's own writing fails, it may name either generation, so both stay. */
    if (!shale_ok(cx) && io_is_leader(cx))
        keep_only(path, generation - 1);
    if (shale_ok(cx) && manifest_write(cx, path, generation, count, names, arrays) &&
        io_is_leader(cx))
        keep_only(path, generation);
    if (shale_ok(cx))
        context_agree(cx, &error); /* no rank goes on while the directory is changing */
    return shale_error(cx);
}
