/* Gamma, Poisson and binomial samples. Each is a proposal and a test on float64 vectors, repeated for the rejected. */
#include <float.h>

#include "exec/loop.h"
#include "ops/op.h"

/* Gives a candidate for each element, and whether it is rejected. A NaN must not be, or it would be for ever. */
typedef tl_pair (*proposal)(tl_tensor *a, tl_tensor *b, tl_generator *generator);

static tl_tensor *as_vector(tl_tensor *t) { return tl_reshape(tl_cast(t, TL_FLOAT64), SHAPE(-1)); }
static tl_tensor *uniform_like(tl_tensor *t, tl_generator *generator) {
    return tl_rand(tl_sizes(t), generator, options_of(t));
}

/* In (0, 1], so that it has a logarithm. */
static tl_tensor *positive_like(tl_tensor *t, tl_generator *generator) {
    return tl_sub(num(1), uniform_like(t, generator));
}

/* A scope of its own, so that the test's temporaries are dead by the time that it runs. */
static tl_pair try_once(proposal propose, tl_tensor *a, tl_tensor *b, tl_generator *generator) {
    OP_RETURNING(tl_pair, "sample", a, b);
    return RESULT(propose(a, b, generator));
}

/* At least a fifth of the candidates pass each time, which bounds the depth and the work. */
static tl_tensor *try_until_passed(proposal propose, tl_tensor *a, tl_tensor *b, tl_generator *generator) {
    OP("sample", a, b);
    tl_pair tried = try_once(propose, a, b, generator);
    tl_tensors rejected = TL_TENSORS(tl_select(tl_nonzero(tried.second), 1, 0));
    NEED(rejected.items[0]);
    if (numel(rejected.items[0]) == 0) return RESULT(tried.first);
    tl_tensor *again = try_until_passed(propose, tl_index(a, rejected), tl_index(b, rejected), generator);
    return RESULT(tl_index_put_(tried.first, rejected, again, false));
}

static tl_tensor *sample(proposal propose, tl_tensor *a, tl_tensor *b, tl_generator *generator) {
    RETURNS(tl_tensor *);
    enum { PIECE = 1 << 18 };
    NEED(a && b);
    tl_tensor *y = tl_empty(sizes(a), options_of(a));
    for (int64_t start = 0; start < numel(a) && a->device.type != TL_META; start += PIECE) {
        int64_t count = min64(PIECE, numel(a) - start);
        tl_scope piece = tl_scope_begin(NULL);
        tl_tensor *drawn =
            try_until_passed(propose, tl_narrow(a, 0, start, count), tl_narrow(b, 0, start, count), generator);
        tl_status status = exec_copy(tl_narrow(y, 0, start, count), drawn);
        CHECK(tl_scope_end(piece) || status || exec_catch_up(a->device));
    }
    return y;
}

static tl_status check_parameter(tl_tensor *t, tl_tensor *valid, const char *wanted) {
    RETURNS(tl_status);
    REQUIRE(is_floating(t->dtype), TL_ERR_DTYPE, "expected floating-point parameters, got %s", dtype_str(t));
    int64_t all = 1;
    if (t->device.type != TL_META) CHECK(tl_item_integer(tl_all(all_copies(valid), TL_NO_INTS, false), &all));
    REQUIRE(all, TL_ERR_ARGUMENT, "%s", wanted);
    return TL_OK;
}

/* Gamma */

/* Marsaglia and Tsang's method for a concentration of d + 1/3, at least 1: d (1 + c x)^3 for a Gaussian x. */
static tl_pair propose_gamma(tl_tensor *d, tl_tensor *c, tl_generator *generator) {
    tl_tensor *x = tl_randn(sizes(d), generator, options_of(d));
    tl_tensor *u = positive_like(d, generator);
    tl_tensor *root = tl_add(num(1), tl_mul(c, x)), *cube = tl_mul(root, tl_square(root));
    tl_tensor *bound = tl_add(tl_mul(tl_square(x), num(0.5)), tl_mul(d, tl_add(tl_sub(num(1), cube), tl_log(cube))));
    return (tl_pair){tl_mul(d, cube), tl_logical_or(tl_le(root, num(0)), tl_gt(tl_log(u), bound))};
}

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

/* Below 1, a sample for a + 1 is scaled by u^(1/a). This gives the sample, in float64, and the logarithm of that scale,
 * which could underflow. */
static tl_pair gamma_and_log_scale(tl_tensor *concentration, tl_generator *generator) {
    RETURNS(tl_pair);
    tl_tensor *a = as_vector(tl_detach(concentration));
    CHECK(check_parameter(concentration, tl_logical_not(tl_lt(a, num(0))), "the concentration must not be negative"));
    tl_tensor *small = tl_lt(a, num(1)), *d = tl_sub(tl_add(a, small), num(1.0 / 3));
    tl_tensor *x = sample(propose_gamma, d, tl_rsqrt(tl_mul(d, num(9))), generator);
    tl_tensor *log_scale = tl_where(small, tl_div(tl_log(positive_like(a, generator)), a), num(0));
    return (tl_pair){tl_reshape(x, sizes(concentration)), tl_reshape(log_scale, sizes(concentration))};
}

