/* Making a module from text or a file, and reporting what is wrong with it. */
#include "launcher/mlir/module.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Diagnostics ---- */

/* How much of a long line is shown on each side of the caret. */
enum { CONTEXT_BYTES = 80 };

static bool byte_continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Writes the line that starts at `line`, and under it a caret at `at`. */
static void excerpt_write(char *out, const char *line, const char *at)
{
    const char *first = at - line > CONTEXT_BYTES ? at - CONTEXT_BYTES : line;
    const char *last = at + strcspn(at, "\r\n");
    const bool cut = last - at > CONTEXT_BYTES;
    if (cut)
        last = at + CONTEXT_BYTES;
    while (first < at && byte_continues_character(*first))
        first++;
    while (last > at && byte_continues_character(*last))
        last--;
    out = stpcpy(out, first > line ? "..." : "");
    for (const char *c = first; c < last; c++)
        *out++ = (char)((unsigned char)*c < ' ' && *c != '\t' ? '?' : *c);
    out = stpcpy(stpcpy(out, cut ? "...\n" : "\n"), first > line ? "   " : "");
    for (const char *c = first; c < at; c++)
        if (!byte_continues_character(*c))
            *out++ = *c == '\t' ? '\t' : ' ';
    memcpy(out, "^", 2);
}

void diagnostic_write(Diagnostic *diagnostic, const Module *module, const char *at,
                      const char *subject, const char *format, va_list arguments)
{
    const char *line = module->text;
    size_t row = 1, column = 1;
    for (const char *c = line; c < at; c++) {
        column += !byte_continues_character(*c);
        if (*c == '\n') {
            line = c + 1;
            row++;
            column = 1;
        }
    }
    char cause[440], excerpt[3 * CONTEXT_BYTES + 16];
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    excerpt_write(excerpt, line, at);
    (void)snprintf(diagnostic->message, sizeof diagnostic->message,
                   "%.200s:%zu:%zu: error: %.40s%s%s\n%s", module->name, row, column, subject,
                   *subject ? ": " : "", cause, excerpt);
}

_Noreturn void module_refuse(Module *module, shale_status status, const char *at,
                             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    module->diagnostic.status = status;
    diagnostic_write(&module->diagnostic, module, at, "", format, arguments);
    va_end(arguments);
    longjmp(module->escape, 1);
}

/* For a fault of the whole file, which has no place in it. */
static void module_fail(Module *module, shale_status status, const char *cause)
{
    module->diagnostic.status = status;
    (void)snprintf(module->diagnostic.message, sizeof module->diagnostic.message,
                   "%.800s: error: %s", module->name, cause);
}

shale_status shale_mlir_error(const shale_mlir_module *module)
{
    return module ? module->diagnostic.status : SHALE_ERROR_MEMORY;
}

const char *shale_mlir_message(const shale_mlir_module *module)
{
    return module ? module->diagnostic.message : "out of memory for an MLIR module";
}

/* ---- Memory ---- */

static void *module_need(Module *module, void *memory)
{
    if (!memory) {
        module_fail(module, SHALE_ERROR_MEMORY, "out of memory");
        longjmp(module->escape, 1);
    }
    return memory;
}

void *module_take(Module *module, size_t count, size_t size)
{
    return module_need(module, storage_take(&module->storage, count, size));
}

void module_bind(Module *module, char sigil, Span name, void *meaning)
{
    if (!names_bind(&module->names, &module->storage, (Binding){sigil, name, meaning}))
        module_need(module, NULL);
}

void *module_grow(Module *module, void *items, int count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *larger = module_take(module, count ? 2 * (size_t)count : 1, size);
    return count ? memcpy(larger, items, (size_t)count * size) : larger;
}

/* ---- Looking things up ---- */

const Attribute *attribute_entry(const Attribute *dictionary, const char *key)
{
    Span name = span_of(key);
    for (int i = 0; dictionary->kind == ATTRIBUTE_DICTIONARY && i < dictionary->count; i++)
        if (spans_match(dictionary->keys[i], name))
            return dictionary->items[i];
    return NULL;
}

bool operation_is(const Operation *op, const char *name)
{
    return strcmp(op->opcode->name, name) == 0;
}

bool variable_is_made_by(const Variable *variable, const char *name)
{
    return variable->definer && operation_is(variable->definer, name);
}

const Attribute *operation_attribute(const Operation *op, const char *key)
{
    static const char suffix[] = "dimension_numbers";
    const size_t length = sizeof suffix - 1;
    const Attribute *found = attribute_entry(&op->attributes, key);
    for (int i = 0; !found && i < op->attributes.count; i++) {
        Span name = op->attributes.keys[i];
        if (name.length >= length && !memcmp(name.start + name.length - length, suffix, length))
            found = attribute_entry(op->attributes.items[i], key);
    }
    return found;
}

const Operation *module_function(const Module *module, Span name)
{
    const Operation *op = names_find(&module->names, '@', name);
    return op && op->region_count == 1 && op->regions[0]->first && operation_is(op, "func.func")
               ? op
               : NULL;
}

