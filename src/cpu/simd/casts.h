/* The loops of casts. A compiler would size its vectors by a pack of the narrower type, so elements of one or two bytes
 * pass through 32 bits, by one instruction where there is one. */
#ifndef TALLOW_CPU_SIMD_CASTS_H
#define TALLOW_CPU_SIMD_CASTS_H

#include <math.h>

#include "core/dtype.h"
#include "cpu/simd/pack_loop.h"

#if defined(ISA_AVX2) || defined(ISA_AVX512)
#include <immintrin.h>
#endif

ALWAYS_INLINE void widen_pack(int32_t *to, const void *from, size_t bytes, bool is_signed) {
#if defined(ISA_AVX512)
    _mm512_storeu_si512(to, bytes == 1 ? (is_signed ? _mm512_cvtepi8_epi32(_mm_loadu_si128(from))
                                                    : _mm512_cvtepu8_epi32(_mm_loadu_si128(from)))
                                       : (is_signed ? _mm512_cvtepi16_epi32(_mm256_loadu_si256(from))
                                                    : _mm512_cvtepu16_epi32(_mm256_loadu_si256(from))));
#elif defined(ISA_AVX2)
    for (int j = 0; j < PACK; j += 8) {
        const void *half = (const char *)from + j * bytes;
        __m128i x = bytes == 1 ? _mm_loadl_epi64(half) : _mm_loadu_si128(half);
        _mm256_storeu_si256((void *)(to + j), bytes == 1
                                                  ? (is_signed ? _mm256_cvtepi8_epi32(x) : _mm256_cvtepu8_epi32(x))
                                                  : (is_signed ? _mm256_cvtepi16_epi32(x) : _mm256_cvtepu16_epi32(x)));
    }
#else
    EACH_LANE(j, PACK)
    to[j] = bytes == 1 ? (is_signed ? ((const int8_t *)from)[j] : ((const uint8_t *)from)[j])
                       : (is_signed ? ((const int16_t *)from)[j] : ((const uint16_t *)from)[j]);
#endif
}

