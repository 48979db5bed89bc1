/* Arithmetic on two or three tensors. */
#include "ops/order.h"
#include "ops/sparse.h"

tl_tensor *tl_add(tl_tensor *a, tl_tensor *b) {
    IF_SPARSE(sparse_add(a, b, TL_NONE, false), a, b);
    OP("add", a, b);
    return RESULT(record(MAP(add, a, b), identity_grad, INPUTS(a, b)));
}

static void sub_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = g;
    if (b->needs[1]) d[1] = tl_neg(g);
}

tl_tensor *tl_sub(tl_tensor *a, tl_tensor *b) {
    IF_SPARSE(sparse_add(a, b, TL_NONE, true), a, b);
    OP("sub", a, b);
    REQUIRE(a->dtype != TL_BOOL && b->dtype != TL_BOOL, TL_ERR_DTYPE,
            "bools cannot be subtracted; use ~ to invert a mask, or ^ to compare two");
    return RESULT(record(MAP(sub, a, b), sub_grad, INPUTS(a, b)));
}

static void mul_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_mul(g, saved(b, 1));
    if (b->needs[1]) d[1] = tl_mul(g, saved(b, 0));
}

tl_tensor *tl_mul(tl_tensor *a, tl_tensor *b) {
    IF_SPARSE(sparse_mul(a, b), a, b);
    OP("mul", a, b);
    return RESULT(record(MAP(mul, a, b), mul_grad, INPUTS(a, b), SAVE(if_grad(b, a), if_grad(a, b))));
}

static void div_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *divisor = saved(b, 1);
    if (b->needs[0]) d[0] = tl_div(g, divisor);
    if (b->needs[1]) d[1] = tl_mul(tl_neg(g), tl_div(tl_div(widened(saved(b, 0)), divisor), divisor));
}

tl_tensor *tl_div(tl_tensor *a, tl_tensor *b) {
    IF_SPARSE(sparse_div(a, b, NULL), a, b);
    OP("div", a, b);
    return RESULT(record(MAP(div, a, b), div_grad, INPUTS(a, b), SAVE(if_grad(b, a), b)));
}

static void scaled_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = g;
    if (b->needs[1]) d[1] = tl_mul(g, saved(b, 0));
}

tl_tensor *tl_add_scaled(tl_tensor *a, tl_tensor *b, tl_tensor *alpha) {
    IF_SPARSE(sparse_add(a, b, alpha, false), a, b);
    if (!given(alpha)) return tl_add(a, b);
    OP("add", a, b, alpha);
    tl_dtype dtype = common_dtype(TL_TENSORS(a, b));
    REQUIRE(alpha->ndim == 0 && !needs_grad(alpha), TL_ERR_TYPE, "alpha must be a number");
    REQUIRE(!is_inexact(alpha->dtype) || tl_can_cast(alpha->dtype, dtype), TL_ERR_DTYPE,
            "alpha must not be a %s number for %s tensors", is_complex(alpha->dtype) ? "complex" : "floating point",
            tl_dtype_name(dtype));
    REQUIRE(alpha->dtype != TL_BOOL || dtype == TL_BOOL, TL_ERR_DTYPE, "alpha can be a bool only for bool tensors");
    tl_tensor *y = as_mapped(exec_map(FN_fma, dtype, dtype, TL_TENSORS(b, alpha, a)), TL_TENSORS(a, b));
    return RESULT(record(y, scaled_grad, INPUTS(a, b), SAVE(alpha)));
}

tl_tensor *tl_sub_scaled(tl_tensor *a, tl_tensor *b, tl_tensor *alpha) {
    IF_SPARSE(sparse_add(a, b, alpha, true), a, b);
    OP("sub", a, b, OPTIONAL(alpha));
    if (!given(alpha) || a->dtype == TL_BOOL || b->dtype == TL_BOOL) return RESULT(tl_sub(a, b));
    if (is_complex(alpha->dtype)) return RESULT(tl_add_scaled(a, b, tl_neg(alpha)));
    double value;
    int64_t integer;
    CHECK(tl_item(alpha, &value) || tl_item_integer(alpha, &integer));
    return RESULT(tl_add_scaled(a, b, is_floating(alpha->dtype) ? num(-value) : whole((int64_t) - (uint64_t)integer)));
}

/* Only a device that the host need not wait for is asked; elsewhere an integer divided by zero gives 0. */
static tl_tensor *divide(scalar_fn fn, tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    tl_dtype dtype = common_dtype(TL_TENSORS(a, b));
    REQUIRE(dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    tl_tensor *y = op_map(fn, TL_TENSORS(a, b));
    NEED(y);
    if (is_floating(dtype) || numel(y) == 0 || !reports_at_once(y->device)) return y;
    int64_t divisors_fine = 0;
    NEED(b = all_copies(b));
    CHECK(tl_item_integer(b->ndim || b->dtype != dtype ? tl_all(tl_cast(b, dtype), TL_NO_INTS, false) : b,
                          &divisors_fine));
    REQUIRE(divisors_fine, TL_ERR_ARGUMENT, "ZeroDivisionError: an integer was divided by zero");
    return y;
}

static void steps_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < 2; i++)
        if (b->needs[i]) d[i] = tl_zeros(input_size(b, i), options_of(g));
}

