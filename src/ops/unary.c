/* Elementwise functions of one tensor. */
#include "ops/sparse.h"

enum {
    KEEP_NOTHING = 0,
    KEEP_INPUT = 1,
    KEEP_RESULT = 2,
    NEEDS_RANGE = 4, /* under autocast on a GPU it runs in float32 */
    KEEPS_ZERO = 8,  /* so it takes sparse tensors */
};

static tl_tensor *unary(const char *name, scalar_fn fn, grad_rule rule, int traits, tl_tensor *x) {
    if (traits & KEEPS_ZERO && is_sparse(x)) {
        OP_WITH_SPARSE(name, x);
        x = merged(x);
        return RESULT(with_values(x, unary(name, fn, rule, traits, values_of(x))));
    }
    OP(name, x);
    if (traits & NEEDS_RANGE) x = autocast_float_on_gpu(x);
    tl_tensor *y = op_map(fn, TL_TENSORS(x));
    return RESULT(record(y, rule, INPUTS(x), SAVE(traits & KEEP_INPUT ? x : traits & KEEP_RESULT ? y : TL_NONE)));
}

static tl_tensor *not_for_bools(const char *name, scalar_fn fn, grad_rule rule, int traits, tl_tensor *x) {
    OP_WITH_SPARSE(name, x);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE,
            "not defined for a bool tensor; to invert a mask, use ~ or logical_not()");
    return RESULT(unary(name, fn, rule, traits, x));
}

/* What `unary` saved. */
static tl_tensor *kept(const backward *b) { return widened(saved(b, 0)); }

static tl_tensor *one_minus_square(tl_tensor *x) { return tl_sub(num(1), tl_mul(x, x)); }
static tl_tensor *one_plus_square(tl_tensor *x) { return tl_add(tl_mul(x, x), num(1)); }
static tl_tensor *bell(tl_tensor *x) { return tl_mul(tl_exp(tl_neg(tl_mul(x, x))), num(M_2_SQRTPI)); }

#define RULE(name) static void name(__attribute__((unused)) const backward *b, tl_tensor *g, tl_tensor **d)

RULE(flat_grad) { d[0] = tl_zeros_like(g, (tl_options){0}, TL_PRESERVE_FORMAT); }
tl_tensor *tl_sign(tl_tensor *x) { return unary("sign", FN_sign, flat_grad, KEEPS_ZERO, x); }
tl_tensor *tl_floor(tl_tensor *x) { return not_for_bools("floor", FN_floor, flat_grad, KEEPS_ZERO, x); }
tl_tensor *tl_ceil(tl_tensor *x) { return not_for_bools("ceil", FN_ceil, flat_grad, KEEPS_ZERO, x); }
tl_tensor *tl_trunc(tl_tensor *x) { return not_for_bools("trunc", FN_trunc, flat_grad, KEEPS_ZERO, x); }
tl_tensor *tl_round(tl_tensor *x) { return not_for_bools("round", FN_round, flat_grad, KEEPS_ZERO, x); }

RULE(neg_grad) { d[0] = tl_neg(g); }
tl_tensor *tl_neg(tl_tensor *x) { return not_for_bools("neg", FN_neg, neg_grad, KEEPS_ZERO, x); }

RULE(abs_grad) { d[0] = tl_mul(g, tl_sgn(tl_saved(b->node, 0))); }
tl_tensor *tl_abs(tl_tensor *x) { return not_for_bools("abs", FN_abs, abs_grad, KEEP_INPUT | KEEPS_ZERO, x); }

RULE(sqrt_grad) { d[0] = tl_div(g, tl_mul(kept(b), num(2))); }
tl_tensor *tl_sqrt(tl_tensor *x) { return unary("sqrt", FN_sqrt, sqrt_grad, KEEP_RESULT | KEEPS_ZERO, x); }

RULE(rsqrt_grad) { d[0] = tl_mul(tl_mul(g, num(-0.5)), tl_pow(kept(b), num(3))); }
tl_tensor *tl_rsqrt(tl_tensor *x) { return unary("rsqrt", FN_rsqrt, rsqrt_grad, KEEP_RESULT | NEEDS_RANGE, x); }

RULE(exp_grad) { d[0] = tl_mul(g, kept(b)); }
tl_tensor *tl_exp(tl_tensor *x) { return unary("exp", FN_exp, exp_grad, KEEP_RESULT | NEEDS_RANGE, x); }

