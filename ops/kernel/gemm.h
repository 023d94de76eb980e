/* A provider of matrix products: a library, and what the planner must know to keep it fast. */
#ifndef OPS_KERNEL_GEMM_H
#define OPS_KERNEL_GEMM_H

#include "ops/kernel/program.h"

typedef struct {
    const char *name;
    /* It runs at full speed when the inner extent is a multiple of this, or just under one. */
    int64_t panel_depth;
    /* Each call packs its operands anew. A tile of this many rows pays for packing the other... */
    int64_t tile_rows;
    /* ...and a product is cut into tiles only if a side that they leave whole is this narrow. */
    int64_t narrow_side;

    /* The bytes of `workspace` that `run` needs. */
    size_t (*workspace_size)(const Product *product);
    /* Does what the stage's kernel would with these buffers and arguments, on one thread. Returns
     * how many library calls it made, or 0 if it leaves the work to the kernel. */
    int64_t (*run)(const Stage *stage, const Product *product, char *const *buffers,
                   const int64_t *arguments, char *workspace);
    /* Multiplies at[0] by at[1] into at[2], each with its strides over `domain`, in elements. Only
     * the product's dimensions are looked at. */
    void (*run_strided)(Type type, const Shape *domain, const Product *product, char *const at[3],
                        const int64_t *const strides[3]);
    /* For timing: multiplies the first two of three square matrices into the third. */
    void (*run_square)(int side, double *matrices);

    const char *(*version)(void);
    const char *(*architecture)(void); /* its name for the kernels that it picked */
} GemmProvider;

#endif