tl_tensor *tl_div_rounded(tl_tensor *a, tl_tensor *b, const char *mode) {
    IF_SPARSE(sparse_div(a, b, mode), a, b);
    if (!mode) return tl_div(a, b);
    OP("div", a, b);
    bool floors = strcmp(mode, "floor") == 0;
    REQUIRE(floors || strcmp(mode, "trunc") == 0, TL_ERR_ARGUMENT,
            "rounding_mode must be None, 'trunc' or 'floor', not '%s'", mode);
    return RESULT(record(divide(floors ? FN_floor_divide : FN_trunc_divide, a, b), steps_grad, INPUTS(a, b)));
}

tl_tensor *tl_floor_divide(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("floor_divide", a, b);
    return RESULT(tl_div_rounded(a, b, "floor"));
}

static void modulo_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = g;
    if (b->needs[1]) d[1] = tl_mul(tl_neg(g), tl_div_rounded(saved(b, 0), saved(b, 1), b->attrs));
}

tl_tensor *tl_remainder(tl_tensor *a, tl_tensor *b) {
    OP("remainder", a, b);
    return RESULT(record(divide(FN_remainder, a, b), modulo_grad, INPUTS(a, b), SAVE(if_grad(b, a), if_grad(b, b)),
                         ATTRS("floor")));
}

tl_tensor *tl_fmod(tl_tensor *a, tl_tensor *b) {
    OP("fmod", a, b);
    return RESULT(
        record(divide(FN_fmod, a, b), modulo_grad, INPUTS(a, b), SAVE(if_grad(b, a), if_grad(b, b)), ATTRS("trunc")));
}

static bool is_real_number(const tl_tensor *t) { return t->is_number && !is_complex(t->dtype); }

/* The common exponents have cheaper forms. */
static tl_tensor *raised(tl_tensor *base, tl_tensor *exponent) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    tl_dtype dtype = common_dtype(TL_TENSORS(base, exponent));
    double power = NAN;
    if (is_real_number(exponent)) CHECK(tl_item(exponent, &power));
    REQUIRE(is_inexact(dtype) || !(power < 0), TL_ERR_ARGUMENT, "Integers to negative integer powers are not allowed");
    if (base->is_number) return as_row_major(MAP(pow, base, exponent));
    if (!is_inexact(dtype)) return MAP(pow, base, exponent);
    if (power != 2 && power != 3 && power != -2 && fabs(power) != 1 && fabs(power) != 0.5)
        return MAP(pow, base, exponent);
    tl_tensor *x = widened(tl_cast(base, dtype));
    tl_tensor *y = power == 1      ? MAP(copy, x)
                   : power == 2    ? MAP(mul, x, x)
                   : power == 3    ? MAP(mul, MAP(mul, x, x), x)
                   : power == 0.5  ? MAP(sqrt, x)
                   : power == -0.5 ? MAP(rsqrt, x)
                                   : MAP(div, num(1), power == -1 ? x : MAP(mul, x, x));
    return tl_cast(y, dtype);
}

static tl_tensor *slope_of_power(tl_tensor *g, tl_tensor *base, tl_tensor *exponent) {
    RETURNS(tl_tensor *);
    double power;
    NEED(exponent);
    if (!is_real_number(exponent)) {
        exponent = tl_cast(exponent, math_dtype(g->dtype));
        return tl_where(tl_eq(exponent, num(0)), num(0),
                        tl_mul(g, tl_mul(exponent, tl_pow(base, tl_sub(exponent, num(1))))));
    }
    CHECK(tl_item(exponent, &power));
    if (power == 0) return tl_zeros_like(g, (tl_options){0}, TL_PRESERVE_FORMAT);
    return tl_mul(g, tl_mul(tl_pow(base, num(power - 1)), num(power)));
}

static void pow_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *base = tl_cast(saved(b, 0), math_dtype(g->dtype)), *exponent = saved(b, 1);
    if (b->needs[0]) d[0] = slope_of_power(g, base, exponent);
    if (!b->needs[1]) return;
    tl_tensor *flat = tl_logical_and(tl_eq(base, num(0)), tl_ge(tl_real_part(exponent), num(0)));
    d[1] = tl_mul(g, tl_where(flat, num(0), tl_mul(saved(b, 2), tl_log(tl_where(flat, num(1), base)))));
}

