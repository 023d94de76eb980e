/* A stable radix sort from the most significant end. Each level spreads its records over the range
 * that their keys really span, so equal and clustered keys cost no empty passes. */
#include "ops/base/arithmetic.h"
#include "runtime/routines/keys.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    FEW = 16,        /* records that are left to insertion */
    DIGIT_BITS = 11, /* wider digits take fewer passes, and write to more pages at once */
    BUCKETS = 1 << DIGIT_BITS,
    SPARE_BITS = 6,        /* how far two digits should outdo a count's own bits */
    CACHED_WORDS = 1 << 18 /* of records that can be shuffled within the caches */
};

static int bit_length(uint64_t positive)
{
    return 64 - __builtin_clzll(positive);
}

INLINE void copy_record(uint64_t *to, const uint64_t *from, int width)
{
    for (int word = 0; word < width; word++)
        to[word] = from[word];
}

/* `to` may be `from`. */
INLINE void insertion_sort(uint64_t *to, const uint64_t *from, int width, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint64_t record[2];
        copy_record(record, from + i * width, width);
        uint64_t *at = to + i * width;
        for (; at > to && at[-width] > record[0]; at -= width)
            copy_record(at, at - width, width);
        copy_record(at, record, width);
    }
}

/* Records to be sorted from `from` into `to`, which is either `from` or `other`. */
typedef struct {
    uint64_t *from, *other, *to;
    int64_t count, wanted;
} Level;

static void sort_level(Level level, int width);

/* Turns each count into the total of those before it. */
static void counts_to_starts(int64_t *counts, int buckets)
{
    for (int64_t bucket = 0, total = 0; bucket < buckets; bucket++) {
        int64_t count = counts[bucket];
        counts[bucket] = total;
        total += count;
    }
}

/* Splits by the leading digit, and sorts each bucket that is wanted. */
INLINE void split_level(Level level, int width, uint64_t low, int span_bits)
{
    int shift = (int)max64(0, span_bits - DIGIT_BITS);
    int64_t ends[BUCKETS] = {0};
    for (int64_t i = 0; i < level.count; i++)
        ends[(level.from[i * width] - low) >> shift]++;
    counts_to_starts(ends, BUCKETS);
    for (int64_t i = 0; i < level.count; i++) {
        uint64_t *place = level.other + ends[(level.from[i * width] - low) >> shift]++ * width;
        __builtin_prefetch(place + 8, 1);
        copy_record(place, level.from + i * width, width);
    }
    for (int64_t bucket = 0, start = 0; start < min64(level.count, level.wanted);
         start = ends[bucket++])
        sort_level((Level){level.other + start * width, level.from + start * width,
                           level.to + start * width, ends[bucket] - start, level.wanted - start},
                   width);
}

/* Orders by two leading digits, the lesser first. They tell apart many more keys than there are
 * records, so insertion has little left to do, and its branches are predictable. */
INLINE void finish_level(Level level, int width, uint64_t low, int span_bits)
{
    int bits = (int)min64(DIGIT_BITS, (bit_length((uint64_t)level.count) + SPARE_BITS) / 2);
    int shift = (int)max64(0, span_bits - 2 * bits), mask = (1 << bits) - 1;
    uint64_t *from = level.from, *other = level.other;
    int64_t minor[BUCKETS], major[BUCKETS];
    memset(minor, 0, sizeof *minor << bits);
    memset(major, 0, sizeof *major << bits);
#define DIGITS(records, i) (((records)[(i)*width] - low) >> shift)
    for (int64_t i = 0; i < level.count; i++) {
        minor[DIGITS(from, i) & mask]++;
        major[DIGITS(from, i) >> bits]++;
    }
    counts_to_starts(minor, mask + 1);
    counts_to_starts(major, mask + 1);
    for (int64_t i = 0; i < level.count; i++)
        copy_record(other + minor[DIGITS(from, i) & mask]++ * width, from + i * width, width);
    for (int64_t i = 0; i < level.count; i++)
        copy_record(from + major[DIGITS(other, i) >> bits]++ * width, other + i * width, width);
    /* Long runs that the digits left tied get a level of their own. */
    for (int64_t i = 0; i + FEW < level.count && shift > 0; i += FEW) {
        uint64_t digits = DIGITS(from, i);
        if (DIGITS(from, i + FEW) != digits)
            continue;
        int64_t start = i;
        while (start > 0 && DIGITS(from, start - 1) == digits)
            start--;
        while (i + 1 < level.count && DIGITS(from, i + 1) == digits)
            i++;
        uint64_t *run = from + start * width;
        sort_level((Level){run, other + start * width, run, i + 1 - start, INT64_MAX}, width);
    }
#undef DIGITS
    insertion_sort(level.to, from, width, level.count);
}

INLINE void sort_level_of(Level level, int width)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (int64_t i = 0; i < level.count; i++) {
        uint64_t key = level.from[i * width];
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    if (level.count <= FEW || low == high)
        insertion_sort(level.to, level.from, width, level.count);
    else if (level.count * width <= CACHED_WORDS)
        finish_level(level, width, low, bit_length(high - low));
    else
        split_level(level, width, low, bit_length(high - low));
}

/* It nests at most 8 deep, since each level settles at least 10 bits. */
static void sort_level(Level level, int width)
{
    if (width == 1)
        sort_level_of(level, 1);
    else
        sort_level_of(level, 2);
}

void records_sort(uint64_t *records, uint64_t *spare, int width, int64_t count, int64_t wanted)
{
    sort_level((Level){records, spare, records, count, wanted}, width);
}

/* Merges the records before `middle` with those from it on. */
INLINE void merge(uint64_t *to, const uint64_t *from, int width, int64_t start, int64_t middle,
                  int64_t stop)
{
    int64_t left = start, right = middle, at = start;
    while (left < middle && right < stop) {
        int64_t takes_right = from[right * width] < from[left * width];
        copy_record(to + at++ * width, from + (left + ((right - left) & -takes_right)) * width,
                    width);
        right += takes_right;
        left += 1 - takes_right;
    }
    memcpy(to + at * width, from + (left < middle ? left : right) * width,
           (size_t)((stop - at) * width) * sizeof *to);
}

uint64_t *records_merge(uint64_t *records, uint64_t *spare, int width, int runs,
                        const int64_t *cuts)
{
    for (int64_t span = 1; span < runs; span *= 2) {
        for (int64_t run = 0; run < runs; run += 2 * span) {
            int64_t middle = cuts[min64(run + span, runs)],
                    stop = cuts[min64(run + 2 * span, runs)];
            if (width == 1)
                merge(spare, records, 1, cuts[run], middle, stop);
            else
                merge(spare, records, 2, cuts[run], middle, stop);
        }
        uint64_t *merged = spare;
        spare = records;
        records = merged;
    }
    return records;
}
