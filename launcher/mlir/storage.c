#include "launcher/mlir/storage.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32768 };

struct Chunk {
    Chunk *next;
    size_t used, capacity;
    max_align_t data[];
};

void *storage_take(ChunkList *storage, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes += -bytes % alignof(max_align_t);
    Chunk *chunk = storage->chunks;
    if (!chunk || bytes > chunk->capacity - chunk->used) {
        size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk)
            return NULL;
        chunk->capacity = capacity;
        chunk->next = storage->chunks;
        storage->chunks = chunk;
    }
    chunk->used += bytes;
    return (char *)chunk->data + chunk->used - bytes;
}

void storage_free(ChunkList *storage)
{
    while (storage->chunks) {
        Chunk *next = storage->chunks->next;
        free(storage->chunks);
        storage->chunks = next;
    }
}

Span span_of(const char *text)
{
    return (Span){text, strlen(text)};
}

bool spans_match(Span a, Span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

bool span_is(Span span, const char *text)
{
    return spans_match(span, span_of(text));
}

/* The slot that holds the name, or the free one where it belongs. The hash is FNV-1a. */
static Binding *names_probe(const Names *names, char sigil, Span name)
{
    uint64_t hash = 0xcbf29ce484222325U ^ (unsigned char)sigil;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.start[i]) * 0x100000001b3U;
    for (hash ^= hash >> 32;; hash++) {
        Binding *slot = &names->slots[hash & (names->capacity - 1)];
        if (!slot->sigil || (slot->sigil == sigil && spans_match(slot->name, name)))
            return slot;
    }
}

void *names_find(const Names *names, char sigil, Span name)
{
    return names->capacity ? names_probe(names, sigil, name)->meaning : NULL;
}

bool names_bind(Names *names, ChunkList *storage, Binding binding)
{
    if (2 * names->count >= names->capacity) {
        Names larger = {.capacity = names->capacity ? 2 * names->capacity : 1024,
                        .count = names->count};
        larger.slots = storage_take(storage, larger.capacity, sizeof *larger.slots);
        if (!larger.slots)
            return false;
        for (size_t i = 0; i < names->capacity; i++)
            if (names->slots[i].sigil)
                *names_probe(&larger, names->slots[i].sigil, names->slots[i].name) =
                    names->slots[i];
        *names = larger;
    }
    Binding *slot = names_probe(names, binding.sigil, binding.name);
    names->count += !slot->sigil;
    *slot = binding;
    return true;
}