RULE(exp2_grad) { d[0] = tl_mul(tl_mul(g, kept(b)), num(M_LN2)); }
tl_tensor *tl_exp2(tl_tensor *x) { return unary("exp2", FN_exp2, exp2_grad, KEEP_RESULT, x); }

RULE(expm1_grad) { d[0] = tl_mul(g, tl_add(kept(b), num(1))); }
tl_tensor *tl_expm1(tl_tensor *x) {
    return unary("expm1", FN_expm1, expm1_grad, KEEP_RESULT | NEEDS_RANGE | KEEPS_ZERO, x);
}

RULE(log_grad) { d[0] = tl_div(g, kept(b)); }
tl_tensor *tl_log(tl_tensor *x) { return unary("log", FN_log, log_grad, KEEP_INPUT | NEEDS_RANGE, x); }

RULE(log2_grad) { d[0] = tl_div(g, tl_mul(kept(b), num(M_LN2))); }
tl_tensor *tl_log2(tl_tensor *x) { return unary("log2", FN_log2, log2_grad, KEEP_INPUT | NEEDS_RANGE, x); }

RULE(log10_grad) { d[0] = tl_div(g, tl_mul(kept(b), num(M_LN10))); }
tl_tensor *tl_log10(tl_tensor *x) { return unary("log10", FN_log10, log10_grad, KEEP_INPUT | NEEDS_RANGE, x); }

RULE(log1p_grad) { d[0] = tl_div(g, tl_add(kept(b), num(1))); }
tl_tensor *tl_log1p(tl_tensor *x) {
    return unary("log1p", FN_log1p, log1p_grad, KEEP_INPUT | NEEDS_RANGE | KEEPS_ZERO, x);
}

RULE(sigmoid_grad) { d[0] = tl_mul(tl_mul(g, tl_sub(num(1), kept(b))), kept(b)); }
tl_tensor *tl_sigmoid(tl_tensor *x) { return unary("sigmoid", FN_sigmoid, sigmoid_grad, KEEP_RESULT, x); }

RULE(sin_grad) { d[0] = tl_mul(g, tl_cos(kept(b))); }
tl_tensor *tl_sin(tl_tensor *x) { return unary("sin", FN_sin, sin_grad, KEEP_INPUT | KEEPS_ZERO, x); }

RULE(cos_grad) { d[0] = tl_mul(g, tl_neg(tl_sin(kept(b)))); }
tl_tensor *tl_cos(tl_tensor *x) { return unary("cos", FN_cos, cos_grad, KEEP_INPUT, x); }

RULE(tan_grad) { d[0] = tl_mul(g, one_plus_square(kept(b))); }
tl_tensor *tl_tan(tl_tensor *x) { return unary("tan", FN_tan, tan_grad, KEEP_RESULT | NEEDS_RANGE | KEEPS_ZERO, x); }

RULE(asin_grad) { d[0] = tl_mul(g, tl_rsqrt(one_minus_square(kept(b)))); }
tl_tensor *tl_asin(tl_tensor *x) { return unary("asin", FN_asin, asin_grad, KEEP_INPUT | NEEDS_RANGE | KEEPS_ZERO, x); }

RULE(acos_grad) { d[0] = tl_mul(g, tl_neg(tl_rsqrt(one_minus_square(kept(b))))); }
tl_tensor *tl_acos(tl_tensor *x) { return unary("acos", FN_acos, acos_grad, KEEP_INPUT | NEEDS_RANGE, x); }

RULE(atan_grad) { d[0] = tl_div(g, one_plus_square(kept(b))); }
tl_tensor *tl_atan(tl_tensor *x) { return unary("atan", FN_atan, atan_grad, KEEP_INPUT | KEEPS_ZERO, x); }

RULE(sinh_grad) { d[0] = tl_mul(g, tl_cosh(kept(b))); }
tl_tensor *tl_sinh(tl_tensor *x) { return unary("sinh", FN_sinh, sinh_grad, KEEP_INPUT | NEEDS_RANGE | KEEPS_ZERO, x); }

RULE(cosh_grad) { d[0] = tl_mul(g, tl_sinh(kept(b))); }
tl_tensor *tl_cosh(tl_tensor *x) { return unary("cosh", FN_cosh, cosh_grad, KEEP_INPUT | NEEDS_RANGE, x); }

