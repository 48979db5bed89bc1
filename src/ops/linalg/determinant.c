/* Determinants, by the LU decomposition. */
#include <float.h>

#include "ops/linalg/matrices.h"

/* The diagonal of U, with a change of sign for each swap of rows. */
static tl_tensor *signed_diagonal(lu_parts lu) {
    RETURNS(tl_tensor *);
    NEED(lu.factors);
    tl_tensor *stays = tl_eq(lu.pivots, tl_add(counting(rows_of(lu.factors), lu.factors->device), whole(1)));
    return tl_where(stays, diagonal_of(lu.factors), tl_neg(diagonal_of(lu.factors)));
}

static tl_tensor *product_along_last(tl_tensor *t) { return tl_prod(t, SHAPE(-1), false, TL_DTYPE_AUTO); }
static tl_tensor *det_of(lu_parts lu) { return product_along_last(signed_diagonal(lu)); }

/* The factors of a matrix next to this one that is not singular. Its det(a) a^-1, the adjugate, is all but the same. */
static lu_parts nudged(lu_parts lu) {
    tl_dtype dtype = real_dtype(tl_dtype_of(lu.factors));
    tl_tensor *diagonal = diagonal_of(lu.factors), *largest = tl_amax(tl_abs(diagonal), SHAPE(-1), true);
    tl_tensor *nudge = tl_add(tl_mul(largest, num(precision_of(dtype) * precision_of(dtype))),
                              num(dtype == TL_FLOAT64 ? DBL_MIN : FLT_MIN));
    lu.factors = column_major(lu.factors);
    if (!tl_copy_(diagonal_of(lu.factors), tl_where(tl_eq(diagonal, num(0)), nudge, diagonal))) lu.factors = NULL;
    return lu;
}

/* scale a^-H */
static tl_tensor *scaled_inverse(tl_tensor *a, lu_parts lu, tl_tensor *scale) {
    RETURNS(tl_tensor *);
    NEED(a);
    tl_tensor *diagonal = tl_expand(as_column(tl_cast(scale, a->dtype)), (tl_ints){a->ndim - 1, a->size});
    return solved(a, lu, transposed(tl_diag_embed(diagonal, 0, -2, -1)), true);
}

/* For each pivot that has all but cancelled, a number of its column's size to add to it; and 0 for the others. */
static tl_tensor *repairs_for(tl_tensor *factors) {
    tl_tensor *entries = tl_abs(tl_triu(factors, 0)), *columns = tl_amax(entries, SHAPE(-2), false);
    tl_tensor *is_lost = tl_le(diagonal_of(entries), tl_mul(columns, num(sqrt(precision_of(tl_dtype_of(factors))))));
    return tl_where(is_lost, tl_where(tl_gt(columns, num(0)), columns, num(1)), num(0));
}

/* Near a singular matrix, the derivatives of det(a) a^-H cancel. But with E = P L diag(repairs), that product at a + t
 * E is a polynomial in t of no higher degree than E's rank. So it is interpolated at 0 from Chebyshev's points. */
static tl_tensor *interpolated_cofactors(tl_tensor *a, lu_parts lu, tl_tensor *repairs, int rank) {
    RETURNS(tl_tensor *);
    tl_tensors parts = tl_lu_unpack(lu.factors, lu.pivots, true, true);
    NEED(parts.items);
    tl_tensor *e = times(parts.items[0], tl_mul(parts.items[1], as_row(repairs))), *sum = num(0);
    int points = rank + 2 - rank % 2; /* an even count leaves out 0 itself */
    double total = 0;
    for (int i = 0; i < points; i++) {
        double angle = M_PI * (i + 0.5) / points, weight = i % 2 ? -tan(angle) : tan(angle);
        tl_tensor *moved = tl_add(a, tl_mul(e, num(cos(angle))));
        tl_tensor *adjugate = tl_mul(as_scale(tl_det(moved)), tl_inv_ex(moved, false).first);
        sum = tl_add(sum, tl_mul(adjugate, num(weight)));
        total += weight;
    }
    return tl_adjoint(tl_div(sum, num(total)));
}

/* a' = det' conj(det) a^-H */
static void det_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *a = kept(b, 0), *det = kept(b, 3);
    lu_parts lu = kept_factors(b);
    if (!a || !lu.factors) return;
    if (numel(a) && is_recorded(TL_TENSORS(a))) {
        tl_tensor *repairs = repairs_for(lu.factors);
        double lost;
        if (read_largest(tl_count_nonzero(repairs, SHAPE(-1)), &lost) != TL_OK) return;
        if (lost > 0) {
            d[0] = tl_mul(as_scale(g), interpolated_cofactors(a, lu, repairs, (int)lost));
            return;
        }
    } else if (numel(a)) {
        det = det_of(lu = nudged(lu));
    }
    d[0] = scaled_inverse(a, lu, tl_mul(g, tl_conj(det)));
}

tl_tensor *tl_det(tl_tensor *a) {
    OP("det", a);
    lu_parts lu = lu_of(a = as_square(a), true);
    tl_tensor *det = det_of(lu);
    NEED(det);
    return RESULT(record(det, det_grad, INPUTS(a), SAVE(a, lu.factors, lu.pivots, det)));
}

/* The logarithm of the size and the angle of the sign are the two parts of log det, whose gradient is a^-H. */
static void slogdet_grad(const backward *b, tl_tensor *g_sign, tl_tensor **d) {
    tl_tensor *sign = kept(b, 3), *scale = given(b->grads[1]) ? b->grads[1] : tl_mul(sign, num(0));
    if (given(g_sign)) {
        tl_tensor *turned = tl_mul(g_sign, tl_conj(sign));
        scale = tl_add(scale, tl_mul(tl_sub(turned, tl_conj(turned)), num(0.5)));
    }
    d[0] = scaled_inverse(kept(b, 0), kept_factors(b), scale);
}

tl_pair tl_slogdet(tl_tensor *a) {
    OP_RETURNING(tl_pair, "slogdet", a);
    lu_parts lu = lu_of(a = as_square(a), true);
    tl_tensor *diagonal = signed_diagonal(lu), *sign = product_along_last(tl_sgn(diagonal));
    tl_tensor *size = tl_sum(tl_log(tl_abs(diagonal)), SHAPE(-1), false, TL_DTYPE_AUTO);
    NEED(sign && size);
    CHECK(record_node(TL_TENSORS(sign, size),
                      &(node_spec){slogdet_grad, INPUTS(a), SAVE(a, lu.factors, lu.pivots, sign)}));
    return RESULT(((tl_pair){sign, size}));
}

tl_tensor *tl_logdet(tl_tensor *a) {
    OP("logdet", a);
    tl_pair parts = tl_slogdet(a);
    if (is_complex(a->dtype)) return RESULT(tl_add(tl_log(parts.first), parts.second));
    return RESULT(tl_where(tl_lt(parts.first, num(0)), num(NAN), parts.second));
}
