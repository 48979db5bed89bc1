/* Activation functions. */
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"
#include "ops/sparse.h"

/* g where y is positive, else 0. It is linear in g, so it is its own gradient. */
static void relu_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *y = saved(b, 0);
    d[0] = record(MAP(where_positive, g, y), relu_grad, INPUTS(g), SAVE(y));
}

tl_tensor *tl_relu(tl_tensor *x) {
    IF_SPARSE(sparse_each("relu", tl_relu, x), x);
    OP("relu", x);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for a bool tensor");
    tl_tensor *y = MAP(relu, x);
    return RESULT(record(y, relu_grad, INPUTS(x), SAVE(y)));
}

/* A curve is a formula and its gradient, both in the math dtype. Only x is kept, and each pass is one kernel. */
typedef struct curve {
    tl_tensor *(*value)(tl_tensor *x, const struct curve *c);
    tl_tensor *(*gradient)(tl_tensor *g, tl_tensor *x, const struct curve *c);
    double a, b, c;
    bool takes_integers;
} curve;

static void curve_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const curve *c = b->attrs;
    d[0] = c->gradient(widened(g), widened(saved(b, 0)), c);
}

static tl_tensor *curve_values(tl_tensor *x, const curve *c) {
    NO_GRAD;
    return tl_cast(c->value(widened(x), c), x->dtype);
}

static tl_tensor *activate(const char *name, tl_tensor *x, curve c) {
    OP(name, x);
    if (!c.takes_integers || x->dtype == TL_BOOL) CHECK(check_floats(x));
    return RESULT(record(curve_values(x, &c), curve_grad, INPUTS(x), SAVE(x), ATTRS(c)));
}

#define VALUE(name) static tl_tensor *name(tl_tensor *x, __attribute__((unused)) const curve *c)
#define GRADIENT(name) static tl_tensor *name(tl_tensor *g, tl_tensor *x, __attribute__((unused)) const curve *c)

static tl_tensor *times(tl_tensor *x, double factor) { return factor == 1 ? x : tl_mul(x, num(factor)); }
static tl_tensor *plus(tl_tensor *x, double term) { return tl_add(x, num(term)); }
static tl_tensor *one_minus(tl_tensor *x) { return tl_sub(num(1), x); }

/* A bound in x's own kind of number, so that integers stay exact. */
static tl_tensor *bound(tl_tensor *x, double value) {
    return is_floating(tl_dtype_of(x)) ? num(value) : whole(real_to_int64(value));
}

static tl_tensor *zero_outside(tl_tensor *g, tl_tensor *x, double low, double high) {
    return tl_where(tl_logical_or(tl_le(x, num(low)), tl_ge(x, num(high))), num(0), g);
}

GRADIENT(leaky_gradient) { return tl_where(tl_gt(x, num(0)), g, times(g, c->a)); }
VALUE(leaky) { return leaky_gradient(x, x, c); }

tl_tensor *tl_leaky_relu(tl_tensor *x, double slope) {
    return activate("leaky_relu", x, (curve){leaky, leaky_gradient, .a = slope});
}

/* b x above zero, and a b (exp(c x) - 1) below. */
VALUE(exponential) { return tl_where(tl_gt(x, num(0)), times(x, c->b), times(tl_expm1(times(x, c->c)), c->a * c->b)); }

GRADIENT(exponential_gradient) {
    tl_tensor *below = times(tl_exp(times(tl_clamp(x, TL_NONE, num(0)), c->c)), c->a * c->b * c->c);
    return tl_mul(g, tl_where(tl_gt(x, num(0)), num(c->b), below));
}

tl_tensor *tl_elu(tl_tensor *x, double alpha) {
    return activate("elu", x, (curve){exponential, exponential_gradient, alpha, 1, 1, false});
}

tl_tensor *tl_selu(tl_tensor *x) {
    return activate("selu", x, (curve){exponential, exponential_gradient, SELU_ALPHA, SELU_SCALE, 1, false});
}

tl_tensor *tl_celu(tl_tensor *x, double alpha) {
    OP("celu", x);
    REQUIRE(alpha != 0, TL_ERR_ARGUMENT, "alpha must not be 0");
    return RESULT(activate("celu", x, (curve){exponential, exponential_gradient, alpha, 1, 1 / alpha, false}));
}

VALUE(clipped) { return tl_minimum(tl_maximum(x, bound(x, c->a)), bound(x, c->b)); }
GRADIENT(clipped_gradient) { return zero_outside(g, x, c->a, c->b); }