/* Keeps the low bytes. */
ALWAYS_INLINE void narrow_pack(void *to, const uint32_t *from, size_t bytes) {
#if defined(ISA_AVX512)
    if (bytes == 1) _mm_storeu_si128(to, _mm512_cvtepi32_epi8(_mm512_loadu_si512(from)));
    if (bytes == 2) _mm256_storeu_si256(to, _mm512_cvtepi32_epi16(_mm512_loadu_si512(from)));
#elif defined(ISA_AVX2)
    __m256i low_bytes = _mm256_set1_epi32(bytes == 1 ? UINT8_MAX : UINT16_MAX);
    __m256i first = _mm256_loadu_si256((const void *)from) & low_bytes,
            second = _mm256_loadu_si256((const void *)(from + 8)) & low_bytes;
    __m256i all = _mm256_permute4x64_epi64(_mm256_packus_epi32(first, second), 0xd8);
    if (bytes == 1)
        _mm_storeu_si128(to, _mm_packus_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
    if (bytes == 2) _mm256_storeu_si256(to, all);
#else
    if (bytes == 1) EACH_LANE(j, PACK)((uint8_t *)to)[j] = (uint8_t)from[j];
    if (bytes == 2) EACH_LANE(j, PACK)((uint16_t *)to)[j] = (uint16_t)from[j];
#endif
}

#define WIDENING(name, from, to, formula)                                                                       \
    static void name(int64_t count, void *out, const tile_array *x, const tile_array *y, const tile_array *z) { \
        (void)y, (void)z;                                                                                       \
        const from *as = x->data;                                                                               \
        for (int64_t i = 0, a_step = x->step; i < count; i += PACK, as += a_step) {                             \
            int32_t wide[PACK];                                                                                 \
            widen_pack(wide, as, sizeof(from), (from)-1 < 1);                                                   \
            EACH_LANE(j, PACK) {                                                                                \
                int32_t a = wide[j];                                                                            \
                ((to *)out + i)[j] = (to)(formula);                                                             \
            }                                                                                                   \
        }                                                                                                       \
    }

#define NARROWING(name, from, to, formula)                                                                      \
    static void name(int64_t count, void *out, const tile_array *x, const tile_array *y, const tile_array *z) { \
        (void)y, (void)z;                                                                                       \
        const from *as = x->data;                                                                               \
        for (int64_t i = 0, a_step = x->step; i < count; i += PACK, as += a_step) {                             \
            uint32_t wide[PACK];                                                                                \
            EACH_LANE(j, PACK) {                                                                                \
                from a = as[j];                                                                                 \
                wide[j] = (uint32_t)(formula);                                                                  \
            }                                                                                                   \
            narrow_pack((to *)out + i, wide, sizeof(to));                                                       \
        }                                                                                                       \
    }

LOOP(same_8, uint8_t, uint8_t, a)
LOOP(same_16, uint16_t, uint16_t, a)
LOOP(same_32, uint32_t, uint32_t, a)
LOOP(same_64, uint64_t, uint64_t, a)
WIDENING(bool_to_f32, uint8_t, float, a != 0)
WIDENING(bool_to_i64, uint8_t, int64_t, a != 0)
WIDENING(u8_to_f32, uint8_t, float, a)
WIDENING(u8_to_i64, uint8_t, int64_t, a)
WIDENING(i8_to_i64, int8_t, int64_t, a)
WIDENING(i16_to_i64, int16_t, int64_t, a)
LOOP(i32_to_i64, int32_t, int64_t, a)
NARROWING(i64_to_bool, int64_t, uint8_t, a != 0)
NARROWING(i64_to_8, int64_t, uint8_t, a)
NARROWING(i64_to_16, int64_t, uint16_t, a)
LOOP(i64_to_32, int64_t, uint32_t, a)
LOOP(i64_to_f32, int64_t, float, a)
LOOP(i64_to_f64, int64_t, double, a)
WIDENING(bf16_to_f32, uint16_t, float, float_from_bits((uint32_t)a << 16))
NARROWING(f32_to_bool, float, uint8_t, a != 0)
NARROWING(f32_to_8, float, uint8_t, (int32_t)(fabsf(a) < 0x1p31F ? a : 0)) /* larger floats are multiples of 256 */
LOOP(f32_to_i64, float, int64_t, fabsf(a) < 0x1p63F ? a : -0x1p63F)
NARROWING(f32_to_bf16, float, uint16_t, rounded_to_bfloat16(a))
LOOP(f32_to_f64, float, double, a)
NARROWING(f64_to_bool, double, uint8_t, a != 0)
LOOP(f64_to_i64, double, int64_t, fabs(a) < 0x1p63 ? a : -0x1p63)
LOOP(f64_to_f32, double, float, a)

#if defined(__F16C__)
static void f16_to_f32(int64_t count, void *out, const tile_array *a, const tile_array *b, const tile_array *c) {
    (void)b, (void)c;
    const uint16_t *from = a->data;
    for (int64_t i = 0, a_step = a->step; i < count; i += PACK, from += a_step)
        for (int j = 0; j < PACK; j += 8)
            _mm256_storeu_ps((float *)out + i + j, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + j))));
}

static void f32_to_f16(int64_t count, void *out, const tile_array *a, const tile_array *b, const tile_array *c) {
    (void)b, (void)c;
    const float *from = a->data;
    for (int64_t i = 0, a_step = a->step; i < count; i += PACK, from += a_step)
        for (int j = 0; j < PACK; j += 8)
            _mm_storeu_si128((__m128i *)((uint16_t *)out + i + j),
                             _mm256_cvtps_ph(_mm256_loadu_ps(from + j), _MM_FROUND_TO_NEAREST_INT));
}
#else
LOOP(f16_to_f32, uint16_t, float, float16_to_float(a))
LOOP(f32_to_f16, float, uint16_t, float_to_float16(a))
#endif

#endif
