/* Operations of the caller's own. Include <shale.h>, not this file. */
#ifndef SHALE_CUSTOM_H
#define SHALE_CUSTOM_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Alike. An element-wise operation given as a C expression in a, b and c, such as "a * exp(-b)".
 * Its one to three operands are broadcast and converted to `type`, which is also the result's;
 * SHALE_AUTO is their common type. It fuses like any other, and needs the C compiler. `name`, an
 * identifier, shows in plans and in the compiler's complaints. */
shale_array shale_custom_map(const char *name, const char *expression, shale_type type, int count,
                             const shale_array *operands);

/* One rank's part of an array: dense, in C order, and possibly empty. */
typedef struct {
    void *data;
    shale_type type;
    int ndim;
    int64_t shape[SHALE_MAX_DIMS];                         /* of the whole array */
    int64_t start[SHALE_MAX_DIMS], extent[SHALE_MAX_DIMS]; /* of this part */
} shale_block;

#define SHALE_MAX_BLOCK_OPERANDS 8

typedef struct {
    const char *name;
    /* Fills `result` from the read-only operands, and returns NULL, or else a message that becomes
     * every rank's error. It runs at evaluation, on each rank whose result block is not empty. It
     * must not call Shale, and must give equal results for equal blocks. */
    const char *(*run)(int count, const shale_block *operands, const shale_block *result,
                       void *user);
    void (*release)(void *user); /* optional: called once, when `run` is no longer needed */
    void *user;
    shale_type type; /* of the result; SHALE_AUTO is the first operand's */
    int whole_count; /* the axes that no block is cut along */
    const int *whole_axes;
    const int64_t *shape; /* of the result, or NULL: the first operand's but along whole axes */
} shale_block_operation;

/* Alike. Applies a callback to each rank's blocks. The result, and each operand that matches the
 * first in all but the whole axes, are cut as the first is. Other operands arrive whole. */
shale_array shale_custom_blocks(const shale_block_operation *operation, int count,
                                const shale_array *operands);

#ifdef __cplusplus
}
#endif
#endif
