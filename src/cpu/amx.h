/* Products of bfloat16 on Intel's matrix unit. */
#ifndef TALLOW_CPU_AMX_H
#define TALLOW_CPU_AMX_H

#include "cpu/gemm.h"

/* Whether the compiler's assembler can be expected to know the instructions. */
#if defined(__x86_64__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define HAS_AMX 1
#else
#define HAS_AMX 0
#endif

/* As gemm, only if cpu_has_amx, for plain matrices and a dense c. It leaves the epilogue to the caller. Subnormal
 * numbers count as 0. */
tl_status amx_gemm(const gemm_problem *problem);

#endif
