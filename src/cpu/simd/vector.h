/* One register of `real`s, for loops that are written once for every instruction set and for both precisions.
 * The file that includes this defines REAL_BITS as 32 or 64. */
#ifndef TALLOW_CPU_SIMD_VECTOR_H
#define TALLOW_CPU_SIMD_VECTOR_H

#include "core/dtype.h"
#include "core/integer.h"

#if defined(ISA_AVX512)
#include <immintrin.h>
#define VECTOR_BITS 512
#define VECTOR_REGISTERS 32
#elif defined(ISA_AVX2)
#include <immintrin.h>
#define VECTOR_BITS 256
#define VECTOR_REGISTERS 16
#elif defined(ISA_NEON)
#include <arm_neon.h>
#define VECTOR_BITS 128
#define VECTOR_REGISTERS 32
#else
#define VECTOR_BITS 128
#define VECTOR_REGISTERS 16
#endif

#if REAL_BITS == 64
typedef double real;
typedef int64_t lane_integer;
#define BY_PRECISION(single, twice) twice
#else
typedef float real;
typedef int32_t lane_integer;
#define BY_PRECISION(single, twice) single
#endif

#define LANES (VECTOR_BITS / BY_PRECISION(32, 64))

typedef real vector __attribute__((vector_size(VECTOR_BITS / 8)));
typedef lane_integer integers __attribute__((vector_size(VECTOR_BITS / 8))); /* also what a comparison gives */

/* An array of vectors stays in registers if its function is INLINE, its bounds constants and its loops UNROLLED. */
#define INLINE static inline __attribute__((always_inline))
#if defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* It does no arithmetic, so that any bits get through. */
INLINE vector splat(real value) {
    lane_integer bits;
    memcpy(&bits, &value, sizeof bits);
    return (vector)(bits + (integers){0});
}

