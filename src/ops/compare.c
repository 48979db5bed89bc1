/* Comparisons, logic, bits, and the ops that choose between values. */
#include "ops/create.h"
#include "ops/order.h"
#include "ops/reduce.h"
#include "ops/sparse.h"

static tl_tensor *plain_map(const char *name, scalar_fn fn, tl_tensors operands) {
    OP(name, NO_TENSORS);
    return RESULT(op_map(fn, operands));
}

static tl_tensor *mirrored_map(const char *name, scalar_fn fn, tl_tensor *a, tl_tensor *b) {
    OP(name, a, b);
    return RESULT(as_mapped(op_map(fn, TL_TENSORS(b, a)), TL_TENSORS(a, b)));
}

tl_tensor *tl_eq(tl_tensor *a, tl_tensor *b) { return plain_map("eq", FN_eq, TL_TENSORS(a, b)); }
tl_tensor *tl_ne(tl_tensor *a, tl_tensor *b) { return plain_map("ne", FN_ne, TL_TENSORS(a, b)); }
tl_tensor *tl_lt(tl_tensor *a, tl_tensor *b) { return plain_map("lt", FN_lt, TL_TENSORS(a, b)); }
tl_tensor *tl_le(tl_tensor *a, tl_tensor *b) { return plain_map("le", FN_le, TL_TENSORS(a, b)); }
tl_tensor *tl_gt(tl_tensor *a, tl_tensor *b) { return mirrored_map("gt", FN_lt, a, b); }
tl_tensor *tl_ge(tl_tensor *a, tl_tensor *b) { return mirrored_map("ge", FN_le, a, b); }
tl_tensor *tl_isnan(tl_tensor *x) {
    IF_SPARSE(sparse_each("isnan", tl_isnan, x), x);
    return plain_map("isnan", FN_ne, TL_TENSORS(x, x));
}
tl_tensor *tl_signbit(tl_tensor *x) { return plain_map("signbit", FN_signbit, TL_TENSORS(x)); }

tl_tensor *tl_isinf(tl_tensor *x) {
    IF_SPARSE(sparse_each("isinf", tl_isinf, x), x);
    OP("isinf", x);
    if (is_complex(x->dtype)) return RESULT(tl_logical_or(tl_isinf(tl_real_part(x)), tl_isinf(tl_imag_part(x))));
    return RESULT(MAP(eq, MAP(abs, x), num(INFINITY)));
}

tl_tensor *tl_isfinite(tl_tensor *x) {
    OP("isfinite", x);
    if (is_complex(x->dtype)) return RESULT(tl_logical_and(tl_isfinite(tl_real_part(x)), tl_isfinite(tl_imag_part(x))));
    return RESULT(MAP(lt, MAP(abs, x), num(INFINITY)));
}

tl_tensor *tl_bitwise_and(tl_tensor *a, tl_tensor *b) {
    return plain_map("bitwise_and", FN_bitwise_and, TL_TENSORS(a, b));
}
tl_tensor *tl_bitwise_or(tl_tensor *a, tl_tensor *b) {
    return plain_map("bitwise_or", FN_bitwise_or, TL_TENSORS(a, b));
}
tl_tensor *tl_bitwise_xor(tl_tensor *a, tl_tensor *b) {
    return plain_map("bitwise_xor", FN_bitwise_xor, TL_TENSORS(a, b));
}
tl_tensor *tl_bitwise_left_shift(tl_tensor *a, tl_tensor *b) {
    return plain_map("bitwise_left_shift", FN_left_shift, TL_TENSORS(a, b));
}
tl_tensor *tl_bitwise_right_shift(tl_tensor *a, tl_tensor *b) {
    return plain_map("bitwise_right_shift", FN_right_shift, TL_TENSORS(a, b));
}

tl_tensor *tl_bitwise_not(tl_tensor *x) {
    OP("bitwise_not", x);
    return RESULT(x->dtype == TL_BOOL ? tl_logical_not(x) : MAP(bitwise_not, x));
}

tl_tensor *tl_logical_not(tl_tensor *x) {
    OP("logical_not", x);
    return RESULT(MAP(eq, x, tl_boolean(false)));
}

static tl_tensor *logical(const char *name, scalar_fn fn, tl_tensor *a, tl_tensor *b) {
    OP(name, a, b);
    return RESULT(op_map(fn, TL_TENSORS(tl_cast(a, TL_BOOL), tl_cast(b, TL_BOOL))));
}

