#include "ops/base/target.h"

#if defined(__x86_64__)

const Target targets[] = {{"sse2", 16, "-march=x86-64", "cinz"},
                          {"avx2", 32, "-march=haswell", "finz"},
                          {"avx512f", 64, "-march=skylake-avx512", "finz"}};

int target_detect(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return 0;
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq")
               ? 2
               : 1;
}

#elif defined(__aarch64__)

const Target targets[] = {{"advsimd", 16, "-march=armv8-a", "finz"}};

int target_detect(void)
{
    return 0;
}

#else
#error "Shale generates code for x86-64 and AArch64"
#endif
