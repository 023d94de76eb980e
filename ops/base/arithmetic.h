/* Small integer helpers, and a hash for cache keys. */
#ifndef OPS_BASE_ARITHMETIC_H
#define OPS_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For a structure that is hashed as bytes. */
#define UNPADDED __attribute__((packed))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t x, int64_t low, int64_t high)
{
    return max64(low, min64(x, high));
}

static inline int64_t abs64(int64_t a)
{
    return a < 0 ? -a : a;
}

static inline int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return -floor_div(-a, b);
}

/* For sizes, which are never negative: INT64_MAX stands for "too large". */
static inline int64_t saturating_multiply(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* floor(part * total / parts): where part `part` of an even split begins. */
static inline int64_t even_cut(int64_t total, int64_t parts, int64_t part)
{
    return total / parts * part + total % parts * part / parts;
}

/* Wide enough that equal hashes are taken for equal keys. */
typedef struct {
    uint64_t low, high;
} Hash;

static inline void hash_word(Hash *hash, uint64_t word)
{
    uint64_t mixed = hash->low ^ word;
    UnsignedWide product = (UnsignedWide)(mixed + 0x9e3779b97f4a7c15U) * 0xd6e8feb86659fd93U;
    hash->low = hash->high + ((uint64_t)product ^ (uint64_t)(product >> 64));
    hash->high = mixed << 23 | mixed >> 41;
}

/* Data must go in by this or hash_word, never as the initial state: there a small difference is
 * not yet mixed, and the next word can cancel it. */
static inline Hash hash_of(uint64_t word)
{
    Hash hash = {0};
    hash_word(&hash, word);
    return hash;
}

static inline void hash_hash(Hash *hash, Hash other)
{
    hash_word(hash, other.low);
    hash_word(hash, other.high);
}

static inline void hash_bytes(Hash *hash, const void *data, size_t size)
{
    hash_word(hash, size);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, size - at < 8 ? size - at : 8);
        hash_word(hash, word);
    }
}

static inline bool hash_equal(Hash a, Hash b)
{
    return a.low == b.low && a.high == b.high;
}

#endif