tl_tensor *tl_logical_and(tl_tensor *a, tl_tensor *b) { return logical("logical_and", FN_minimum, a, b); }
tl_tensor *tl_logical_or(tl_tensor *a, tl_tensor *b) { return logical("logical_or", FN_maximum, a, b); }
tl_tensor *tl_logical_xor(tl_tensor *a, tl_tensor *b) { return logical("logical_xor", FN_ne, a, b); }

static void where_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_where(saved(b, 0), g, num(0));
    if (b->needs[1]) d[1] = tl_where(saved(b, 0), num(0), g);
}

tl_tensor *tl_where(tl_tensor *condition, tl_tensor *a, tl_tensor *b) {
    OP("where", condition, a, b);
    REQUIRE(condition->dtype == TL_BOOL || condition->dtype == TL_UINT8, TL_ERR_DTYPE,
            "the condition must be a bool tensor, not %s", dtype_str(condition));
    condition = tl_cast(condition, TL_BOOL);
    return RESULT(record(MAP(where, condition, a, b), where_grad, INPUTS(a, b), SAVE(condition)));
}

tl_tensor *tl_masked_fill(tl_tensor *x, tl_tensor *mask, tl_tensor *value) {
    OP("masked_fill", x, mask, value);
    REQUIRE(mask->dtype == TL_BOOL, TL_ERR_DTYPE, "the mask must be a bool tensor, not %s", dtype_str(mask));
    REQUIRE(value->ndim == 0, TL_ERR_SHAPE, "the value must have no dimensions, but has shape %s", shape_str(value));
    CHECK(check_fits(value, x->dtype));
    tl_tensor *y = as_row_major(exec_map(FN_where, x->dtype, x->dtype, TL_TENSORS(mask, value, x)));
    return RESULT(record(y, where_grad, INPUTS(value, x), SAVE(mask)));
}

/* The winner gets the gradient, and a tie shares it. The attribute says whether the larger one wins. */
static void extreme_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    bool larger = *(const bool *)b->attrs;
    tl_tensor *share = tl_where(tl_eq(saved(b, 0), saved(b, 1)), tl_mul(g, num(0.5)), g);
    for (int i = 0; i < 2; i++)
        if (b->needs[i]) d[i] = tl_where((larger ? tl_lt : tl_gt)(saved(b, i), saved(b, 1 - i)), num(0), share);
}

static tl_tensor *extreme(const char *name, bool larger, tl_tensor *a, tl_tensor *b) {
    OP(name, a, b);
    return RESULT(record(op_map(larger ? FN_maximum : FN_minimum, TL_TENSORS(a, b)), extreme_grad, INPUTS(a, b),
                         SAVE(a, b), ATTRS(larger)));
}

tl_tensor *tl_maximum(tl_tensor *a, tl_tensor *b) { return extreme("maximum", true, a, b); }
tl_tensor *tl_minimum(tl_tensor *a, tl_tensor *b) { return extreme("minimum", false, a, b); }

tl_tensor *tl_fmax(tl_tensor *a, tl_tensor *b) {
    OP("fmax", a, b);
    return RESULT(tl_where(tl_logical_or(tl_ge(a, b), tl_isnan(b)), a, b));
}

tl_tensor *tl_fmin(tl_tensor *a, tl_tensor *b) {
    OP("fmin", a, b);
    return RESULT(tl_where(tl_logical_or(tl_le(a, b), tl_isnan(b)), a, b));
}

tl_tensor *tl_heaviside(tl_tensor *x, tl_tensor *at_zero) {
    OP("heaviside", x, at_zero);
    REQUIRE(x->dtype == at_zero->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(x), dtype_str(at_zero));
    return RESULT(tl_where(tl_eq(x, whole(0)), at_zero, tl_gt(x, whole(0))));
}

/* A value on a bound keeps its gradient. Where the bounds cross, the upper one wins. */
static void clamp_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *x = saved(b, 0), *low = saved(b, 1), *high = saved(b, 2);
    if (b->needs[0]) {
        d[0] = given(low) ? tl_where(tl_ge(x, low), g, num(0)) : g;
        if (given(high)) d[0] = tl_where(tl_le(x, high), d[0], num(0));
    }
    if (b->needs[1])
        d[1] = tl_where(given(high) ? tl_logical_and(tl_lt(x, low), tl_lt(low, high)) : tl_lt(x, low), g, num(0));
    if (b->needs[2])
        d[2] = tl_where(given(low) ? tl_logical_or(tl_gt(x, high), tl_lt(high, low)) : tl_gt(x, high), g, num(0));
}

