/* Memory that is freed all at once, and a table of names in it. */
#ifndef LAUNCHER_MLIR_STORAGE_H
#define LAUNCHER_MLIR_STORAGE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Chunk Chunk;

typedef struct {
    Chunk *chunks;
} ChunkList;

/* Zeroed and aligned for any type. NULL if there is no memory. */
void *storage_take(ChunkList *storage, size_t count, size_t size);
void storage_free(ChunkList *storage);

/* A piece of the source, or of a C string. */
typedef struct {
    const char *start;
    size_t length;
} Span;

Span span_of(const char *text);
bool spans_match(Span a, Span b);
bool span_is(Span span, const char *text);

/* Values, aliases, symbols and operations share one table, and their sigils keep them apart. */
typedef struct {
    char sigil;
    Span name;
    void *meaning;
} Binding;

typedef struct {
    Binding *slots;
    size_t capacity, count;
} Names;

void *names_find(const Names *names, char sigil, Span name);

/* Replaces any earlier meaning. False if there is no memory. */
bool names_bind(Names *names, ChunkList *storage, Binding binding);

#endif
