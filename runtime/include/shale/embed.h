/* For codes that link Shale in: their own buffers, and compiled functions. Include <shale.h>, not
 * this file. */
#ifndef SHALE_EMBED_H
#define SHALE_EMBED_H

#include "shale/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The caller's buffers ---- */

/* One rank's block of an array, in memory. */
typedef struct {
    void *data; /* the block's first element, past any ghost cells */
    shale_type type;
    int ndim;
    int64_t shape[SHALE_MAX_DIMS];  /* of the whole array */
    int64_t offset[SHALE_MAX_DIMS]; /* where the block starts in it, from 0 */
    int64_t extent[SHALE_MAX_DIMS]; /* of the block; 0 is allowed */
    /* Positive, in elements. All 0 means C order with the ghost cells and no padding. */
    int64_t strides[SHALE_MAX_DIMS];
    int64_t ghosts[SHALE_MAX_DIMS]; /* cells on each side of the block; the same on all ranks */
    bool read_only;
    /* Optional: called once, when nothing refers to the block any more, or if adopting fails. */
    void (*release)(void *user);
    void *user;
} shale_buffer;

/* Communicates. Makes an array of the ranks' blocks, with no copy. They must tile the array with no
 * gap or overlap, as a grid on the mesh; a context opened on the Cartesian communicator has it.
 *
 * What is assigned to the array lands in the buffer. Shale reads and writes the block only inside
 * calls that evaluate, and only shale_halo_finish writes ghost cells; padding is never touched.
 * After shale_eval, shale_call or the end of the outermost scope, the buffer is up to date and no
 * pending work refers to it: the caller may read it, change it, or release the array and free it.
 */
shale_array shale_adopt(shale_context *cx, const shale_buffer *buffer);

/* Communicates. Evaluates `a`, which must not be a view, and lends this rank's block. Unless it is
 * `read_only`, the caller may write it, alike on ranks that hold replicas. Using `a` before
 * shale_unmap is an error. */
shale_status shale_map(shale_array a, bool read_only, shale_buffer *buffer);

/* Alike. Takes the block back. */
shale_status shale_unmap(shale_array a);

/* Communicates. Starts filling the ghost cells of an adopted array, corners included, from the
 * ranks that own them. `periodic` has an entry for each dimension, or is NULL for none; ghost cells
 * beyond an end that is not periodic are left alone. The block may change once this returns. */
shale_status shale_halo_start(shale_array a, const bool *periodic);

/* Communicates. Waits for the ghost cells. */
shale_status shale_halo_finish(shale_array a);

/* ---- Compiled functions ---- */

typedef struct shale_function shale_function;

#define SHALE_MAX_ARGUMENTS 64

/* Records a function's work on placeholders. It may assign to `arrays` and to `scalars`, which are
 * weak float64s. It stores up to SHALE_MAX_ARGUMENTS arrays in `results` and returns their number.
 * It may read other arrays, but neither assign to them nor ask for any value.
 *
 * Its draws advance: each call draws what running it once more would have. The function takes over
 * the next 2^40 draws of each generator, which skips them and need not outlive the trace. */
typedef int shale_traced(const shale_array *arrays, const shale_array *scalars,
                         shale_array *results, void *user);

/* Communicates. Traces `trace` once, for arrays like `examples`, then plans, compiles and
 * allocates all that its runs need. NULL after an error. */
shale_function *shale_compile(shale_context *cx, int array_count, const shale_array *examples,
                              int scalar_count, shale_traced *trace, void *user);

/* Communicates. Runs the function on arrays that have the examples' types and shapes; adopted ones
 * need their blocks and strides too. The `scalars` that the function assigns to are written
 * back. `results` gets new handles, and may be NULL.
 *
 * The ranks first agree on the function, the arrays and the scalars that it reads. If they differ,
 * or a rank is short of memory, all get the error and no array has changed. */
shale_status shale_call(shale_function *function, const shale_array *arrays, double *scalars,
                        shale_array *results);

/* Communicates. Whether the arrays are enough like the examples for a call, and no option has been
 * set since. If nothing is pending it sends nothing. */
bool shale_function_fits(const shale_function *function, const shale_array *arrays);

/* Local. How many results a call gives, and the function's plan as text that lasts as it does. */
int shale_function_result_count(const shale_function *function);
const char *shale_function_plan(const shale_function *function);

/* Local. Frees a function. shale_close frees those that are left. */
void shale_function_free(shale_function *function);

#ifdef __cplusplus
}
#endif
#endif
