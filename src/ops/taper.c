/* The windows that taper a signal's frames. They are worked out in float64. */
#include "ops/create.h"

/* A window with no values yet, and how far each entry is from the middle, which is `reach` from the ends. */
typedef struct {
    tl_tensor *result, *distance;
    double reach;
} taper;

static taper begin(int64_t length, bool periodic, tl_options options) {
    RETURNS(taper);
    tl_tensor *t = blank(SHAPE(length), options, tl_default_dtype());
    NEED(t);
    REQUIRE(is_floating(t->dtype), TL_ERR_DTYPE, "a window must be floating point, not %s", dtype_str(t));
    double reach = (double)(length - !periodic) / 2;
    return (taper){t, tl_sub(tl_cast(counting(length, t->device), TL_FLOAT64), num(reach)), reach};
}

static tl_tensor *finish(taper w, tl_tensor *values, tl_options options) {
    RETURNS(tl_tensor *);
    NEED(w.result);
    CHECK(exec_copy(w.result, numel(w.result) == 1 ? num(1) : values));
    return finished(w.result, options);
}

tl_tensor *tl_cosine_sum_window(int64_t length, bool periodic, const double *weights, int count, tl_options options) {
    OP("cosine_sum_window", NO_TENSORS);
    REQUIRE(weights && count > 0, TL_ERR_VALUE, "the coefficients cannot be empty");
    taper w = begin(length, periodic, options);
    tl_tensor *sum = num(weights[0]);
    for (int k = 1; k < count; k++)
        sum = MAP(fma, tl_cos(tl_mul(w.distance, num(k * M_PI / w.reach))), num(weights[k]), sum);
    return RESULT(finish(w, sum, options));
}

tl_tensor *tl_hamming_window(int64_t length, bool periodic, double alpha, double beta, tl_options options) {
    OP("hamming_window", NO_TENSORS);
    return RESULT(tl_cosine_sum_window(length, periodic, (double[]){alpha, beta}, 2, options));
}

tl_tensor *tl_blackman_window(int64_t length, bool periodic, tl_options options) {
    OP("blackman_window", NO_TENSORS);
    return RESULT(tl_cosine_sum_window(length, periodic, (double[]){0.42, 0.5, 0.08}, 3, options));
}

tl_tensor *tl_bartlett_window(int64_t length, bool periodic, tl_options options) {
    OP("bartlett_window", NO_TENSORS);
    taper w = begin(length, periodic, options);
    return RESULT(finish(w, tl_sub(num(1), tl_div(tl_abs(w.distance), num(w.reach))), options));
}

/* I0(x) / I0(beta), from the scaled functions, which cannot overflow. */
tl_tensor *tl_kaiser_window(int64_t length, bool periodic, double beta, tl_options options) {
    OP("kaiser_window", NO_TENSORS);
    taper w = begin(length, periodic, options);
    tl_tensor *top =
        tl_full(SCALAR_SHAPE, num(fabs(beta)), (tl_options){.dtype = TL_FLOAT64, .device = tl_device_of(w.result)});
    tl_tensor *x = tl_mul(tl_sqrt(tl_sub(num(1), tl_square(tl_div(w.distance, num(w.reach))))), top);
    return RESULT(finish(w, tl_mul(tl_div(tl_i0e(x), tl_i0e(top)), tl_exp(tl_sub(x, top))), options));
}

tl_tensor *tl_gaussian_window(int64_t length, bool periodic, double std, tl_options options) {
    OP("gaussian_window", NO_TENSORS);
    REQUIRE(std > 0, TL_ERR_VALUE, "std must be positive, not %g", std);
    taper w = begin(length, periodic, options);
    return RESULT(finish(w, tl_exp(tl_div(tl_square(w.distance), num(-2 * std * std))), options));
}

tl_tensor *tl_sine_window(int64_t length, bool periodic, tl_options options) {
    OP("sine_window", NO_TENSORS);
    taper w = begin(length, periodic, options);
    return RESULT(finish(w, tl_cos(tl_mul(w.distance, num(M_PI / (2 * w.reach + 1)))), options));
}

tl_tensor *tl_exponential_window(int64_t length, bool periodic, double center, double tau, tl_options options) {
    OP("exponential_window", NO_TENSORS);
    REQUIRE(tau > 0, TL_ERR_VALUE, "tau must be positive, not %g", tau);
    REQUIRE(periodic || isnan(center), TL_ERR_VALUE, "a symmetric window cannot be given a center");
    taper w = begin(length, periodic, options);
    tl_tensor *distance = isnan(center) ? w.distance : tl_add(w.distance, num(w.reach - center));
    return RESULT(finish(w, tl_exp(tl_div(tl_abs(distance), num(-tau))), options));
}
