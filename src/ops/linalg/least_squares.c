/* Least squares, the pseudo-inverse and the rank: what holds for matrices of any shape, singular or not. */
#include "ops/linalg/matrices.h"

static tl_tensor *as_tolerance(tl_tensor *t, const tl_tensor *a) {
    RETURNS(tl_tensor *);
    REQUIRE(!is_complex(t->dtype), TL_ERR_DTYPE, "a tolerance must be real, not %s", dtype_str(t));
    return t->ndim ? as_column(tl_cast(t, TL_FLOAT64))
                   : tl_full(SHAPE(1), t, (tl_options){TL_FLOAT64, a->device, 0, 0});
}

/* Which of the singular values of a count. */
static tl_tensor *significant(const tl_tensor *a, tl_tensor *s, tl_tensor *atol, tl_tensor *rtol) {
    NO_GRAD;
    double usual = precision_of(a->dtype) * (double)max64(rows_of(a), columns_of(a));
    atol = as_tolerance(given(atol) ? atol : num(0), a);
    rtol = given(rtol) ? as_tolerance(rtol, a) : tl_mul(tl_cast(tl_le(atol, num(0)), TL_FLOAT64), num(usual));
    tl_tensor *largest = diagonal_length(a) ? tl_amax(s, SHAPE(-1), true) : num(0);
    return tl_gt(s, tl_maximum(atol, tl_mul(rtol, largest)));
}

static tl_tensor *count_along_last(tl_tensor *mask) { return tl_sum(mask, SHAPE(-1), false, TL_INT64); }

tl_tensor *tl_matrix_rank(tl_tensor *a, tl_tensor *atol, tl_tensor *rtol, bool hermitian) {
    OP("matrix_rank", a, OPTIONAL(atol), OPTIONAL(rtol));
    NO_GRAD;
    NEED(a = as_matrices(a));
    return RESULT(
        count_along_last(significant(a, hermitian ? tl_abs(tl_eigvalsh(a, false)) : tl_svdvals(a), atol, rtol)));
}

/* The pseudo-inverse is v uh. None of these has a history. */
typedef struct {
    tl_tensor *v, *uh, *values, *counted;
} inverse_parts;

static inverse_parts inverse_parts_of(tl_tensor *a, tl_tensor *atol, tl_tensor *rtol, bool hermitian) {
    RETURNS(inverse_parts);
    NO_GRAD;
    inverse_parts parts;
    if (hermitian) {
        tl_pair eigen = tl_eigh(a, false);
        parts = (inverse_parts){eigen.second, tl_adjoint(eigen.second), eigen.first, NULL};
    } else {
        tl_tensors svd = tl_svd(a, false);
        NEED(svd.items);
        parts = (inverse_parts){tl_adjoint(svd.items[2]), tl_adjoint(svd.items[0]), svd.items[1], NULL};
    }
    parts.counted = significant(a, tl_abs(parts.values), atol, rtol);
    parts.v = tl_mul(parts.v, as_row(tl_where(parts.counted, tl_reciprocal(parts.values), num(0))));
    return parts;
}

/* At a constant rank, a' = -P^H P' P^H + (1 - a P) P'^H P P^H + P^H P P'^H (1 - P a). The products are ordered for a
 * tall matrix. Unlike the SVD's own gradient, this holds where singular values are equal. */
static tl_tensor *tall_pinv_grad(tl_tensor *a, tl_tensor *p, tl_tensor *g) {
    tl_tensor *ph = tl_adjoint(p), *gh = tl_adjoint(g);
    tl_tensor *left = times(gh, times(p, ph)), *right = times(ph, times(p, gh));
    left = tl_sub(left, times(a, times(p, left)));
    right = tl_sub(right, times(right, times(p, a)));
    return tl_sub(tl_add(left, right), times(ph, times(g, ph)));
}

static void pinv_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *a = kept(b, 0), *p = kept(b, 1);
    if (a && rows_of(a) < columns_of(a))
        d[0] = transposed(tall_pinv_grad(transposed(a), transposed(p), transposed(g)));
    else
        d[0] = tall_pinv_grad(a, p, g);
}

static tl_tensor *pinv_from(tl_tensor *a, inverse_parts parts) {
    tl_tensor *p = unlinked(times(parts.v, parts.uh));
    return record(p, pinv_grad, INPUTS(a), SAVE(a, p));
}

tl_tensor *tl_pinv(tl_tensor *a, tl_tensor *atol, tl_tensor *rtol, bool hermitian) {
    OP("pinv", a, OPTIONAL(atol), OPTIONAL(rtol));
    NEED(a = as_matrices(a));
    return RESULT(pinv_from(a, inverse_parts_of(a, atol, rtol, hermitian)));
}

