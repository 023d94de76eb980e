#include "ops/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Chunks double between these sizes: larger ones call malloc less, and leave more unused. */
enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct ArenaChunk {
    struct ArenaChunk *next;
    max_align_t data[];
};

bool arena_guard(Arena *arena, bool (*work)(void *user), void *user, Error *error)
{
    jmp_buf escape;
    jmp_buf *outer = arena->escape;
    arena->escape = &escape;
    bool done = setjmp(escape) ? error_set(error, ERROR_MEMORY, "out of memory while planning")
                               : work(user);
    arena->escape = outer;
    return done;
}

void *arena_allocate(Arena *arena, size_t size)
{
    size = (size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    if (size > arena->left) {
        size_t room = arena->total < LARGEST_CHUNK ? FIRST_CHUNK + arena->total : LARGEST_CHUNK;
        room = room < size ? size : room;
        struct ArenaChunk *chunk = malloc(sizeof *chunk + room);
        if (!chunk)
            longjmp(*arena->escape, 1);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->next = (char *)chunk->data;
        arena->left = room;
        arena->total += room;
    }
    void *memory = memset(arena->next, 0, size);
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

void arena_free(Arena *arena)
{
    for (struct ArenaChunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (Arena){.escape = arena->escape};
}

void *list_grow(Arena *arena, void *elements, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return elements;
    *capacity = 2 * count + 2;
    void *grown = arena_allocate(arena, (size_t)*capacity * size);
    return count ? memcpy(grown, elements, (size_t)count * size) : grown;
}

void text_add(Text *text, const char *format, ...)
{
    for (;;) {
        va_list arguments;
        va_start(arguments, format);
        size_t room = text->capacity - text->length;
        char *end = text->data ? text->data + text->length : NULL;
        size_t added = (size_t)vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (added < room) {
            text->length += added;
            return;
        }
        size_t capacity = 2 * (text->length + added) + 64;
        char *grown = arena_allocate(text->arena, capacity);
        text->data = text->data ? memcpy(grown, text->data, text->length) : grown;
        text->capacity = capacity;
    }
}

void text_add_json(Text *text, const char *string)
{
    text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_add(text, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    text_add(text, "\"");
}

BytesText bytes_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < 6; unit++)
        bytes /= 1024;
    BytesText result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return result;
}
