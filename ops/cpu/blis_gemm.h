/* Matrix products by BLIS, straight on operands of any strides. */
#ifndef OPS_CPU_BLIS_GEMM_H
#define OPS_CPU_BLIS_GEMM_H

#include "ops/kernel/gemm.h"

extern const GemmProvider blis_provider;

#endif
