/* Gamma, Poisson and binomial samples. Each is a map of its parameters and a key, which core/draw_math.h defines. */
#include <float.h>

#include "core/special_math.h"
#include "ops/order.h"

/* A different key for each element: the low 53 bits of a random start plus its position times a random odd step. They
 * are float64, and so the map is. */
static tl_tensor *keys_for(tl_ints size, tl_device device, tl_generator *generator) {
    tl_tensor *words = tl_random_(exec_empty(SHAPE(2), TL_INT64, device), 0, TL_ABSENT, generator);
    tl_tensor *positions = exec_positions(size, dense_strides(size, row_major_order()).items, device);
    tl_tensor *odd = MAP(bitwise_or, tl_expand(tl_select(words, 0, 1), size), whole(1));
    tl_tensor *keys = MAP(add, MAP(mul, positions, odd), tl_select(words, 0, 0));
    return tl_cast(MAP(bitwise_and, keys, whole(((int64_t)1 << 53) - 1)), TL_FLOAT64);
}

static tl_status check_parameter(tl_tensor *t, tl_tensor *valid, const char *wanted) {
    RETURNS(tl_status);
    REQUIRE(is_floating(t->dtype), TL_ERR_DTYPE, "expected floating-point parameters, got %s", dtype_str(t));
    return check_all(valid, wanted);
}

/* Gamma */

static void no_second_gradient(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)b, (void)g, (void)d;
    tl_fail(TL_ERR_UNSUPPORTED, "the gamma and beta distributions have no second derivative by a concentration");
}

tl_tensor *tl_standard_gamma_slope(tl_tensor *concentration, tl_tensor *x) {
    OP("standard_gamma_slope", concentration, x);
    tl_tensor *slope = MAP(gamma_slope, concentration, x);
    return RESULT(record(slope, no_second_gradient, INPUTS(concentration, x)));
}

tl_tensor *tl_dirichlet_slope(tl_tensor *x, tl_tensor *concentration, tl_tensor *total) {
    OP("dirichlet_slope", x, concentration, total);
    tl_tensor *slope = MAP(beta_slope, x, concentration, MAP(sub, total, concentration));
    return RESULT(record(MAP(div, slope, MAP(sub, num(1), x)), no_second_gradient, INPUTS(x, concentration, total)));
}

static void gamma_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_standard_gamma_slope(saved(b, 0), saved(b, 1)));
}

static double least_normal(tl_dtype dtype) {
    return dtype == TL_FLOAT64 ? DBL_MIN : dtype == TL_FLOAT16 ? 0x1p-14 : FLT_MIN;
}

/* In float64. */
static tl_tensor *gamma_draws(tl_tensor *concentration, int flags, tl_generator *generator) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    CHECK(check_parameter(concentration, tl_logical_not(tl_lt(concentration, num(0))),
                          "the concentration must not be negative"));
    tl_tensor *keys = keys_for(sizes(concentration), concentration->device, generator);
    if (concentration->dtype != TL_FLOAT64) flags |= DRAW_SINGLE;
    return as_row_major(MAP(draw_gamma, concentration, keys, num(flags)));
}

tl_tensor *tl_standard_gamma(tl_tensor *concentration, tl_generator *generator) {
    OP("standard_gamma", concentration);
    tl_tensor *x = tl_maximum(gamma_draws(concentration, 0, generator), num(least_normal(concentration->dtype)));
    x = tl_cast(x, concentration->dtype);
    return RESULT(record(x, gamma_grad, INPUTS(concentration), SAVE(concentration, x)));
}

/* Each share keeps its own quantile, and the others make room in proportion: Jankowiak and Obermeyer's gradient. */
static void dirichlet_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *a = widened(saved(b, 0)), *x = widened(saved(b, 1));
    tl_tensor *slope = tl_dirichlet_slope(x, a, tl_sum(a, SHAPE(-1), true, TL_DTYPE_AUTO));
    if (a && size_at(a, a->ndim - 1) == 1) slope = num(0); /* the only share is always 1 */
    d[0] = tl_mul(slope, tl_sub(g, tl_sum(tl_mul(x, g), SHAPE(-1), true, TL_DTYPE_AUTO)));
}

tl_tensor *tl_dirichlet(tl_tensor *concentration, tl_generator *generator) {
    OP("dirichlet", concentration);
    tl_dtype dtype = concentration->dtype;
    tl_tensor *x = tl_softmax(gamma_draws(concentration, DRAW_LOGARITHM, generator), -1, TL_DTYPE_AUTO);
    double below_one = dtype == TL_FLOAT64   ? 0x1p-53
                       : dtype == TL_FLOAT32 ? 0x1p-24
                       : dtype == TL_FLOAT16 ? 0x1p-11
                                             : 0x1p-8;
    x = tl_cast(tl_clamp(x, num(least_normal(dtype)), num(1 - below_one)), dtype);
    return RESULT(record(x, dirichlet_grad, INPUTS(concentration), SAVE(concentration, x)));
}

/* Counts */

static tl_tensor *is_within(tl_tensor *x, double most) {
    return tl_logical_and(tl_ge(x, num(0)), tl_le(tl_cast(x, TL_FLOAT64), num(most)));
}

tl_tensor *tl_poisson(tl_tensor *rate, tl_generator *generator) {
    OP("poisson", rate);
    NO_GRAD;
    CHECK(check_parameter(rate, is_within(rate, MOST_COUNTED), "the rate must be from 0 to 1e12"));
    tl_tensor *keys = keys_for(sizes(rate), rate->device, generator);
    return RESULT(as_row_major(tl_cast(MAP(draw_poisson, rate, keys), rate->dtype)));
}

tl_tensor *tl_binomial(tl_tensor *count, tl_tensor *prob, tl_generator *generator) {
    OP("binomial", count, prob);
    NO_GRAD;
    tl_tensor *both = tl_add(count, prob);
    NEED(both);
    CHECK(check_parameter(count, is_within(count, MOST_COUNTED), "the count must be from 0 to 1e12"));
    CHECK(check_parameter(prob, is_within(prob, 1), "the probability must be from 0 to 1"));
    tl_tensor *keys = keys_for(sizes(both), both->device, generator);
    return RESULT(as_row_major(tl_cast(MAP(draw_binomial, count, prob, keys), both->dtype)));
}
