#include "ops/base/target.h"

#include <stdbool.h>

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)
#define FAMILY(prefix) EXPANDED(prefix())

#if defined(__x86_64__)

/* Unless told, GCC packs lane-by-lane operations for AVX-512 into half-width instructions. */
const Target targets[] = {
    {"sse2", 16, "-march=x86-64", FAMILY(MATH_UNFUSED)},
    {"avx2", 32, "-march=haswell", FAMILY(MATH_FUSED)},
    {"avx512f", 64, "-march=skylake-avx512 -mprefer-vector-width=512", FAMILY(MATH_FUSED)}};

int target_detect(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return 0;
    bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
    return has_avx512 ? 2 : 1;
}

#elif defined(__aarch64__)

const Target targets[] = {{"advsimd", 16, "-march=armv8-a", FAMILY(MATH_FUSED)}};

int target_detect(void)
{
    return 0;
}

#else
#error "Shale generates code for x86-64 and AArch64"
#endif

const int target_count = sizeof targets / sizeof *targets;
