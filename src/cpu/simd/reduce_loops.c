/* The loops of reduce_typed.h for each math dtype. */
#include "cpu/reduce_loops.h"

#include <math.h>

#include "core/integer.h"

#if defined(ISA_AVX512)
#define VECTOR_BYTES 64
#elif defined(ISA_AVX2)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* Independent sums, enough to hide the latency of an addition. */
enum { CHAINS = 4 };

#define TYPED(name) name##_int64
#define NUMBER int64_t
#define WRAPPING uint64_t
#define LANE_INTEGER int64_t
#define FLOATING 0
#include "cpu/simd/reduce_typed.h"

#define TYPED(name) name##_float32
#define NUMBER float
#define WRAPPING float
#define LANE_INTEGER int32_t
#define FLOATING 1
#include "cpu/simd/reduce_typed.h"

#define TYPED(name) name##_float64
#define NUMBER double
#define WRAPPING double
#define LANE_INTEGER int64_t
#define FLOATING 1
#include "cpu/simd/reduce_typed.h"

const reduce_loop_table ISA_NAME(reduce_loops) = {{
    [LOOP_INT64] = {along_int64, down_int64, fold_int64},
    [LOOP_FLOAT32] = {along_float32, down_float32, fold_float32},
    [LOOP_FLOAT64] = {along_float64, down_float64, fold_float64},
}};
