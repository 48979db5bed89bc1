#include "cpu/softmax_loops.h"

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

static void pull_back(float *slopes, const float *weights, int64_t count) {
    float mean = 0;
#pragma omp simd reduction(+ : mean)
    for (int64_t i = 0; i < count; i++) mean += weights[i] * slopes[i];
#pragma omp simd
    for (int64_t i = 0; i < count; i++) slopes[i] = weights[i] * (slopes[i] - mean);
}

const softmax_loop_table ISA_NAME(softmax_loops) = {peak, exponentials, rescale, pull_back};
