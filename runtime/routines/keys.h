/* Elements as unsigned keys in NumPy's order, and sorting them on one rank.
 *
 * A record is `width` words: a key, and, if the width is 2, the position that it came from. */
#ifndef RUNTIME_ROUTINES_KEYS_H
#define RUNTIME_ROUTINES_KEYS_H

#include "ops/scalar/type.h"

typedef struct {
    Type type;
    bool descending;
    bool signed_zeros; /* -0 comes before 0, so that a key can become its element again */
} KeyCode;

/* Between `count` elements that lie `stride` elements apart, and the keys of as many records. */
void keys_encode(KeyCode code, int64_t count, uint64_t *records, int width, const void *elements,
                 int64_t stride);
void keys_decode(KeyCode code, int64_t count, const uint64_t *keys, void *elements, int64_t stride);

/* Sorts `records` stably, far enough that the first `wanted` are right. `spare` is as large. */
void records_sort(uint64_t *records, uint64_t *spare, int width, int64_t count, int64_t wanted);

/* Merges stably the sorted runs between `cuts`. Returns whichever buffer then holds them. */
uint64_t *records_merge(uint64_t *records, uint64_t *spare, int width, int runs,
                        const int64_t *cuts);

/* How many of the sorted records have a key less than `key`, or, if `or_equal`, not more. */
static inline int64_t records_below(const uint64_t *records, int width, int64_t count, uint64_t key,
                                    bool or_equal)
{
    if (count == 0 || (or_equal && key == UINT64_MAX))
        return count;
    key += or_equal;
    int64_t low = 0;
    for (; count > 1; count -= count / 2)
        low += count / 2 & -(int64_t)(records[(low + count / 2 - 1) * width] < key);
    return low + (records[low * width] < key);
}

#endif
