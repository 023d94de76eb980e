/* A signed integer's key has its sign bit flipped. So has a positive float's, while a negative one
 * has all its bits flipped. Every NaN gets the largest key. */
#include "runtime/routines/keys.h"

#include "ops/scalar/blocks.h"

#include <math.h>

typedef struct {
    uint64_t all, sign;
    uint64_t flip;     /* for a type with a sign */
    uint64_t reverse;  /* for descending order */
    uint64_t infinity; /* 0 unless it is a float */
} KeyBits;

static inline uint64_t load_bits(const void *element, int size)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)element;
    case 2:
        return *(const uint16_t *)element;
    case 4:
        return *(const uint32_t *)element;
    default:
        return *(const uint64_t *)element;
    }
}

static inline void store_bits(void *element, int size, uint64_t bits)
{
    switch (size) {
    case 1:
        *(uint8_t *)element = (uint8_t)bits;
        break;
    case 2:
        *(uint16_t *)element = (uint16_t)bits;
        break;
    case 4:
        *(uint32_t *)element = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)element = bits;
    }
}

static KeyBits key_bits(KeyCode code)
{
    KeyBits bits = {.all = UINT64_MAX >> (64 - 8 * type_size(code.type))};
    bits.sign = bits.all ^ bits.all >> 1;
    bits.flip = type_is(code.type, KIND_SIGNED | KIND_FLOAT) ? bits.sign : 0;
    bits.reverse = code.descending ? bits.all : 0;
    if (type_is(code.type, KIND_FLOAT)) {
        Scalar infinity;
        block_cast(1, code.type, &infinity, TYPE_FLOAT64, &(double){INFINITY});
        bits.infinity = load_bits(&infinity, type_size(code.type));
    }
    return bits;
}

void keys_encode(KeyCode code, int64_t count, uint64_t *records, int width, const void *elements,
                 int64_t stride)
{
    KeyBits bits = key_bits(code);
    int size = type_size(code.type);
    uint64_t lost_zero = code.signed_zeros ? 0 : bits.sign;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = load_bits((const char *)elements + i * stride * size, size);
        if (bits.infinity) {
            key = key == lost_zero ? 0 : key;
            key = (key & ~bits.sign) > bits.infinity ? bits.sign - 1 : key;
            key ^= -(uint64_t)(key >= bits.sign) & (bits.sign - 1);
        }
        records[i * width] = key ^ bits.flip ^ bits.reverse;
    }
}

void keys_decode(KeyCode code, int64_t count, const uint64_t *keys, void *elements, int64_t stride)
{
    KeyBits bits = key_bits(code);
    int size = type_size(code.type);
    uint64_t magnitude = bits.infinity ? bits.sign - 1 : 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t element = keys[i] ^ bits.flip ^ bits.reverse;
        element ^= -(uint64_t)(element >= bits.sign) & magnitude;
        store_bits((char *)elements + i * stride * size, size, element);
    }
}