tl_tensor *tl_hardtanh(tl_tensor *x, double low, double high) {
    OP("hardtanh", x);
    REQUIRE(!(low > high), TL_ERR_VALUE, "min_val %g is greater than max_val %g", low, high);
    REQUIRE(x->dtype != TL_UINT8 || low >= 0, TL_ERR_ARGUMENT, "uint8 cannot take a negative limit");
    if (!is_floating(x->dtype)) high = fmin(high, ldexp(1, 8 * (int)itemsize(x->dtype) - (x->dtype != TL_UINT8)) - 1);
    return RESULT(activate("hardtanh", x, (curve){clipped, clipped_gradient, low, high, .takes_integers = true}));
}

tl_tensor *tl_relu6(tl_tensor *x) {
    return activate("relu6", x, (curve){clipped, clipped_gradient, 0, 6, .takes_integers = true});
}

VALUE(cut_off) { return tl_where(tl_le(x, bound(x, c->a)), bound(x, c->b), x); }
GRADIENT(cut_off_gradient) { return tl_where(tl_le(x, num(c->a)), num(0), g); }

tl_tensor *tl_threshold(tl_tensor *x, double threshold, double value) {
    return activate("threshold", x, (curve){cut_off, cut_off_gradient, threshold, value, .takes_integers = true});
}

static tl_tensor *ramp(tl_tensor *x) { return tl_clamp(plus(x, 3), num(0), num(6)); }

VALUE(hardsigmoid) { return tl_div(ramp(x), num(6)); }
GRADIENT(hardsigmoid_gradient) { return zero_outside(times(g, 1 / 6.0), x, -3, 3); }

tl_tensor *tl_hardsigmoid(tl_tensor *x) {
    return activate("hardsigmoid", x, (curve){hardsigmoid, hardsigmoid_gradient, .a = 0});
}

VALUE(hardswish) { return tl_div(tl_mul(x, ramp(x)), num(6)); }

GRADIENT(hardswish_gradient) {
    return tl_where(tl_le(x, num(-3)), num(0), tl_where(tl_lt(x, num(3)), tl_mul(g, plus(times(x, 1 / 3.0), 0.5)), g));
}

tl_tensor *tl_hardswish(tl_tensor *x) {
    return activate("hardswish", x, (curve){hardswish, hardswish_gradient, .a = 0});
}

VALUE(silu) { return tl_mul(x, tl_sigmoid(x)); }

GRADIENT(silu_gradient) {
    tl_tensor *gate = tl_sigmoid(x);
    return tl_mul(tl_mul(g, gate), plus(tl_mul(x, one_minus(gate)), 1));
}

tl_tensor *tl_silu(tl_tensor *x) { return activate("silu", x, (curve){silu, silu_gradient, .a = 0}); }

/* log(1 + exp(a x)) / a, and x itself from a x = b on. */
VALUE(softplus) {
    return tl_where(tl_gt(times(x, c->a), num(c->b)), x, times(tl_log1p(tl_exp(times(x, c->a))), 1 / c->a));
}

GRADIENT(softplus_gradient) {
    return tl_where(tl_gt(times(x, c->a), num(c->b)), g, tl_mul(g, tl_sigmoid(times(x, c->a))));
}

tl_tensor *tl_softplus(tl_tensor *x, double beta, double threshold) {
    OP("softplus", x);
    return RESULT(activate("softplus", autocast_float_on_gpu(x),
                           (curve){softplus, softplus_gradient, beta, threshold, 0, false}));
}

static tl_tensor *mish_gate(tl_tensor *x) { return tl_tanh(tl_neg(tl_logsigmoid(tl_neg(x)))); }

VALUE(mish) { return tl_mul(x, mish_gate(x)); }

GRADIENT(mish_gradient) {
    tl_tensor *gate = mish_gate(x);
    return tl_mul(g, tl_add(gate, tl_mul(tl_mul(x, tl_sigmoid(x)), one_minus(tl_square(gate)))));
}

tl_tensor *tl_mish(tl_tensor *x) { return activate("mish", x, (curve){mish, mish_gradient, .a = 0}); }

VALUE(logsigmoid) { return as_row_major(tl_sub(tl_minimum(x, num(0)), tl_log1p(tl_exp(tl_neg(tl_abs(x)))))); }
GRADIENT(logsigmoid_gradient) { return tl_mul(g, tl_sigmoid(tl_neg(x))); }

tl_tensor *tl_logsigmoid(tl_tensor *x) {
    return activate("logsigmoid", x, (curve){logsigmoid, logsigmoid_gradient, .a = 0});
}

/* The normal distribution's share below x, and a cheaper likeness of it. */
static const double CUBIC = 0.044715, BELL = M_2_SQRTPI * M_SQRT1_2;
static tl_tensor *half_up(tl_tensor *x) { return MAP(fma, x, num(0.5), num(0.5)); }
static tl_tensor *normal_share(tl_tensor *x) {
    return is_recording() ? times(plus(tl_erf(times(x, M_SQRT1_2)), 1), 0.5) : MAP(normal_share, x);
}

