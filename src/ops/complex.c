/* The ops that take complex numbers apart and put them together. All other ops get theirs from src/exec/complex.h. */
#include "exec/complex.h"
#include "ops/sparse.h"

static tl_status check_complex(const tl_tensor *z) {
    return is_complex(z->dtype) ? TL_OK : tl_fail(TL_ERR_DTYPE, "expected a complex tensor, got %s", dtype_str(z));
}

static tl_status check_part(const tl_tensor *x) {
    if (x->dtype == real_dtype(complex_dtype(x->dtype))) return TL_OK;
    return tl_fail(TL_ERR_DTYPE, "the parts of complex numbers must be float16, float32 or float64, not %s",
                   dtype_str(x));
}

static tl_status check_parts(tl_tensor *a, tl_tensor *b) {
    TRY(check_part(a));
    if (a->dtype != b->dtype) return tl_fail(TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
    return check_same_device(TL_TENSORS(a, b));
}

tl_status tl_item_complex(tl_tensor *t, double value[2]) {
    OP_IF(op_has, tl_status, "item", t);
    value[1] = 0;
    if (!is_complex(t->dtype) || numel(t) != 1) return RESULT(tl_item(t, &value[0]));
    NEED(t = tl_to_dense(t, false));
    complex_parts parts = parts_of(t);
    CHECK(tl_item(parts.re, &value[0]));
    return RESULT(tl_item(parts.im, &value[1]));
}

/* Whether the memory of a real tensor can be seen as complex numbers. */
static bool lies_in_pairs(const tl_tensor *t) {
    int last = t->ndim - 1;
    bool fits = t->stride[last] == 1 && t->offset % 2 == 0;
    for (int i = 0; i < last; i++) fits = fits && (t->stride[i] % 2 == 0 || t->size[i] == 1);
    return fits && (!t->storage->exported || (uintptr_t)t->storage->data % min64(2 * itemsize(t->dtype), 8) == 0);
}

static void view_as_real_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)b;
    d[0] = lies_in_pairs(g) ? tl_view_as_complex(g) : tl_complex(tl_select(g, -1, 0), tl_select(g, -1, 1));
}

tl_tensor *tl_view_as_real(tl_tensor *z) {
    OP("view_as_real", z);
    CHECK(check_complex(z));
    return RESULT(record_view(as_pairs(z), view_as_real_grad, INPUTS(z)));
}

static void view_as_complex_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)b;
    d[0] = tl_view_as_real(g);
}

tl_tensor *tl_view_as_complex(tl_tensor *pairs) {
    OP("view_as_complex", pairs);
    CHECK(check_part(pairs));
    REQUIRE(pairs->ndim > 0 && pairs->size[pairs->ndim - 1] == 2, TL_ERR_SHAPE,
            "the tensor must have a last dimension of size 2, but has shape %s", shape_str(pairs));
    REQUIRE(lies_in_pairs(pairs), TL_ERR_SHAPE,
            "the tensor must have a last dimension with stride 1, and other strides and an offset that are divisible "
            "by 2, but has strides %s at offset %" PRId64 "; clone() it first",
            ints_str(strides(pairs)), pairs->offset);
    return RESULT(record_view(as_complex(pairs), view_as_complex_grad, INPUTS(pairs)));
}

static void complex_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_real_part(g);
    if (b->needs[1]) d[1] = tl_imag_part(g);
}

/* Either part may be a number. */
static tl_tensor *joined(tl_tensor *re, tl_tensor *im, tl_dtype part) {
    return record(from_parts((complex_parts){re, im}, complex_dtype(part)), complex_grad, INPUTS(re, im));
}

tl_tensor *tl_complex(tl_tensor *real, tl_tensor *imag) {
    OP("complex", real, imag);
    CHECK(check_parts(real, imag));
    return RESULT(joined(real, imag, real->dtype));
}

tl_tensor *tl_polar(tl_tensor *length, tl_tensor *angle) {
    OP("polar", length, angle);
    CHECK(check_parts(length, angle));
    return RESULT(joined(tl_mul(length, tl_cos(angle)), tl_mul(length, tl_sin(angle)), length->dtype));
}

tl_tensor *tl_real_part(tl_tensor *z) {
    OP("real", z);
    return RESULT(is_complex(z->dtype) ? record_view(parts_of(z).re, identity_grad, INPUTS(z)) : z);
}

static void imag_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)b;
    d[0] = joined(num(0), g, g->dtype);
}

tl_tensor *tl_imag_part(tl_tensor *z) {
    OP("imag", z);
    CHECK(check_complex(z));
    return RESULT(record_view(parts_of(z).im, imag_grad, INPUTS(z)));
}

static void conj_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)b;
    d[0] = tl_conj(g);
}

tl_tensor *tl_conj(tl_tensor *z) {
    IF_SPARSE(sparse_each("conj", tl_conj, z), z);
    OP("conj", z);
    return RESULT(is_complex(z->dtype) ? record(complex_conjugate(z), conj_grad, INPUTS(z)) : z);
}

tl_tensor *tl_adjoint(tl_tensor *z) {
    OP("adjoint", z);
    REQUIRE(z->ndim != 1, TL_ERR_SHAPE, "expected a matrix or a batch of them, got shape %s", shape_str(z));
    return RESULT(tl_conj(tl_transpose(z, z->ndim ? -2 : 0, -1)));
}

tl_tensor *tl_angle(tl_tensor *z) {
    OP("angle", z);
    if (is_complex(z->dtype)) return RESULT(tl_atan2(tl_imag_part(z), tl_real_part(z)));
    tl_tensor *x = tl_cast(z, float_dtype(z->dtype));
    return RESULT(tl_where(tl_isnan(x), x, tl_mul(tl_cast(tl_lt(x, num(0)), float_dtype(z->dtype)), num(M_PI))));
}

/* Dividing by infinity gives 0 its sign of 0, and its gradient too. */
tl_tensor *tl_sgn(tl_tensor *z) {
    OP("sgn", z);
    if (!is_complex(z->dtype)) return RESULT(tl_sign(z));
    tl_tensor *length = tl_abs(z);
    return RESULT(tl_div(z, tl_where(tl_eq(length, num(0)), num(INFINITY), length)));
}

tl_tensor *tl_isreal(tl_tensor *z) {
    OP("isreal", z);
    if (is_complex(z->dtype)) return RESULT(tl_eq(parts_of(z).im, num(0)));
    return RESULT(tl_ones_like(z, (tl_options){.dtype = TL_BOOL}, TL_PRESERVE_FORMAT));
}

tl_tensor *tl_vdot(tl_tensor *a, tl_tensor *b) {
    OP("vdot", a, b);
    return RESULT(tl_dot(tl_conj(a), b));
}