tl_tensor *tl_pow(tl_tensor *base, tl_tensor *exponent) {
    IF_SPARSE(sparse_pow(base, exponent), base);
    OP("pow", base, exponent);
    base = autocast_float_on_gpu(base);
    exponent = autocast_float_on_gpu(exponent);
    NEED(base && exponent);
    if (is_complex(exponent->dtype)) /* a negative base must be complex to be conjugated across its cut */
        NEED(base = tl_cast(base, common_dtype(TL_TENSORS(base, exponent))));
    tl_tensor *y = raised(base, exponent);
    return RESULT(record(y, pow_grad, INPUTS(base, exponent), SAVE(base, exponent, if_grad(exponent, y))));
}

static tl_tensor *add_product(const char *name, tl_tensor *(*combine)(tl_tensor *, tl_tensor *), tl_tensor *x,
                              tl_tensor *a, tl_tensor *b, tl_tensor *value) {
    OP(name, x, a, b, OPTIONAL(value));
    tl_dtype dtype = common_dtype(TL_TENSORS(x, a, b));
    REQUIRE(dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    a = widened(tl_cast(a, dtype));
    if (given(value)) a = tl_mul(a, is_inexact(dtype) ? value : tl_cast(value, dtype));
    return RESULT(tl_cast(tl_add(widened(x), combine(a, widened(b))), dtype));
}

tl_tensor *tl_addcmul(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *value) {
    return add_product("addcmul", tl_mul, x, a, b, value);
}

tl_tensor *tl_addcdiv(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *value) {
    OP("addcdiv", x, a, b);
    REQUIRE(is_inexact(a->dtype) || is_inexact(b->dtype), TL_ERR_DTYPE,
            "integers cannot be divided here; cast one operand to a float");
    return RESULT(add_product("addcdiv", tl_div, x, a, b, value));
}

static void lerp_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[1] || b->needs[0]) d[1] = tl_mul(widened(g), saved(b, 2));
    if (b->needs[0]) d[0] = tl_sub(widened(g), d[1]);
    if (b->needs[2]) d[2] = tl_mul(g, tl_sub(widened(saved(b, 1)), saved(b, 0)));
}

tl_tensor *tl_lerp(tl_tensor *start, tl_tensor *end, tl_tensor *weight) {
    OP("lerp", start, end, weight);
    REQUIRE(is_inexact(start->dtype) && start->dtype == end->dtype &&
                (weight->ndim == 0 || weight->dtype == start->dtype),
            TL_ERR_DTYPE, "expected one floating point dtype, got %s, %s and %s", dtype_str(start), dtype_str(end),
            dtype_str(weight));
    tl_tensor *y = exec_map(FN_lerp, start->dtype, start->dtype, TL_TENSORS(start, end, weight));
    return RESULT(
        record(y, lerp_grad, INPUTS(start, end, weight), SAVE(if_grad(weight, start), if_grad(weight, end), weight)));
}

/* Undefined at the origin, where it is taken to be 0. */
static void atan2_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *y = widened_float(saved(b, 0)), *x = widened_float(saved(b, 1));
    tl_tensor *squared = tl_add(tl_mul(x, x), tl_mul(y, y));
    tl_tensor *scaled = tl_div(g, tl_where(tl_eq(squared, num(0)), num(INFINITY), squared));
    if (b->needs[0]) d[0] = tl_mul(scaled, x);
    if (b->needs[1]) d[1] = tl_mul(scaled, tl_neg(y));
}

tl_tensor *tl_atan2(tl_tensor *a, tl_tensor *b) {
    OP("atan2", a, b);
    return RESULT(record(MAP(atan2, a, b), atan2_grad, INPUTS(a, b), SAVE(a, b)));
}

static void hypot_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < 2; i++)
        if (b->needs[i]) d[i] = tl_mul(g, tl_div(widened(saved(b, i)), saved(b, 2)));
}

tl_tensor *tl_hypot(tl_tensor *a, tl_tensor *b) {
    OP("hypot", a, b);
    tl_tensor *y = MAP(hypot, a, b);
    return RESULT(record(y, hypot_grad, INPUTS(a, b), SAVE(if_grad(a, a), if_grad(b, b), y)));
}

static void copysign_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_mul(g, tl_mul(tl_sign(saved(b, 0)), tl_sign(saved(b, 1))));
    if (b->needs[1]) d[1] = tl_zeros(input_size(b, 1), options_of(g));
}

tl_tensor *tl_copysign(tl_tensor *a, tl_tensor *b) {
    OP("copysign", a, b);
    tl_tensor *y = MAP(copysign, a, b);
    return RESULT(record(y, copysign_grad, INPUTS(a, b), SAVE(a, y)));
}

tl_tensor *tl_gcd(tl_tensor *a, tl_tensor *b) {
    OP("gcd", a, b);
    return RESULT(MAP(gcd, a, b));
}

tl_tensor *tl_lcm(tl_tensor *a, tl_tensor *b) {
    OP("lcm", a, b);
    return RESULT(MAP(abs, MAP(mul, MAP(trunc_divide, a, MAP(gcd, a, b)), b)));
}