/* The QR decomposition of a, or of its adjoint if it is wide, serves where the rank is full. */
static tl_pair qr_of_tall_form(tl_tensor *a) {
    return tl_qr(rows_of(a) < columns_of(a) ? tl_adjoint(a) : a, "reduced");
}

static tl_tensor *solution_by_qr(const tl_tensor *a, tl_pair qr, tl_tensor *b) {
    if (rows_of(a) < columns_of(a)) return times(qr.first, divided_left(tl_adjoint(qr.second), LOWER, b));
    return divided_left(qr.second, UPPER, times(tl_adjoint(qr.first), b));
}

/* The Frobenius norms of R and its inverse bound the ratio of the singular values, for a fraction of an SVD's cost. */
static tl_status doubts_about_rank(tl_tensor *r, double rcond, double *any) {
    NO_GRAD;
    tl_tensor *inverse = divided_left(r, UPPER, identity_for(r));
    tl_tensor *bound = tl_mul(tl_vector_norm(tl_abs(r), 2, SHAPE(-2, -1), false, TL_DTYPE_AUTO),
                              tl_vector_norm(tl_abs(inverse), 2, SHAPE(-2, -1), false, TL_DTYPE_AUTO));
    return read_largest(tl_logical_not(tl_lt(tl_mul(bound, num(rcond)), num(1))), any);
}

/* The factors are applied in turn, which is stable where the pseudo-inverse itself is not. */
static tl_tensor *solution_by_svd(tl_tensor *a, inverse_parts parts, tl_tensor *b) {
    tl_tensor *x = unlinked(times(parts.v, times(parts.uh, tl_detach(b))));
    return is_recorded(TL_TENSORS(a, b)) ? with_history_of(x, times(pinv_from(a, parts), b)) : x;
}

tl_tensors tl_lstsq(tl_tensor *a, tl_tensor *b, double rcond, const char *driver) {
    OP_RETURNING(tl_tensors, "lstsq", a, b);
    enum { GELS, GELSY, GELSD, GELSS };
    int chosen;
    CHECK(CHOOSE(&chosen, TL_ERR_ARGUMENT, driver ? driver : "gelsy", "gels", "gelsy", "gelsd", "gelss"));
    NEED(a = as_matrices(a));
    REQUIRE(b->ndim == a->ndim || b->ndim == a->ndim - 1, TL_ERR_SHAPE,
            "B %s must have as many dimensions as A %s, or one fewer", shape_str(b), shape_str(a));
    bool vectors = holds_vectors(a, b);
    NEED(b = as_right_side(a, vectors ? as_column(b) : b, true));
    int64_t m = rows_of(a), n = columns_of(a);
    if (!(rcond >= 0)) rcond = precision_of(a->dtype) * (rcond < 0 ? 1 : (double)max64(m, n));

    tl_pair qr = chosen <= GELSY ? qr_of_tall_form(a) : (tl_pair){0};
    double needs_svd = chosen > GELSY, lacks_rank = 0;
    if (chosen == GELS)
        CHECK(check_info(first_place(tl_eq(diagonal_of(qr.second), num(0))),
                         "does not have full rank: R is 0 on its diagonal in row"));
    if (chosen == GELSY) CHECK(doubts_about_rank(qr.second, rcond, &needs_svd));
    tl_tensor *x, *rank, *values = nothing(a, real_dtype(a->dtype)), *residuals = nothing(a, real_dtype(a->dtype));
    if (needs_svd != 0) {
        inverse_parts parts = inverse_parts_of(a, TL_NONE, num(rcond), false);
        x = solution_by_svd(a, parts, b);
        rank = count_along_last(parts.counted);
        if (chosen != GELSY) values = parts.values;
        CHECK(read_largest(tl_lt(rank, whole(n)), &lacks_rank));
    } else {
        x = solution_by_qr(a, qr, b);
        rank = chosen == GELS ? nothing(a, TL_INT64)
                              : tl_full(batch_of(a), whole(min64(m, n)), (tl_options){TL_INT64, a->device, 0, 0});
    }
    if (chosen != GELSY && m > n && lacks_rank == 0)
        residuals = tl_sum(tl_square(tl_abs(tl_sub(times(a, x), b))), SHAPE(-2), false, TL_DTYPE_AUTO);
    return RESULT(TL_TENSORS(vectors ? unlinked(tl_squeeze(x, SHAPE(-1))) : x, residuals, rank, values));
}
