/* The special functions that core/special_math.h computes: Bessel's and Airy's, the incomplete gamma functions, zeta,
 * the normal quantile and the orthogonal polynomials. A family holds its own derivatives. */
#include "core/special_math.h"
#include "ops/op.h"

typedef struct {
    int which, order;
} member;

static tl_tensor *values_of(int which, tl_tensor *a, tl_tensor *b) {
    if (which == BESSEL_I_SCALED) return MAP(scaled_i, a, b);
    scalar_fn fn = which <= BESSEL_Y        ? FN_bessel
                   : which <= AIRY          ? FN_scaled_bessel
                   : which <= GAMMA_DENSITY ? FN_igamma
                                            : FN_polynomial;
    return op_map(fn, TL_TENSORS(a, b, whole(which)));
}

/* Bessel and Airy functions */

static tl_tensor *of_order(int which, int order, tl_tensor *x);

/* Each derivative of a Bessel function is made of the two orders beside its own. */
static void order_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const member *f = b->attrs;
    tl_tensor *x = widened(saved(b, 0)), *slope;
    if (f->which == AIRY) {
        d[0] = tl_mul(g, f->order ? tl_mul(x, of_order(AIRY, 0, x)) : of_order(AIRY, 1, x));
        return;
    }
    bool oscillates = f->which == BESSEL_J || f->which == BESSEL_Y;
    slope = tl_mul(of_order(f->which, f->order + 1, x), num(oscillates ? -1 : 1));
    if (f->order > 0) slope = tl_mul(tl_add(slope, of_order(f->which, f->order - 1, x)), num(0.5));
    if (f->which == BESSEL_I_SCALED) slope = tl_sub(slope, tl_mul(tl_sign(x), of_order(f->which, f->order, x)));
    if (f->which == BESSEL_K_SCALED) slope = tl_sub(of_order(f->which, f->order, x), slope);
    d[0] = tl_mul(g, slope);
}

static tl_tensor *of_order(int which, int order, tl_tensor *x) {
    member f = {which, order};
    return record(values_of(which, x, whole(order)), order_grad, INPUTS(x), SAVE(x), ATTRS(f));
}

static tl_tensor *named(const char *name, int which, int order, tl_tensor *x) {
    OP(name, x);
    return RESULT(of_order(which, order, x));
}

tl_tensor *tl_airy_ai(tl_tensor *x) { return named("airy_ai", AIRY, 0, x); }
tl_tensor *tl_bessel_j0(tl_tensor *x) { return named("bessel_j0", BESSEL_J, 0, x); }
tl_tensor *tl_bessel_j1(tl_tensor *x) { return named("bessel_j1", BESSEL_J, 1, x); }
tl_tensor *tl_bessel_y0(tl_tensor *x) { return named("bessel_y0", BESSEL_Y, 0, x); }
tl_tensor *tl_bessel_y1(tl_tensor *x) { return named("bessel_y1", BESSEL_Y, 1, x); }
tl_tensor *tl_i0e(tl_tensor *x) { return named("i0e", BESSEL_I_SCALED, 0, x); }
tl_tensor *tl_i1e(tl_tensor *x) { return named("i1e", BESSEL_I_SCALED, 1, x); }
tl_tensor *tl_k0e(tl_tensor *x) { return named("scaled_modified_bessel_k0", BESSEL_K_SCALED, 0, x); }
tl_tensor *tl_k1e(tl_tensor *x) { return named("scaled_modified_bessel_k1", BESSEL_K_SCALED, 1, x); }

static tl_tensor *unscaled(const char *name, int which, int order, tl_tensor *x);

/* A rule of its own, since the scale of I has a corner at 0 that the function has not. */
static void unscaled_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const member *f = b->attrs;
    tl_tensor *x = widened(saved(b, 0)), *slope = unscaled("bessel", f->which, f->order + 1, x);
    if (f->order > 0) slope = tl_mul(tl_add(slope, unscaled("bessel", f->which, f->order - 1, x)), num(0.5));
    d[0] = tl_mul(g, f->which == BESSEL_K_SCALED ? tl_neg(slope) : slope);
}

static tl_tensor *unscaled(const char *name, int which, int order, tl_tensor *x) {
    OP(name, x);
    member f = {which, order};
    tl_tensor *wide = widened_float(tl_detach(x)); /* the scale comes in two halves, as the whole overflows too soon */
    tl_tensor *half = tl_exp(tl_mul(which == BESSEL_K_SCALED ? tl_neg(wide) : tl_abs(wide), num(0.5)));
    tl_tensor *y = tl_cast(tl_mul(tl_mul(values_of(which, wide, whole(order)), half), half), float_dtype(x->dtype));
    return RESULT(record(y, unscaled_grad, INPUTS(x), SAVE(x), ATTRS(f)));
}

tl_tensor *tl_i0(tl_tensor *x) { return unscaled("i0", BESSEL_I_SCALED, 0, x); }
tl_tensor *tl_i1(tl_tensor *x) { return unscaled("i1", BESSEL_I_SCALED, 1, x); }
tl_tensor *tl_k0(tl_tensor *x) { return unscaled("modified_bessel_k0", BESSEL_K_SCALED, 0, x); }
tl_tensor *tl_k1(tl_tensor *x) { return unscaled("modified_bessel_k1", BESSEL_K_SCALED, 1, x); }

