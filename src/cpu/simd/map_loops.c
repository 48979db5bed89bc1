/* The loops of scalar.def's functions and of casts. Those that the table leaves out are never compiled. */
#include "cpu/map_loops.h"

#include "cpu/scalar_functions.h"
#include "cpu/simd/casts.h"
#include "cpu/simd/pack_loop.h"

#define NONE 0
#define FN(name, arity, result, floating, integer) \
    LOOP(name##_int64, int64_t, int64_t, integer)  \
    LOOP(name##_float32, float, float, floating) LOOP(name##_float64, double, double, floating)
#include "core/scalar.def"
#undef FN

/* Runs a loop that leaves gaps, and fills them. Its results wait apart, since `out` may be an argument. */
#define FILL_GAPS(name, real)                                                                                     \
    static __attribute__((noinline)) void name(tile_loop loop, tile_loop exact, int64_t count, void *out,         \
                                               tile_array x, tile_array y) {                                      \
        enum { PACKS = 16, STRETCH = PACKS * PACK };                                                              \
        for (; count > 0; count -= STRETCH, out = (real *)out + STRETCH) {                                        \
            _Alignas(64) real results[STRETCH];                                                                   \
            int length = count < STRETCH ? (int)count : STRETCH, gaps = 0;                                        \
            loop(length, results, &x, &y, &y);                                                                    \
            _Pragma("omp simd reduction(| : gaps)") for (int i = 0; i < length; i++) gaps |= isnan(results[i]);   \
            for (int i = 0; gaps && i < length; i++)                                                              \
                if (isnan(results[i]))                                                                            \
                    results[i] =                                                                                  \
                        (real)exactly(exact, ((real *)x.data)[x.step ? i : 0], ((real *)y.data)[y.step ? i : 0]); \
            memcpy(out, results, (size_t)(length + PACK - 1) / PACK * PACK * sizeof(real));                       \
            x.data = (real *)x.data + PACKS * x.step;                                                             \
            y.data = (real *)y.data + PACKS * y.step;                                                             \
        }                                                                                                         \
    }

static double exactly(tile_loop exact, double a, double b) {
    double result = a;
    if (!isnan(a)) exact(1, &result, &(tile_array){&a, 0}, &(tile_array){&b, 0}, &(tile_array){&b, 0});
    return result;
}

FILL_GAPS(fill_gaps_float32, float)
FILL_GAPS(fill_gaps_float64, double)

/* Vectors divide no integers. But those under 2^50 divide exactly as doubles, and a sum with WHOLE converts them. */
static __attribute__((noinline)) void divide_integers(scalar_fn fn, int64_t count, int64_t *out, const tile_array *x,
                                                      const tile_array *y) {
    const double WHOLE = 0x1.8p52;
    const uint64_t *as = x->data, *bs = y->data, LIMIT = 1ULL << 50;
    const int64_t a_step = x->step, b_step = y->step;
    uint64_t beyond = 0;
    for (int64_t i = 0; i < count; i += PACK, as += a_step, bs += b_step)
        _Pragma("omp simd reduction(| : beyond)") for (int j = 0; j < PACK; j++) beyond |=
            ((as[j] + LIMIT) | (bs[j] + LIMIT)) / (2 * LIMIT) | (bs[j] == 0);
    if (beyond) {
        scalar_loops[fn][LOOP_INT64](count, out, x, y, y);
        return;
    }
    const double floors = fn == FN_floor_divide || fn == FN_remainder, wants_rest = fn >= FN_fmod;
    as = x->data, bs = y->data;
    for (int64_t i = 0; i < count; i += PACK, as += a_step, bs += b_step) EACH_LANE(j, PACK) {
            double a = double_from_bits(as[j] + double_bits(WHOLE)) - WHOLE;
            double b = double_from_bits(bs[j] + double_bits(WHOLE)) - WHOLE;
            double nearest = a / b + WHOLE - WHOLE, rest = a - nearest * b;
            double quotient = nearest + (rest * (floors != 0 ? b : a) < 0 ? copysign(1, rest * b) : 0);
            out[i + j] =
                (int64_t)(double_bits((wants_rest != 0 ? a - quotient * b : quotient) + WHOLE) - double_bits(WHOLE));
        }
}

#define DIVIDED(name)                                                                                     \
    static inline void name##_divided(int64_t count, void *out, const tile_array *x, const tile_array *y, \
                                      const tile_array *z) {                                              \
        (void)z;                                                                                          \
        divide_integers(FN_##name, count, out, x, y);                                                     \
    }
#define FILLED(name, type, arity)                                                                                      \
    static inline void name##_filled_##type(int64_t count, void *out, const tile_array *x, const tile_array *y,        \
                                            const tile_array *z) {                                                     \
        (void)z;                                                                                                       \
        fill_gaps_##type(name##_##type, scalar_loops[FN_##name][LOOP_FLOAT64], count, out, *x, (arity) > 1 ? *y : *x); \
    }
#define FN(name, arity, result, floating, integer) \
    DIVIDED(name) FILLED(name, float32, arity) FILLED(name, float64, arity)
#include "core/scalar.def"
#undef FN

static void box_muller(float *values, int64_t count, float mean, float deviation) {
    const float rounder = 0x1.8p23F;
    for (float *u = values; u < values + count; u += PACK) {
        EACH_LANE(j, PACK / 2) {
            float radius = sqrtf(-2 * moderate_log(1 - u[j], 0, 0));
            float angle = (float)(2 * M_PI) * u[j + PACK / 2], shifted = 4 * u[j + PACK / 2] + rounder;
            float k = shifted - rounder, r = mul_add(k, -0x1.5110b4p-22F, mul_add(k, -0x1.921fbp0F, angle));
            u[j] = mul_add(radius * turned_sine(r, float_bits(shifted) + 1), deviation, mean);
            u[j + PACK / 2] = mul_add(radius * turned_sine(r, float_bits(shifted)), deviation, mean);
        }
    }
}

#define FN(name, arity, result, floating, integer)           \
    {HAS_VECTOR_INT64(FN_##name) ? name##_int64              \
     : IS_DIVISION(FN_##name)    ? name##_divided            \
                                 : NULL,                        \
     LEAVES_GAPS(FN_##name)          ? name##_filled_float32 \
     : HAS_VECTOR_FLOAT32(FN_##name) ? name##_float32        \
                                     : NULL,                 \
     LEAVES_WIDE_GAPS(FN_##name)     ? name##_filled_float64 \
     : HAS_VECTOR_FLOAT64(FN_##name) ? name##_float64        \
                                     : NULL},

const map_loop_table ISA_NAME(map_loops) = {
    .functions =
        {
#include "core/scalar.def"
        },
    .casts =
        {
            [TL_BOOL] = {[TL_BOOL] = same_8, [TL_INT64] = bool_to_i64, [TL_FLOAT32] = bool_to_f32},
            [TL_UINT8] = {[TL_UINT8] = same_8, [TL_INT64] = u8_to_i64, [TL_FLOAT32] = u8_to_f32},
            [TL_INT8] = {[TL_INT8] = same_8, [TL_INT64] = i8_to_i64},
            [TL_INT16] = {[TL_INT16] = same_16, [TL_INT64] = i16_to_i64},
            [TL_INT32] = {[TL_INT32] = same_32, [TL_INT64] = i32_to_i64},
            [TL_INT64] = {[TL_BOOL] = i64_to_bool,
                          [TL_UINT8] = i64_to_8,
                          [TL_INT8] = i64_to_8,
                          [TL_INT16] = i64_to_16,
                          [TL_INT32] = i64_to_32,
                          [TL_INT64] = same_64,
                          [TL_FLOAT32] = i64_to_f32,
                          [TL_FLOAT64] = i64_to_f64},
            [TL_FLOAT16] = {[TL_FLOAT16] = same_16, [TL_FLOAT32] = f16_to_f32},
            [TL_BFLOAT16] = {[TL_BFLOAT16] = same_16, [TL_FLOAT32] = bf16_to_f32},
            [TL_FLOAT32] = {[TL_BOOL] = f32_to_bool,
                            [TL_UINT8] = f32_to_8,
                            [TL_INT8] = f32_to_8,
                            [TL_INT64] = f32_to_i64,
                            [TL_FLOAT16] = f32_to_f16,
                            [TL_BFLOAT16] = f32_to_bf16,
                            [TL_FLOAT32] = same_32,
                            [TL_FLOAT64] = f32_to_f64},
            [TL_FLOAT64] =
                {[TL_BOOL] = f64_to_bool, [TL_INT64] = f64_to_i64, [TL_FLOAT32] = f64_to_f32, [TL_FLOAT64] = same_64},
        },
    .box_muller = box_muller,
};