tl_tensor *tl_standard_gamma(tl_tensor *concentration, tl_generator *generator) {
    OP("standard_gamma", concentration);
    tl_pair parts = gamma_and_log_scale(concentration, generator);
    tl_tensor *x = tl_maximum(tl_mul(parts.first, tl_exp(parts.second)), num(least_normal(concentration->dtype)));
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
    tl_pair parts = gamma_and_log_scale(concentration, generator);
    tl_tensor *x = tl_softmax(tl_add(tl_log(parts.first), parts.second), -1, TL_DTYPE_AUTO);
    double below_one = dtype == TL_FLOAT64   ? 0x1p-53
                       : dtype == TL_FLOAT32 ? 0x1p-24
                       : dtype == TL_FLOAT16 ? 0x1p-11
                                             : 0x1p-8;
    x = tl_cast(tl_clamp(x, num(least_normal(dtype)), num(1 - below_one)), dtype);
    return RESULT(record(x, dirichlet_grad, INPUTS(concentration), SAVE(concentration, x)));
}

/* Counts, by Stadlober's ratio of uniforms: floor(mean + 1/2 + width (v - 1/2) / u) passes if u^2 is no more than its
 * probability over that of the mode. */

static const double MOST_COUNTED = 1e12; /* beyond it the test would drown in the rounding of lgamma */

static tl_tensor *candidate_count(tl_tensor *mean, tl_tensor *variance, tl_tensor *u, tl_generator *generator) {
    tl_tensor *width =
        MAP(fma, tl_sqrt(tl_add(variance, num(0.5))), num(2 * sqrt(2 / M_E)), num(3 - 2 * sqrt(3 / M_E)));
    tl_tensor *v = tl_sub(uniform_like(mean, generator), num(0.5));
    return tl_floor(MAP(fma, width, tl_div(v, u), tl_add(mean, num(0.5))));
}

/* log(a! / b!) */
static tl_tensor *log_factorials(tl_tensor *a, tl_tensor *b) {
    return tl_sub(MAP(lgamma, tl_add(a, num(1))), MAP(lgamma, tl_add(b, num(1))));
}

/* Whether k fails, where the probability of k is in proportion to exp(k slope + rest) / k!, and `rest` is 0 at the
 * mode. */
static tl_tensor *rejects_count(tl_tensor *k, tl_tensor *mode, tl_tensor *slope, tl_tensor *rest, tl_tensor *u) {
    tl_tensor *log_ratio = tl_add(MAP(fma, tl_sub(k, mode), slope, rest), log_factorials(mode, k));
    return tl_logical_or(tl_lt(k, num(0)), tl_gt(tl_log(tl_square(u)), log_ratio));
}

static tl_pair propose_poisson(tl_tensor *rate, tl_tensor *log_rate, tl_generator *generator) {
    tl_tensor *u = positive_like(rate, generator);
    tl_tensor *k = candidate_count(rate, rate, u, generator);
    return (tl_pair){k, rejects_count(k, tl_floor(rate), log_rate, num(0), u)};
}

static tl_tensor *is_within(tl_tensor *x, double most) { return tl_logical_and(tl_ge(x, num(0)), tl_le(x, num(most))); }

tl_tensor *tl_poisson(tl_tensor *rate, tl_generator *generator) {
    OP("poisson", rate);
    NO_GRAD;
    tl_tensor *mean = as_vector(rate);
    CHECK(check_parameter(rate, is_within(mean, MOST_COUNTED), "the rate must be from 0 to 1e12"));
    return RESULT(
        tl_reshape(tl_cast(sample(propose_poisson, mean, tl_log(mean), generator), rate->dtype), sizes(rate)));
}

/* For p up to 1/2. */
static tl_pair propose_binomial(tl_tensor *n, tl_tensor *p, tl_generator *generator) {
    tl_tensor *q = tl_sub(num(1), p), *mean = tl_mul(n, p), *mode = tl_floor(tl_add(mean, p));
    tl_tensor *u = positive_like(n, generator);
    tl_tensor *k = candidate_count(mean, tl_mul(mean, q), u, generator);
    tl_tensor *rest = log_factorials(tl_sub(n, mode), tl_sub(n, k));
    return (tl_pair){k, tl_logical_or(tl_gt(k, n), rejects_count(k, mode, tl_log(tl_div(p, q)), rest, u))};
}

tl_tensor *tl_binomial(tl_tensor *count, tl_tensor *prob, tl_generator *generator) {
    OP("binomial", count, prob);
    NO_GRAD;
    tl_tensor *both = tl_add(count, prob);
    NEED(both);
    tl_tensor *n = tl_floor(as_vector(tl_expand(count, sizes(both)))), *p = as_vector(tl_expand(prob, sizes(both)));
    CHECK(check_parameter(count, is_within(n, MOST_COUNTED), "the count must be from 0 to 1e12"));
    CHECK(check_parameter(prob, is_within(p, 1), "the probability must be from 0 to 1"));
    tl_tensor *rarer = sample(propose_binomial, n, tl_minimum(p, tl_sub(num(1), p)), generator);
    tl_tensor *successes = tl_where(tl_gt(p, num(0.5)), tl_sub(n, rarer), rarer);
    return RESULT(tl_reshape(tl_cast(successes, both->dtype), sizes(both)));
}