tl_tensor *tl_clamp(tl_tensor *x, tl_tensor *min, tl_tensor *max) {
    OP("clamp", x, OPTIONAL(min), OPTIONAL(max));
    REQUIRE(given(min) || given(max), TL_ERR_ARGUMENT, "at least one of min and max must not be None");
    tl_dtype dtype = common_dtype(TL_TENSORS(x, min, max));
    tl_tensor *y = x;
    if (given(min)) CHECK(check_fits(min, dtype));
    if (given(max)) CHECK(check_fits(max, dtype));
    if (given(min)) y = exec_map(FN_maximum, dtype, dtype, TL_TENSORS(y, min));
    if (given(max)) y = exec_map(FN_minimum, dtype, dtype, TL_TENSORS(y, max));
    return RESULT(record(y, clamp_grad, INPUTS(x, min, max), SAVE(x, min, max)));
}

static void nan_to_num_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_isfinite(saved(b, 0)));
}

tl_tensor *tl_nan_to_num(tl_tensor *x, tl_tensor *nan, tl_tensor *posinf, tl_tensor *neginf) {
    OP("nan_to_num", x, OPTIONAL(nan), OPTIONAL(posinf), OPTIONAL(neginf));
    if (is_complex(x->dtype))
        return RESULT(tl_complex(tl_nan_to_num(tl_real_part(x), nan, posinf, neginf),
                                 tl_nan_to_num(tl_imag_part(x), nan, posinf, neginf)));
    if (!is_floating(x->dtype)) return RESULT(tl_clone(x, TL_PRESERVE_FORMAT));
    tl_tensor *found[] = {tl_isnan(x), tl_eq(x, num(INFINITY)), tl_eq(x, num(-INFINITY))};
    tl_tensor *chosen[] = {nan, posinf, neginf}, *y = x;
    double usual[] = {0, largest_finite(x->dtype), -largest_finite(x->dtype)};
    for (int i = 0; i < 3; i++)
        y = exec_map(FN_where, x->dtype, x->dtype,
                     TL_TENSORS(found[i], given(chosen[i]) ? chosen[i] : num(usual[i]), y));
    return RESULT(record(y, nan_to_num_grad, INPUTS(x), SAVE(x)));
}

tl_tensor *tl_isclose(tl_tensor *a, tl_tensor *b, double rtol, double atol, bool equal_nan) {
    OP("isclose", a, b);
    REQUIRE(a->dtype == b->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
    REQUIRE(rtol >= 0 && atol >= 0, TL_ERR_ARGUMENT, "rtol and atol must be zero or more, not %g and %g", rtol, atol);
    NO_GRAD;
    tl_tensor *target = tl_cast(b, float_dtype(b->dtype));
    tl_tensor *error = tl_abs(tl_sub(tl_cast(a, float_dtype(a->dtype)), target));
    tl_tensor *allowed = tl_add(tl_abs(tl_mul(target, num(rtol))), num(atol));
    tl_tensor *close = tl_logical_or(tl_eq(a, b), tl_logical_and(tl_isfinite(error), tl_le(error, allowed)));
    return RESULT(equal_nan ? tl_logical_or(close, tl_logical_and(tl_isnan(a), tl_isnan(b))) : close);
}

static tl_status read_all(tl_tensor *condition, int64_t *all) {
    return tl_item_integer(tl_all(condition, TL_NO_INTS, false), all);
}

bool tl_allclose(tl_tensor *a, tl_tensor *b, double rtol, double atol, bool equal_nan) {
    OP_RETURNING(bool, "allclose", a, b);
    int64_t all = 0;
    return RESULT(read_all(tl_isclose(a, b, rtol, atol, equal_nan), &all)) == TL_OK && all;
}

bool tl_equal(tl_tensor *a, tl_tensor *b) {
    OP_RETURNING(bool, "equal", a, b);
    CHECK(check_same_device(TL_TENSORS(a, b)));
    int64_t all = 0;
    return same_shape(a, b) && RESULT(read_all(tl_eq(a, b), &all)) == TL_OK && all;
}