tl_tensor *tl_spherical_bessel_j0(tl_tensor *x) {
    OP("spherical_bessel_j0", x);
    tl_tensor *wide = widened_float(x), *is_zero = tl_eq(wide, num(0)), *is_far = tl_isinf(wide);
    tl_tensor *safe = tl_where(tl_logical_or(is_zero, is_far), num(1), wide);
    tl_tensor *series = tl_sub(num(1), tl_div(tl_square(tl_where(is_zero, wide, num(0))), num(6)));
    tl_tensor *y = tl_where(is_zero, series, tl_where(is_far, num(0), tl_div(tl_sin(safe), safe)));
    return RESULT(tl_cast(y, float_dtype(x->dtype)));
}

/* The normal quantile, zeta and the incomplete gamma functions */

static void ndtri_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_mul(tl_exp(tl_mul(tl_square(widened(saved(b, 0))), num(0.5))), num(sqrt(2 * M_PI))));
}

tl_tensor *tl_ndtri(tl_tensor *p) {
    OP("ndtri", p);
    tl_tensor *y = MAP(ndtri, p);
    return RESULT(record(y, ndtri_grad, INPUTS(p), SAVE(y)));
}

static void zeta_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *s = saved(b, 0);
    if (b->needs[0])
        tl_fail(TL_ERR_UNSUPPORTED, "zeta has no derivative by its first argument");
    else
        d[1] = tl_mul(tl_neg(g), tl_mul(s, tl_zeta(tl_add(s, whole(1)), saved(b, 1))));
}

tl_tensor *tl_zeta(tl_tensor *s, tl_tensor *q) {
    OP("zeta", s, q);
    return RESULT(record(MAP(zeta, s, q), zeta_grad, INPUTS(s, q), SAVE(s, q)));
}

static tl_tensor *gamma_density(tl_tensor *a, tl_tensor *x);

static void gamma_density_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *a = saved(b, 0), *x = saved(b, 1), *weighted = tl_mul(g, gamma_density(a, x));
    if (b->needs[0]) d[0] = tl_mul(weighted, tl_sub(tl_log(x), tl_digamma(a)));
    if (b->needs[1]) d[1] = tl_mul(weighted, tl_sub(tl_div(tl_sub(a, num(1)), x), num(1)));
}

static tl_tensor *gamma_density(tl_tensor *a, tl_tensor *x) {
    return record(values_of(GAMMA_DENSITY, a, x), gamma_density_grad, INPUTS(a, x), SAVE(a, x));
}

static void incomplete_gamma_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *a = widened(saved(b, 0)), *x = widened(saved(b, 1));
    d[1] = tl_mul(*(const int *)b->attrs == GAMMA_UPPER ? tl_neg(g) : g, gamma_density(a, x));
    if (b->needs[0]) d[0] = tl_where(tl_eq(x, num(0)), num(0), tl_mul(tl_neg(d[1]), tl_standard_gamma_slope(a, x)));
}

static tl_tensor *incomplete(const char *name, int which, tl_tensor *a, tl_tensor *x) {
    OP(name, a, x);
    tl_dtype dtype = common_dtype(TL_TENSORS(a, x));
    REQUIRE(is_floating(dtype), TL_ERR_DTYPE, "expected floating point tensors, got %s", tl_dtype_name(dtype));
    return RESULT(record(values_of(which, a, x), incomplete_gamma_grad, INPUTS(a, x), SAVE(a, x), ATTRS(which)));
}

tl_tensor *tl_igamma(tl_tensor *a, tl_tensor *x) { return incomplete("igamma", GAMMA_LOWER, a, x); }
tl_tensor *tl_igammac(tl_tensor *a, tl_tensor *x) { return incomplete("igammac", GAMMA_UPPER, a, x); }

/* Orthogonal polynomials */

static tl_tensor *polynomial(int which, tl_tensor *x, tl_tensor *degree);

static void polynomial_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, polynomial(*(const int *)b->attrs + NEXT_DERIVATIVE, saved(b, 0), saved(b, 1)));
}

static tl_tensor *polynomial(int which, tl_tensor *x, tl_tensor *degree) {
    RETURNS(tl_tensor *);
    REQUIRE(which / NEXT_DERIVATIVE <= MOST_DERIVATIVES, TL_ERR_UNSUPPORTED,
            "an orthogonal polynomial has derivatives up to order %d", MOST_DERIVATIVES);
    return record(values_of(which, x, degree), polynomial_grad, INPUTS(x), SAVE(x, degree), ATTRS(which));
}

tl_tensor *tl_orthogonal_polynomial(tl_polynomial_family family, tl_tensor *x, tl_tensor *degree) {
    OP("orthogonal_polynomial", x, degree);
    REQUIRE(family >= TL_CHEBYSHEV_T && family <= TL_SHIFTED_CHEBYSHEV_W, TL_ERR_ARGUMENT, "unknown family %d", family);
    CHECK(check_all(tl_logical_not(tl_gt(tl_cast(degree, TL_FLOAT64), num(HIGHEST_DEGREE))),
                    "a degree may be 1e7 at most"));
    tl_dtype dtype = float_dtype(common_dtype(TL_TENSORS(x, degree)));
    int shifted = family >= TL_SHIFTED_CHEBYSHEV_T, which = CHEBYSHEV_T + (int)family % TL_SHIFTED_CHEBYSHEV_T;
    x = tl_cast(x, TL_FLOAT64);
    if (shifted) x = tl_sub(tl_mul(x, num(2)), num(1));
    return RESULT(tl_cast(polynomial(which, x, tl_cast(tl_detach(degree), TL_FLOAT64)), dtype));
}
