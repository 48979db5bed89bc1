/* The QR decomposition, and its Householder reflectors. */
#include "ops/linalg/matrices.h"

static tl_pair reflectors_of(tl_tensor *a) {
    RETURNS(tl_pair);
    NEED(a);
    operands job = operands_for(a);
    job.t[VALUES] = room_for_each_of(a, SHAPE(diagonal_length(a)), a->dtype);
    CHECK(factorize((decomposition_args){.kind = FACTOR_QR}, a, &job));
    return (tl_pair){job.t[MATRIX], job.t[VALUES]};
}

/* The first `width` columns of the reflectors' product, with no history. */
static tl_tensor *formed_q(tl_tensor *reflectors, tl_tensor *scales, int64_t width) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    NEED(reflectors && scales);
    int64_t m = rows_of(reflectors), n = columns_of(reflectors);
    tl_tensor *identity = for_each_of(reflectors, tl_eye(m, width, options_of(reflectors)), 2);
    if (numel(scales) == 0) return column_major(identity);
    operands job = operands_for(width <= n ? first_columns(reflectors, width)
                                           : tl_cat(TL_TENSORS(reflectors, later_columns(identity, n)), -1));
    job.t[VALUES] = scales;
    CHECK(exec_decompose((decomposition_args){.kind = FORM_Q}, job.t));
    return job.t[MATRIX];
}

static tl_tensor *triangle_of(tl_tensor *reflectors, int64_t height) {
    return column_major(tl_triu(first_rows(reflectors, height), 0));
}

/* For a square R, a' = (Q' + Q S) R^-H, where S is the Hermitian matrix that has the upper triangle of R' R^H - Q^H Q'.
 * Either gradient may be TL_NONE. */
static tl_tensor *square_qr_grad(tl_tensor *q, tl_tensor *r, tl_tensor *g_q, tl_tensor *g_r) {
    tl_tensor *turned = tl_adjoint(r), *inner = given(g_r) ? times(g_r, turned) : num(0);
    if (given(g_q)) inner = tl_sub(inner, times(tl_adjoint(q), g_q));
    tl_tensor *above = tl_triu(inner, 1);
    tl_tensor *sum = times(q, with_diagonals(r, tl_real_part(diagonal_of(inner)), tl_add(above, tl_adjoint(above))));
    return divided_right(turned, LOWER, given(g_q) ? tl_add(sum, g_q) : sum);
}

/* The columns of a wide R beyond its square are Q^H times those of a. */
static void qr_grad(const backward *b, tl_tensor *g_q, tl_tensor **d) {
    tl_tensor *q = kept(b, 0), *r = kept(b, 1), *g_r = b->grads[1];
    if (!q || !r) return;
    int64_t k = rows_of(r);
    if (columns_of(r) == k) {
        d[0] = square_qr_grad(q, r, g_q, g_r);
        return;
    }
    if (!given(g_r)) g_r = tl_zeros(sizes(r), options_of(r));
    tl_tensor *more = times(q, times(later_columns(r, k), tl_adjoint(later_columns(g_r, k))));
    tl_tensor *front =
        square_qr_grad(q, first_columns(r, k), given(g_q) ? tl_add(g_q, more) : more, first_columns(g_r, k));
    d[0] = tl_cat(TL_TENSORS(front, times(q, later_columns(g_r, k))), -1);
}

tl_pair tl_qr(tl_tensor *a, const char *mode) {
    OP_RETURNING(tl_pair, "qr", a);
    enum { REDUCED, COMPLETE, ONLY_R };
    int chosen;
    CHECK(CHOOSE(&chosen, TL_ERR_ARGUMENT, mode, "reduced", "complete", "r"));
    tl_pair packed = reflectors_of(a = as_matrices(a));
    NEED(packed.first);
    int64_t width = chosen == COMPLETE ? rows_of(a) : diagonal_length(a);
    tl_tensor *q = chosen == ONLY_R ? nothing(a, a->dtype) : formed_q(packed.first, packed.second, width);
    tl_tensor *r = triangle_of(packed.first, width);
    NEED(q && r);
    const char *reason = chosen == ONLY_R
                             ? "the gradient of qr needs Q; use mode='reduced'"
                             : "the extra columns of Q are arbitrary and have no gradient; use mode='reduced'";
    bool has_gradient = chosen != ONLY_R && width == diagonal_length(a);
    CHECK(record_node(TL_TENSORS(q, r),
                      &(node_spec){has_gradient ? qr_grad : refusing_grad, INPUTS(a), SAVE(q, r), ATTRS(reason)}));
    return RESULT(((tl_pair){q, r}));
}