RULE(tanh_grad) { d[0] = tl_mul(g, one_minus_square(kept(b))); }
tl_tensor *tl_tanh(tl_tensor *x) { return unary("tanh", FN_tanh, tanh_grad, KEEP_RESULT | KEEPS_ZERO, x); }

RULE(asinh_grad) { d[0] = tl_mul(g, tl_rsqrt(one_plus_square(kept(b)))); }
tl_tensor *tl_asinh(tl_tensor *x) { return unary("asinh", FN_asinh, asinh_grad, KEEP_INPUT | KEEPS_ZERO, x); }

/* One root of x^2 - 1 would have the wrong sign in the left half of the complex plane. */
RULE(acosh_grad) {
    tl_tensor *x = kept(b);
    d[0] = is_complex(g->dtype) ? tl_div(g, tl_mul(tl_sqrt(tl_sub(x, num(1))), tl_sqrt(tl_add(x, num(1)))))
                                : tl_mul(g, tl_rsqrt(tl_sub(tl_square(x), num(1))));
}

tl_tensor *tl_acosh(tl_tensor *x) { return unary("acosh", FN_acosh, acosh_grad, KEEP_INPUT, x); }

RULE(atanh_grad) { d[0] = tl_div(g, one_minus_square(kept(b))); }
tl_tensor *tl_atanh(tl_tensor *x) { return unary("atanh", FN_atanh, atanh_grad, KEEP_INPUT | KEEPS_ZERO, x); }

RULE(erf_grad) { d[0] = tl_mul(g, bell(kept(b))); }
tl_tensor *tl_erf(tl_tensor *x) { return unary("erf", FN_erf, erf_grad, KEEP_INPUT | KEEPS_ZERO, x); }

RULE(erfc_grad) { d[0] = tl_mul(g, tl_neg(bell(kept(b)))); }
tl_tensor *tl_erfc(tl_tensor *x) { return unary("erfc", FN_erfc, erfc_grad, KEEP_INPUT, x); }

RULE(erfinv_grad) { d[0] = tl_div(g, bell(tl_erfinv(kept(b)))); }
tl_tensor *tl_erfinv(tl_tensor *x) {
    return unary("erfinv", FN_erfinv, erfinv_grad, KEEP_INPUT | NEEDS_RANGE | KEEPS_ZERO, x);
}

RULE(reciprocal_grad) { d[0] = tl_mul(tl_neg(g), tl_square(kept(b))); }

tl_tensor *tl_reciprocal(tl_tensor *x) {
    OP("reciprocal", x);
    x = autocast_float_on_gpu(x);
    tl_tensor *y = MAP(div, whole(1), x);
    return RESULT(record(y, reciprocal_grad, INPUTS(x), SAVE(y)));
}

tl_tensor *tl_square(tl_tensor *x) {
    OP_WITH_SPARSE("square", x);
    return RESULT(tl_pow(x, whole(2)));
}

tl_tensor *tl_frac(tl_tensor *x) {
    OP("frac", x);
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    return RESULT(tl_sub(x, MAP(trunc, x)));
}

tl_tensor *tl_round_to(tl_tensor *x, int64_t decimals) {
    OP("round", x);
    if (decimals == 0) return RESULT(tl_round(x));
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "decimals need a floating point tensor, not %s", dtype_str(x));
    tl_tensor *scale = num(pow(10, fabs((double)decimals)));
    tl_tensor *y = decimals > 0 ? tl_div(tl_round(tl_mul(widened(x), scale)), scale)
                                : tl_mul(tl_round(tl_div(widened(x), scale)), scale);
    return RESULT(tl_cast(y, x->dtype));
}

/* Near zero, where the quotient is 0 / 0, the start of its series has the right derivatives. */
tl_tensor *tl_sinc(tl_tensor *x) {
    OP("sinc", x);
    tl_tensor *angle = tl_mul(widened_float(x), num(M_PI)), *zero = tl_eq(angle, num(0));
    tl_tensor *safe = tl_where(zero, num(1), angle), *series = tl_sub(num(1), tl_div(tl_square(angle), num(6)));
    return RESULT(tl_cast(tl_where(zero, series, tl_div(tl_sin(safe), safe)), float_dtype(x->dtype)));
}
