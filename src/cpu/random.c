/* Random fills that use the twister's words as PyTorch's CPU generator does, so a seed gives the same numbers.
 *
 * A "draw" is 64 bits: two words, the high one first. float64 takes a draw for each number, and the narrower floats a
 * word, whose arithmetic is float32's. */
#include <math.h>

#include "core/integer.h"
#include "cpu/cpu.h"
#include "cpu/map_loops.h"
#include "cpu/twister.h"

enum { BATCH = 512, WIDE_RANGE = 1 << 28 };

/* A batch is made in one of these types, and then cast. */
typedef union {
    float singles[BATCH];
    double doubles[BATCH];
    int64_t integers[BATCH];
    uint8_t truths[BATCH];
} batch;

static uint64_t draw_at(const uint32_t *words, int64_t i) { return (uint64_t)words[2 * i] << 32 | words[2 * i + 1]; }
static int64_t low_53_bits(uint64_t draw) { return (int64_t)(draw & ((UINT64_C(1) << 53) - 1)); }

static void unit_singles(generator_state *state, float *out, int64_t count) {
    uint32_t words[BATCH];
    twister()->words(state, words, count);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = (float)(int32_t)(words[i] & 0xffffff) * 0x1p-24F;
}

static void unit_doubles(generator_state *state, double *out, int64_t count) {
    uint32_t words[2 * BATCH];
    twister()->words(state, words, 2 * count);
    for (int64_t i = 0; i < count; i++) out[i] = (double)low_53_bits(draw_at(words, i)) * 0x1p-53;
}

/* In the next two, a number that rounds up to the end of the range becomes its start. */
static void uniform_doubles(const random_args *args, double *out, int64_t count) {
    double low = args->from.a, high = args->from.b;
    unit_doubles(&args->generator->state, out, count);
    for (int64_t i = 0; (low != 0 || high != 1) && i < count; i++) {
        double value = fma(out[i], high - low, low);
        out[i] = value == high ? low : value;
    }
}