tl_pair tl_geqrf(tl_tensor *a) {
    OP_RETURNING(tl_pair, "geqrf", a);
    tl_pair packed = reflectors_of(a = as_matrices(a));
    NEED(packed.first);
    const char *reason = "geqrf has no gradient; linalg.qr has";
    CHECK(record_node(TL_TENSORS(packed.first, packed.second), &(node_spec){refusing_grad, INPUTS(a), ATTRS(reason)}));
    return RESULT(packed);
}

/* Q b or Q^H b. With the reflectors as the columns of V and their scales on the diagonal of D, Q = 1 - V T V^H, where
 * T = (1 + D S)^-1 D and S is the part of V^H V above the diagonal. */
static tl_tensor *reflected(tl_tensor *reflectors, tl_tensor *scales, tl_tensor *b, bool adjoint) {
    int64_t count = scales->size[scales->ndim - 1];
    tl_tensor *v = tl_add(tl_tril(first_columns(reflectors, count), -1),
                          tl_eye(rows_of(reflectors), count, options_of(reflectors)));
    tl_tensor *vh = tl_adjoint(v), *system = tl_mul(as_column(scales), times(vh, v)), *along = times(vh, b);
    along = adjoint ? tl_mul(as_column(tl_conj(scales)), divided_left(tl_adjoint(system), UNIT_LOWER, along))
                    : divided_left(system, UNIT_UPPER, tl_mul(as_column(scales), along));
    return tl_sub(b, times(v, along));
}

static tl_status check_scales(tl_tensor *reflectors, tl_tensor *scales) {
    RETURNS(tl_status);
    NEED(reflectors && scales);
    REQUIRE(scales->ndim == reflectors->ndim - 1 &&
                same_ints((tl_ints){scales->ndim - 1, scales->size}, batch_of(reflectors)) &&
                scales->size[scales->ndim - 1] <= diagonal_length(reflectors),
            TL_ERR_SHAPE, "tau %s must have the batch of the reflectors %s, and at most a scale for each",
            shape_str(scales), shape_str(reflectors));
    REQUIRE(scales->dtype == reflectors->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(reflectors),
            dtype_str(scales));
    return check_same_device(TL_TENSORS(reflectors, scales));
}

tl_tensor *tl_householder_product(tl_tensor *reflectors, tl_tensor *scales) {
    OP("householder_product", reflectors, scales);
    CHECK(check_scales(reflectors = as_matrices(reflectors), scales = autocast_float(scales)));
    int64_t m = rows_of(reflectors), n = columns_of(reflectors);
    REQUIRE(m >= n, TL_ERR_SHAPE, "expected no more columns than rows, got shape %s", shape_str(reflectors));
    tl_tensor *q = formed_q(reflectors, scales, n);
    if (!is_recorded(TL_TENSORS(reflectors, scales))) return RESULT(q);
    return RESULT(with_history_of(q, reflected(reflectors, scales, tl_eye(m, n, options_of(reflectors)), false)));
}

tl_tensor *tl_ormqr(tl_tensor *reflectors, tl_tensor *scales, tl_tensor *b, bool left, bool adjoint) {
    OP("ormqr", reflectors, scales, b);
    CHECK(check_scales(reflectors = as_matrices(reflectors), scales = autocast_float(scales)));
    NEED(b = as_matrices(b));
    REQUIRE(same_ints(batch_of(b), batch_of(reflectors)) && (left ? rows_of(b) : columns_of(b)) == rows_of(reflectors),
            TL_ERR_SHAPE, "the reflectors %s cannot multiply %s from the %s", shape_str(reflectors), shape_str(b),
            left ? "left" : "right");
    if (left) return RESULT(reflected(reflectors, scales, b, adjoint));
    return RESULT(unlinked(tl_adjoint(reflected(reflectors, scales, tl_adjoint(b), !adjoint))));
}