const shale_mlir_signature *shale_mlir_find(const shale_mlir_module *module, const char *name)
{
    const Operation *op = shale_mlir_error(module) ? NULL : module_function(module, span_of(name));
    return op ? op->signature : NULL;
}

const char *shale_mlir_mesh(const shale_mlir_module *module)
{
    return shale_mlir_error(module) ? NULL : module->mesh;
}

/* ---- Opening and closing ---- */

static Module *module_new(const char *name)
{
    size_t size = strlen(name) + 1;
    Module *module = calloc(1, sizeof *module + size);
    if (module)
        module->name = memcpy(module + 1, name, size);
    return module;
}

/* Makes room for `size` bytes of text, and keeps those that are there. */
static bool module_reserve(Module *module, size_t size)
{
    char *text = size <= MAX_TEXT_BYTES ? realloc(module->text, size + 1) : NULL;
    if (text)
        module->text = text;
    else if (size > MAX_TEXT_BYTES)
        module_fail(module, SHALE_ERROR_UNSUPPORTED, "the text is over the limit of 2 GiB");
    else
        module_fail(module, SHALE_ERROR_MEMORY, "out of memory");
    return text != NULL;
}

static void module_read(Module *module)
{
    if (module->size >= 3 && memcmp(module->text, "\xEF\xBB\xBF", 3) == 0) {
        module->size -= 3;
        memmove(module->text, module->text + 3, module->size);
    }
    module->text[module->size] = '\0';
    if (strncmp(module->text, "ML\xEFR", 4) == 0) {
        module_fail(module, SHALE_ERROR_UNSUPPORTED, "this is MLIR bytecode; give it as text");
    } else if (strlen(module->text) < module->size) {
        module_fail(module, SHALE_ERROR_VALUE,
                    "this is not UTF-8 text: it has NUL bytes, as UTF-16 and binary files do");
    } else if (setjmp(module->escape) == 0) {
        module->locale = module_need(module, newlocale(LC_ALL_MASK, "C", (locale_t)0));
        module_parse(module);
        module_verify(module);
    }
}

shale_mlir_module *shale_mlir_parse(const char *name, const char *text, size_t size)
{
    Module *module = module_new(name);
    if (module && module_reserve(module, size)) {
        if (size > 0)
            memcpy(module->text, text, size);
        module->size = size;
        module_read(module);
    }
    return module;
}

static void module_fetch(Module *module)
{
    FILE *file = fopen(module->name, "rb");
    struct stat status;
    if (file && fstat(fileno(file), &status) == 0) {
        /* A pipe has no size, so the buffer may have to grow. */
        for (size_t room = (size_t)status.st_size + 1; module_reserve(module, room); room *= 2) {
            module->size += fread(module->text + module->size, 1, room - module->size, file);
            if (module->size < room)
                break;
        }
    }
    if (!shale_mlir_error(module) && (!module->text || ferror(file)))
        module_fail(module, errno == ENOENT ? SHALE_ERROR_NOT_FOUND : SHALE_ERROR_IO,
                    strerror(errno));
    if (file)
        (void)fclose(file);
}

/* Gives every rank the error of the lowest rank that has one. True if there is none. */
static bool module_agree(Module *module, MPI_Comm comm, int rank)
{
    int failing = shale_mlir_error(module) ? rank : INT32_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &failing, 1, MPI_INT, MPI_MIN, comm);
    if (failing == INT32_MAX)
        return module != NULL;
    Diagnostic diagnostic = {.status = shale_mlir_error(module)};
    (void)snprintf(diagnostic.message, sizeof diagnostic.message, "%s", shale_mlir_message(module));
    MPI_Bcast(&diagnostic, sizeof diagnostic, MPI_BYTE, failing, comm);
    if (module)
        module->diagnostic = diagnostic;
    return false;
}

shale_mlir_module *shale_mlir_load(MPI_Comm comm, const char *path)
{
    Module *module = module_new(path);
    int rank = 0;
    if (comm != MPI_COMM_NULL)
        MPI_Comm_rank(comm, &rank);
    if (module && rank == 0)
        module_fetch(module);
    if (comm == MPI_COMM_NULL) {
        if (module && !shale_mlir_error(module))
            module_read(module);
        return module;
    }
    if (!module_agree(module, comm, rank))
        return module;
    MPI_Bcast(&module->size, sizeof module->size, MPI_BYTE, 0, comm);
    module_reserve(module, module->size);
    if (!module_agree(module, comm, rank))
        return module;
    MPI_Bcast(module->text, (int)module->size, MPI_BYTE, 0, comm);
    module_read(module);
    module_agree(module, comm, rank);
    return module;
}

void shale_mlir_free(shale_mlir_module *module)
{
    if (!module)
        return;
    if (module->locale)
        freelocale(module->locale);
    storage_free(&module->storage);
    free(module->text);
    free(module);
}