static tl_tensor *cubic_tanh(tl_tensor *x) { return tl_tanh(tl_mul(x, plus(times(tl_square(x), BELL * CUBIC), BELL))); }

VALUE(gelu) { return tl_mul(x, normal_share(x)); }
VALUE(tanh_gelu) { return tl_mul(x, half_up(cubic_tanh(x))); }

GRADIENT(gelu_gradient) {
    return tl_mul(g, tl_add_scaled(normal_share(x), tl_mul(x, tl_exp(times(tl_square(x), -0.5))), num(BELL / 2)));
}

GRADIENT(tanh_gelu_gradient) {
    tl_tensor *t = cubic_tanh(x), *inner = plus(times(tl_square(x), 3 * BELL * CUBIC), BELL);
    return tl_mul(times(g, 0.5), tl_add(plus(t, 1), tl_mul(tl_mul(x, one_minus(tl_square(t))), inner)));
}

tl_tensor *tl_gelu(tl_tensor *x, const char *approximate) {
    OP("gelu", x);
    int by_tanh;
    CHECK(CHOOSE(&by_tanh, TL_ERR_ARGUMENT, approximate, "none", "tanh"));
    return RESULT(activate(
        "gelu", x, by_tanh ? (curve){tanh_gelu, tanh_gelu_gradient, .a = 0} : (curve){gelu, gelu_gradient, .a = 0}));
}

GRADIENT(shrink_gradient) { return tl_where(tl_le(tl_abs(x), num(c->a)), num(0), g); }
VALUE(hardshrink) { return shrink_gradient(x, x, c); }
VALUE(softshrink) { return shrink_gradient(tl_sub(x, tl_copysign(num(c->a), x)), x, c); }

tl_tensor *tl_hardshrink(tl_tensor *x, double width) {
    return activate("hardshrink", x, (curve){hardshrink, shrink_gradient, .a = width});
}

tl_tensor *tl_softshrink(tl_tensor *x, double width) {
    OP("softshrink", x);
    REQUIRE(width >= 0 && width <= largest_finite(x->dtype), TL_ERR_ARGUMENT,
            "lambd must be 0 or more and fit %s, not %g", dtype_str(x), width);
    return RESULT(activate("softshrink", x, (curve){softshrink, shrink_gradient, .a = width}));
}

tl_tensor *tl_tanhshrink(tl_tensor *x) {
    OP("tanhshrink", x);
    return RESULT(tl_sub(x, tl_tanh(x)));
}

tl_tensor *tl_softsign(tl_tensor *x) {
    OP("softsign", x);
    return RESULT(tl_div(x, tl_add(tl_abs(x), whole(1))));
}

tl_tensor *tl_glu(tl_tensor *x, int64_t dim) {
    OP("glu", x);
    CHECK(check_floats(x) || wrap_dim(&dim, x->ndim));
    REQUIRE(size_at(x, dim) % 2 == 0, TL_ERR_SHAPE, "dimension %d of shape %s cannot be halved", (int)dim,
            shape_str(x));
    tl_tensors halves = tl_chunk(x, 2, dim);
    NEED(halves.items);
    return RESULT(tl_cast(tl_mul(halves.items[0], tl_sigmoid(widened(halves.items[1]))), x->dtype));
}

tl_tensor *tl_prelu(tl_tensor *x, tl_tensor *weight) {
    OP("prelu", x, weight);
    NEED((x = autocast_lower(x)) && (weight = autocast_lower(weight)));
    REQUIRE(x->dtype == weight->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(x), dtype_str(weight));
    REQUIRE(weight->ndim <= 1 && (numel(weight) == 1 || (x->ndim > 1 && numel(weight) == x->size[1])), TL_ERR_SHAPE,
            "the weight %s must hold one slope, or one for each channel of input %s", shape_str(weight), shape_str(x));
    return RESULT(tl_where(tl_gt(x, num(0)), x, tl_mul(x, laid_along(weight, 1, x->ndim))));
}

tl_tensor *tl_rrelu(tl_tensor *x, double lower, double upper, bool training) {
    OP("rrelu", x);
    REQUIRE(lower <= upper && isfinite(upper - lower), TL_ERR_ARGUMENT, "the slopes from %g to %g are no range", lower,
            upper);
    if (!training) return RESULT(tl_leaky_relu(x, (lower + upper) / 2));
    tl_tensor *slopes = tl_uniform_(tl_empty(sizes(x), options_of(x)), lower, upper, NULL);
    return RESULT(as_row_major(tl_where(tl_gt(x, num(0)), x, tl_mul(x, slopes))));
}
