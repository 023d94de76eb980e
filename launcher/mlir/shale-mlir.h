/* Runs MLIR programs on Shale's arrays. Link with `pkg-config --libs shale-mlir`.
 *
 *     shale_mlir_module *module = shale_mlir_load(comm, "model.mlir");
 *     shale_mlir_call(cx, module, "main", 1, &x, 1, &y);
 *     shale_mlir_free(module);
 *
 * The labels on the functions are those of <shale.h>. */
#ifndef SHALE_MLIR_H
#define SHALE_MLIR_H

#include <shale.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A parsed and verified program, or the reason why there is none. It never changes, and it belongs
 * to no context. NULL is a module too: the one that could not be allocated. */
typedef struct shale_mlir_module shale_mlir_module;

/* Local. Parses and verifies `size` bytes, which it copies. Messages call the text `name`. */
shale_mlir_module *shale_mlir_parse(const char *name, const char *text, size_t size);

/* Communicates. As shale_mlir_parse for a file, which rank 0 of `comm` reads and shares. All ranks
 * get the same error. With MPI_COMM_NULL it is local, and needs no MPI. */
shale_mlir_module *shale_mlir_load(MPI_Comm comm, const char *path);

/* Local. */
void shale_mlir_free(shale_mlir_module *module);

/* Local. SHALE_OK and "", or why the text was refused: "file:line:column: error: cause", then the
 * line and a caret. */
shale_status shale_mlir_error(const shale_mlir_module *module);
const char *shale_mlir_message(const shale_mlir_module *module);

/* Local. The module's sdy.mesh in the form that shale_open takes, or NULL if it has none. A context
 * fits the module if its mesh has these axes, of any sizes. */
const char *shale_mlir_mesh(const shale_mlir_module *module);

/* The type of an argument or a result. A scalar has no dimensions. */
typedef struct {
    shale_type type;
    int ndim;                      /* -1 if unranked */
    int64_t shape[SHALE_MAX_DIMS]; /* -1 where dynamic */
    const char *spec;              /* its sdy.sharding as shale_shard takes it, or NULL */
} shale_mlir_type;

typedef struct {
    int argument_count, result_count;
    const shale_mlir_type *arguments, *results;
} shale_mlir_signature;

/* Local. The signature of the function `name`, such as "main", or NULL if the module does not
 * define one. It lasts as long as the module. */
const shale_mlir_signature *shale_mlir_find(const shale_mlir_module *module, const char *name);

/* Communicates. Records a call of the function `name`, and gives new arrays in the caller's scope.
 * It waits only where the program branches on data, takes an offset from data or checks a result.
 * The arguments stay as they are. Errors, the module's own included, go to the context. */
shale_status shale_mlir_call(shale_context *cx, const shale_mlir_module *module, const char *name,
                             int argument_count, const shale_array *arguments, int result_count,
                             shale_array *results);

#ifdef __cplusplus
}
#endif
#endif