INLINE vector load(const real *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(real *to, vector value) { memcpy(to, &value, sizeof value); }

/* a b + c, rounded once where the instruction set can. */
INLINE vector multiply_add(vector a, vector b, vector c) {
#if defined(ISA_AVX512)
    return BY_PRECISION(_mm512_fmadd_ps, _mm512_fmadd_pd)(a, b, c);
#elif defined(ISA_AVX2)
    return BY_PRECISION(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, c);
#elif defined(ISA_NEON)
    return BY_PRECISION(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}

/* These two touch only the first `count` lanes in memory, for a count from 1 to LANES. The others load as 0.
 * Whole vectors go without a mask, which on AMD's processors slows both the access and the prefetcher. */
#if defined(ISA_AVX512)
INLINE vector load_part(const real *from, int64_t count) {
    if (count == LANES) return load(from);
    return BY_PRECISION(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)((1U << count) - 1, from);
}

INLINE void store_part(real *to, vector value, int64_t count) {
    if (count == LANES)
        store(to, value);
    else
        BY_PRECISION(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(to, (1U << count) - 1, value);
}
#elif defined(ISA_AVX2)
INLINE __m256i first_lanes(int64_t count) {
    __m256i words = _mm256_set1_epi32((int)count * BY_PRECISION(1, 2));
    return _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vector load_part(const real *from, int64_t count) {
    if (count == LANES) return load(from);
    return BY_PRECISION(_mm256_maskload_ps, _mm256_maskload_pd)(from, first_lanes(count));
}

INLINE void store_part(real *to, vector value, int64_t count) {
    if (count == LANES)
        store(to, value);
    else
        BY_PRECISION(_mm256_maskstore_ps, _mm256_maskstore_pd)(to, first_lanes(count), value);
}
#else
static __attribute__((noinline, unused)) void copy_lanes(void *to, const void *from, int64_t count) {
    memcpy(to, from, count * sizeof(real));
}

INLINE vector load_part(const real *from, int64_t count) {
    if (count == LANES) return load(from);
    real lanes[LANES] = {0};
    copy_lanes(lanes, from, count);
    return load(lanes);
}

INLINE void store_part(real *to, vector value, int64_t count) {
    real lanes[LANES];
    store(count == LANES ? to : lanes, value);
    if (count < LANES) copy_lanes(to, lanes, count);
}
#endif

INLINE vector choose(integers condition, vector yes, vector no) {
    return (vector)((condition & (integers)yes) | (~condition & (integers)no));
}

INLINE integers lane_numbers(void) {
    static const lane_integer numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    integers first;
    memcpy(&first, numbers, sizeof first);
    return first;
}

/* Lane i takes lane from[i]. */
INLINE vector permuted(vector value, integers from) {
#if !defined(__clang__)
    return __builtin_shuffle(value, from);
#elif defined(ISA_AVX512)
    return BY_PRECISION(_mm512_permutexvar_ps, _mm512_permutexvar_pd)((__m512i)from, value);
#elif defined(ISA_AVX2) && REAL_BITS == 32
    return _mm256_permutevar8x32_ps(value, (__m256i)from);
#else
    vector moved = value;
    UNROLLED for (int i = 0; i < LANES; i++) moved[i] = value[from[i]];
    return moved;
#endif
}

INLINE vector swap_lanes(vector value, int64_t bits) { return permuted(value, lane_numbers() ^ (lane_integer)bits); }

#define ZIP_2(n) (n), (n) + LANES
#define ZIP_4(n) ZIP_2(n), ZIP_2((n) + 1)
#define ZIP_8(n) ZIP_4(n), ZIP_4((n) + 2)
#define ZIP_16(n) ZIP_8(n), ZIP_8((n) + 4)
#if VECTOR_BITS == 512
#define ZIP_LANES BY_PRECISION(ZIP_16, ZIP_8)
#elif VECTOR_BITS == 256
#define ZIP_LANES BY_PRECISION(ZIP_8, ZIP_4)
#else
#define ZIP_LANES BY_PRECISION(ZIP_4, ZIP_2)
#endif

/* Lanes of a and b in turn, from lane `first` on. */
#if defined(__clang__)
#define ZIP(a, b, first) __builtin_shufflevector(a, b, ZIP_LANES(first))
#else
#define ZIP(a, b, first) __builtin_shuffle(a, b, (integers){ZIP_LANES(first)})
#endif

/* Every other lane of a, and then of b. */
INLINE vector even_lanes(vector a, vector b) {
#if defined(__clang__)
    vector even;
    UNROLLED for (int i = 0; i < LANES; i++) even[i] = (i < LANES / 2 ? a : b)[2 * i % LANES];
    return even;
#else
    return __builtin_shuffle(a, b, 2 * lane_numbers());
#endif
}

INLINE void transpose_square(vector rows[LANES]) {
    UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vector zipped[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = ZIP(rows[i], rows[i + LANES / 2], 0);
            zipped[2 * i + 1] = ZIP(rows[i], rows[i + LANES / 2], LANES / 2);
        }
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

/* Halves the lanes of a and of b by adding them in pairs, and gives what is left of each in turn. */
INLINE vector fold(vector a, vector b) { return ZIP(a, b, 0) + ZIP(a, b, LANES / 2); }

/* The sum of the lanes of each of four vectors. */
INLINE void sum_lanes(real sums[4], const vector values[4]) {
    vector even = fold(values[0], values[2]), odd = fold(values[1], values[3]), all = fold(even, odd);
    UNROLLED for (int width = 4; width < LANES; width *= 2) all = fold(all, all);
    UNROLLED for (int i = 0; i < 4; i++) sums[i] = LANES == 2 ? (i % 2 ? odd : even)[i / 2] : all[i * LANES / 4];
}

/* A vector from float16 or bfloat16, which must be a constant. */
INLINE vector load_halves(const uint16_t *from, tl_dtype dtype) {
#if defined(ISA_AVX512) && REAL_BITS == 32
    __m256i bits = _mm256_loadu_si256((const void *)from);
    if (dtype == TL_FLOAT16) return _mm512_cvtph_ps(bits);
    return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16);
#elif defined(ISA_AVX2) && REAL_BITS == 32
    __m128i bits = _mm_loadu_si128((const void *)from);
    if (dtype == TL_FLOAT16) return _mm256_cvtph_ps(bits);
    return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16);
#elif defined(ISA_NEON) && REAL_BITS == 32
    uint16x4_t bits = vld1_u16(from);
    if (dtype == TL_FLOAT16) return vcvt_f32_f16(vreinterpret_f16_u16(bits));
    return (vector)vshll_n_u16(bits, 16);
#else
    real lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = dtype == TL_FLOAT16 ? float16_to_float(from[i]) : bfloat16_to_float(from[i]);
    return load(lanes);
#endif
}

#endif
