/* Matrix products by BLIS, straight on strided operands. */
#ifndef OPS_KERNEL_GEMM_H
#define OPS_KERNEL_GEMM_H

#include "ops/kernel/loops.h"

/* Does what the stage's kernel would with these buffers and arguments. Returns the number of BLIS
 * calls: 0 if alpha is 0, since BLIS would then hide the operands' NaNs. */
int64_t gemm_run(const Stage *stage, const Product *product, char *const *buffers,
                 const int64_t *arguments);

/* For timing: multiplies the first two of three square matrices in `matrices` into the third. */
void gemm_square(int side, double *matrices);

const char *gemm_version(void);

/* BLIS's name for the kernels that it picked for this CPU. */
const char *gemm_architecture(void);

#endif
