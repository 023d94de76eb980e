/* A stable radix sort from the most significant end. Each level spreads its records over the range
 * that their keys really span, so equal and clustered keys cost no empty passes. */
#include "runtime/routines/keys.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    FEW = 24,        /* records that are left to insertion */
    DIGIT_BITS = 11, /* at most */
};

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

static void sort_level(uint64_t *from, uint64_t *other, uint64_t *to, int width, int64_t count,
                       int64_t wanted);

/* Sorts `from` into `to`, which is either `from` or `other`. */
INLINE void sort_level_of(uint64_t *from, uint64_t *other, uint64_t *to, int width, int64_t count,
                          int64_t wanted)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (int64_t i = 0; i < count; i++) {
        low = from[i * width] < low ? from[i * width] : low;
        high = from[i * width] > high ? from[i * width] : high;
    }
    if (count <= FEW || low == high) {
        insertion_sort(to, from, width, count);
        return;
    }
    int bits = (int)min64(DIGIT_BITS, 65 - __builtin_clzll((uint64_t)count));
    int shift = (int)max64(0, 64 - __builtin_clzll(high - low) - bits);
    int buckets = (int)((high - low) >> shift) + 1;
    int64_t ends[1 << DIGIT_BITS], largest = 0;
    memset(ends, 0, (size_t)buckets * sizeof *ends);
    for (int64_t i = 0; i < count; i++)
        ends[(from[i * width] - low) >> shift]++;
    for (int64_t bucket = 0, total = 0; bucket < buckets; bucket++) {
        int64_t size = ends[bucket];
        largest = max64(largest, size);
        ends[bucket] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++)
        copy_record(other + ends[(from[i * width] - low) >> shift]++ * width, from + i * width,
                    width);

    /* Stretches of small buckets are nearly in order, and one pass of insertion finishes them. */
    int64_t done = 0, start = largest > FEW ? 0 : count;
    for (int bucket = 0; start < min64(count, wanted); start = ends[bucket++]) {
        if (ends[bucket] - start <= FEW)
            continue;
        insertion_sort(to + done * width, other + done * width, width, start - done);
        done = ends[bucket];
        sort_level(other + start * width, from + start * width, to + start * width, width,
                   done - start, wanted - start);
    }
    insertion_sort(to + done * width, other + done * width, width, start - done);
}

/* It nests at most 11 deep, since each level settles at least 6 bits. */
static void sort_level(uint64_t *from, uint64_t *other, uint64_t *to, int width, int64_t count,
                       int64_t wanted)
{
    if (width == 1)
        sort_level_of(from, other, to, 1, count, wanted);
    else
        sort_level_of(from, other, to, 2, count, wanted);
}

void records_sort(uint64_t *records, uint64_t *spare, int width, int64_t count, int64_t wanted)
{
    sort_level(records, spare, records, width, count, wanted);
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