static void uniform_singles(const random_args *args, float *out, int64_t count) {
    float low = (float)args->from.a, high = (float)args->from.b;
    double span = high - low;
    unit_singles(&args->generator->state, out, count);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = (float)(out[i] * span + low);
    if (is_half(args->dtype)) {
        uint16_t rounded[BATCH];
        cast_array(rounded, args->dtype, out, TL_FLOAT32, count);
        cast_array(out, TL_FLOAT32, rounded, args->dtype, count);
        high = (float)scalar_cast((scalar){.real = high}, TL_FLOAT32, args->dtype).real;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = out[i] == high ? low : out[i];
}

/* Both take whole packs. */
static void normal_singles(const random_args *args, float *out, int64_t count) {
    unit_singles(&args->generator->state, out, count);
    map_loops()->box_muller(out, count, (float)args->from.a, (float)args->from.b);
}

static void normal_doubles(const random_args *args, double *out, int64_t count) {
    unit_doubles(&args->generator->state, out, count);
    for (double *u = out; u < out + count; u += PACK) {
        for (int j = 0; j < PACK / 2; j++) {
            double radius = sqrt(-2 * log(1 - u[j])), angle = 2 * M_PI * u[j + PACK / 2];
            u[j] = fma(radius * cos(angle), args->from.b, args->from.a);
            u[j + PACK / 2] = fma(radius * sin(angle), args->from.b, args->from.a);
        }
    }
}

static double next_normal(generator_state *state) {
    state->has_spare = !state->has_spare;
    if (!state->has_spare) return state->spare_normal;
    double u[2];
    unit_doubles(state, u, 2);
    double angle = 2 * M_PI * u[0], radius = sqrt(-2 * log1p(-u[1]));
    state->spare_normal = radius * sin(angle);
    return radius * cos(angle);
}

/* 1 where a float64 uniform number is below the probability. */
static void bernoulli(const random_args *args, uint8_t *out, int64_t count) {
    twister()->below(&args->generator->state, out, count, (int64_t)ceil(args->from.a * 0x1p53));
}

static void integers(const random_args *args, int64_t *out, int64_t count) {
    uint32_t words[2 * BATCH];
    uint64_t range = args->from.range, low = (uint64_t)args->from.low;
    bool wide = range == 0 || (range >= WIDE_RANGE && !args->from.one_word);
    twister()->words(&args->generator->state, words, wide ? 2 * count : count);
    for (int64_t i = 0; i < count; i++) {
        uint64_t number = !wide ? words[i] % (uint32_t)range : range ? draw_at(words, i) % range : draw_at(words, i);
        out[i] = (int64_t)(low + number);
    }
}

static bool in_packs(const random_args *args) {
    return args->from.kind == RANDOM_NORMAL && args->count >= PACK && !args->from.one_by_one;
}

/* Gives the dtype of what it has made. */
static tl_dtype make_batch(const random_args *args, batch *out, int64_t count) {
    bool wide = args->dtype == TL_FLOAT64;
    if (args->from.kind == RANDOM_BERNOULLI) {
        bernoulli(args, out->truths, count);
        return TL_BOOL;
    }
    if (args->from.kind == RANDOM_INTEGER) {
        integers(args, out->integers, count);
        return TL_INT64;
    }
    if (args->from.kind == RANDOM_NORMAL && !in_packs(args)) {
        for (int64_t i = 0; i < count; i++)
            out->doubles[i] = fma(next_normal(&args->generator->state), args->from.b, args->from.a);
        return TL_FLOAT64;
    }
    if (wide)
        (in_packs(args) ? normal_doubles : uniform_doubles)(args, out->doubles, count);
    else
        (in_packs(args) ? normal_singles : uniform_singles)(args, out->singles, count);
    return wide ? TL_FLOAT64 : TL_FLOAT32;
}

static void fill(const random_args *args, int64_t start, int64_t end) {
    _Alignas(64) batch values;
    for (; start < end; start += BATCH) {
        int64_t count = min64(BATCH, end - start);
        tl_dtype made = make_batch(args, &values, count);
        cast_array((char *)args->out + start * itemsize(args->dtype), args->dtype, &values, made, count);
    }
}

/* A ragged end is a fresh pack that overlaps the one before. float32 and float64 first waste the end's own numbers. */
static void fill_in_packs(const random_args *args) {
    int64_t rest = args->count % PACK;
    fill(args, 0, args->count - rest);
    if (rest == 0) return;
    uint32_t wasted[2 * PACK];
    twister()->words(&args->generator->state, wasted,
                     is_half(args->dtype)        ? 0
                     : args->dtype == TL_FLOAT64 ? 2 * rest
                                                 : rest);
    fill(args, args->count - PACK, args->count);
}

/* A word modulo a range near its own is biased, so a very long array takes draws, as a wide range of integers does. */
static void shuffle(generator_state *state, int64_t *out, int64_t count) {
    uint32_t words[2 * BATCH];
    bool wide = count >= WIDE_RANGE;
    for (int64_t i = 0; i < count; i++) out[i] = i;
    for (int64_t start = 0; start < count - 1; start += BATCH) {
        int64_t length = min64(BATCH, count - 1 - start);
        twister()->words(state, words, wide ? 2 * length : length);
        for (int64_t j = 0, i = start; j < length; j++, i++) {
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): i is below count
            uint64_t distance = wide ? draw_at(words, j) % (uint64_t)(count - i) : words[j] % (uint32_t)(count - i);
            int64_t moved = out[i + distance];
            out[i + distance] = out[i];
            out[i] = moved;
        }
    }
}

tl_status cpu_random(tl_stream *stream, const random_args *args) {
    (void)stream;
    if (args->from.kind == RANDOM_PERMUTATION)
        shuffle(&args->generator->state, args->out, args->count);
    else if (args->from.kind == RANDOM_BERNOULLI && args->dtype == TL_BOOL)
        bernoulli(args, args->out, args->count);
    else if (in_packs(args))
        fill_in_packs(args);
    else
        fill(args, 0, args->count);
    return TL_OK;
}
