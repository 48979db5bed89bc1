#include "cpu/softmax_loops.h"

#include <float.h>

#include "core/integer.h"
#include "cpu/scalar_functions.h"

/* Partial sums are this long, which keeps a long row's total accurate. */
enum { STRETCH = 2048 };

static float peak(const float *x, int64_t count) {
    float top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < count; i++) top = x[i] > top ? x[i] : top;
    return top;
}

static float exponentials(float *y, const float *x, int64_t count, float shift) {
    float unkept[STRETCH];
    double total = 0;
    for (int64_t first = 0; first < count; first += STRETCH) {
        float sum = 0, *to = y ? y + first : unkept;
        int64_t length = min64(STRETCH, count - first);
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < length; i++) sum += to[i] = m_exp(x[first + i] - shift);
        total += sum;
    }
    return (float)total;
}

static void rescale(float *y, const float *x, int64_t count, float before, float factor, float after) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) y[i] = (x[i] - before) * factor - after;
}

/* The rows of attention are short, so their lanes are spelt out, and joined by halves. */
#define EACH_LANE(j) _Pragma("omp simd") for (int j = 0; (j) < SOFTMAX_UNIT; (j)++)
#define EACH_OF_HALVES(j, half)                                                        \
    _Pragma("GCC unroll 4") for (int half = SOFTMAX_UNIT / 2; (half) > 0; (half) /= 2) \
        _Pragma("omp simd") for (int j = 0; (j) < (half); (j)++)

static void hide(float *scores, const uint8_t *seen, int64_t count) {
    for (; count >= SOFTMAX_UNIT; count -= SOFTMAX_UNIT, scores += SOFTMAX_UNIT, seen += SOFTMAX_UNIT) {
        int32_t wide[SOFTMAX_UNIT];
        EACH_LANE(j) wide[j] = seen[j];
        EACH_LANE(j) scores[j] += wide[j] ? 0 : -INFINITY;
    }
    for (int j = 0; j < count % SOFTMAX_UNIT; j++) scores[j] += seen[j] ? 0 : -INFINITY;
}

static void weigh(float *scores, int64_t count) {
    const float least = -69; /* a weight under 1e-30 is 0, as its products would be subnormal and slow */
    float tops[SOFTMAX_UNIT], sums[SOFTMAX_UNIT] = {0};
    EACH_LANE(j) tops[j] = -FLT_MAX;
    for (float *x = scores; x < scores + count; x += SOFTMAX_UNIT)
        EACH_LANE(j) tops[j] = x[j] > tops[j] ? x[j] : tops[j];
    EACH_OF_HALVES(j, half) tops[j] = tops[j + half] > tops[j] ? tops[j + half] : tops[j];
    const float top = tops[0];
    for (float *x = scores; x < scores + count; x += SOFTMAX_UNIT) {
        EACH_LANE(j) {
            float gap = x[j] - top, weight = moderate_exp(gap < least ? 0 : gap);
            sums[j] += x[j] = gap < least ? 0 : weight;
        }
    }
    EACH_OF_HALVES(j, half) sums[j] += sums[j + half];
    const float factor = sums[0] == 0 ? 0 : 1 / sums[0];
    for (float *x = scores; x < scores + count; x += SOFTMAX_UNIT) EACH_LANE(j) x[j] *= factor;
}

static void drop(float *restrict x, const uint8_t *kept, int64_t count, float scale) {
    for (int64_t i = 0; i < count; i++) x[i] *= (float)kept[i] * scale;
}

static void pull_back(float *slopes, const float *weights, int64_t count) {
    float sums[SOFTMAX_UNIT] = {0};
    for (int64_t i = 0; i < count; i += SOFTMAX_UNIT) EACH_LANE(j) sums[j] += weights[i + j] * slopes[i + j];
    EACH_OF_HALVES(j, half) sums[j] += sums[j + half];
    const float mean = sums[0];
    for (int64_t i = 0; i < count; i += SOFTMAX_UNIT)
        EACH_LANE(j) slopes[i + j] = weights[i + j] * (slopes[i + j] - mean);
}

const softmax_loop_table ISA_NAME(softmax_loops) = {peak, exponentials, rescale, hide, weigh, drop, pull_back};
