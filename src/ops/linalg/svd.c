/* The singular value decomposition, and condition numbers. */
#include "ops/linalg/matrices.h"

#include "core/path.h"

/* The part of the vectors' gradient that leaves their span, over the singular values. `inside` is vectors^H g. */
static tl_tensor *beyond_span(tl_tensor *vectors, tl_tensor *g, tl_tensor *inside, tl_tensor *s) {
    return tl_div(tl_sub(g, times(vectors, inside)), as_row(s));
}

static tl_tensor *skew(tl_tensor *t) { return tl_sub(t, tl_adjoint(t)); }

/* a' = U M V^H and what leaves the spans. With J and K the skew parts of U^H U' and V^H V', element (i, j) of M is
 * (J s_j + s_i K) / (s_j^2 - s_i^2). Its diagonal is S', and the phase that the two vectors of a pair share. */
static void svd_grad(const backward *b, tl_tensor *g_u, tl_tensor **d) {
    tl_tensor *s = kept(b, 1), *g_s = b->grads[1], *g_vh = b->grads[2];
    if (!s) return;
    int64_t k = s->size[s->ndim - 1];
    tl_tensor *u = first_columns(kept(b, 0), k), *vh = first_rows(kept(b, 2), k);
    if (!u || !vh) return;
    if (!given(g_u) && !given(g_vh)) {
        d[0] = times(tl_mul(u, as_row(g_s)), vh);
        return;
    }
    dim_list square = batch_and(u, SHAPE(k, k));
    tl_tensor *zeros = tl_zeros(as_ints(&square), options_of(u));
    tl_tensor *g_v = given(g_vh) ? tl_adjoint(first_rows(g_vh, k)) : TL_NONE;
    if (given(g_u)) g_u = first_columns(g_u, k);
    tl_tensor *left = given(g_u) ? times(tl_adjoint(u), g_u) : zeros, *right = given(g_v) ? times(vh, g_v) : zeros;
    tl_tensor *diagonal = given(g_s) ? g_s : num(0);
    if (is_complex(u->dtype)) {
        if (check_phase_is_free(tl_imag_part(diagonal_of(tl_add(left, right)))) != TL_OK) return;
        diagonal = tl_add(diagonal, tl_div(diagonal_of(tl_sub(skew(left), skew(right))), tl_mul(s, num(4))));
    }
    tl_tensor *gaps = with_diagonals(zeros, num(1), tl_sub(as_row(s), as_column(s)));
    tl_tensor *sums = with_diagonals(zeros, num(1), tl_add(as_row(s), as_column(s)));
    tl_tensor *mixed = tl_add(tl_mul(skew(left), as_row(s)), tl_mul(as_column(s), skew(right)));
    tl_tensor *front = times(u, with_diagonals(zeros, diagonal, tl_div(tl_div(mixed, sums), gaps)));
    if (given(g_u) && rows_of(u) > k) front = tl_add(front, beyond_span(u, g_u, left, s));
    d[0] = times(front, vh);
    if (given(g_v) && columns_of(vh) > k)
        d[0] = tl_add(d[0], times(u, tl_adjoint(beyond_span(tl_adjoint(vh), g_v, right, s))));
}

/* Room for the vectors, or the identity if the matrices are empty. */
static tl_tensor *vectors_for(const tl_tensor *a, int64_t rows, int64_t columns) {
    if (numel(a) == 0) return column_major(for_each_of(a, tl_eye(rows, columns, options_of(a)), 2));
    return room_for_each_of(a, SHAPE(rows, columns), a->dtype);
}

/* A long matrix has the singular values of its QR decomposition's triangle. The libraries go that way too, but slowly.
 */
static tl_status iterate_on_triangle(decomposition_args how, tl_tensor *a, operands *job) {
    RETURNS(tl_status);
    NO_GRAD;
    bool is_wide = columns_of(a) > rows_of(a);
    tl_pair qr = tl_qr(is_wide ? tl_adjoint(a) : a, how.vectors ? "reduced" : "r");
    NEED(qr.second);
    tl_tensor **along = &job->t[is_wide ? RIGHT : LEFT], *whole_vectors = *along;
    if (how.vectors) *along = room_for_each_of(a, SHAPE(rows_of(qr.second), rows_of(qr.second)), a->dtype);
    CHECK(iterate(how, is_wide ? tl_adjoint(qr.second) : qr.second, job));
    if (how.vectors)
        CHECK(exec_copy(whole_vectors, is_wide ? times(*along, tl_adjoint(qr.first)) : times(qr.first, *along)));
    *along = whole_vectors;
    return TL_OK;
}

/* Fills in the results. The vectors are also found where only the gradient needs them. */
static tl_status decompose(tl_tensor *a, bool vectors, bool full, operands *job) {
    RETURNS(tl_status);
    NEED(a = as_matrices(a));
    int64_t m = rows_of(a), n = columns_of(a), k = min64(m, n);
    decomposition_args how = {FIND_SVD, .vectors = vectors || is_recorded(TL_TENSORS(a)), .full = full};
    job->t[VALUES] = room_for_each_of(a, SHAPE(k), real_dtype(a->dtype));
    job->t[LEFT] = how.vectors ? vectors_for(a, m, full ? m : k) : TL_NONE;
    job->t[RIGHT] = how.vectors ? vectors_for(a, full ? n : k, n) : TL_NONE;
    bool is_long = !full && k >= 16 && max64(m, n) >= max64(4 * k, 384) && numel(a) > 0;
    CHECK((takes_path("any: svd of a long matrix", is_long) ? iterate_on_triangle : iterate)(how, a, job));
    tl_tensors results = TL_TENSORS(job->t[LEFT], job->t[VALUES], job->t[RIGHT]);
    return how.vectors ? record_node(results, &(node_spec){svd_grad, INPUTS(a), .saved = results}) : TL_OK;
}

tl_tensors tl_svd(tl_tensor *a, bool full) {
    OP_RETURNING(tl_tensors, "svd", a);
    operands job;
    CHECK(decompose(a, true, full, &job));
    return RESULT(TL_TENSORS(job.t[LEFT], job.t[VALUES], job.t[RIGHT]));
}

tl_tensor *tl_svdvals(tl_tensor *a) {
    OP("svdvals", a);
    operands job;
    CHECK(decompose(a, false, false, &job));
    return RESULT(job.t[VALUES]);
}

/* The norm is the one called `name`, unless that is NULL. */
static tl_tensor *norm_of(tl_tensor *a, double order, const char *name) {
    return name ? tl_named_norm(a, name, SHAPE(-2, -1), false, TL_DTYPE_AUTO)
                : tl_matrix_norm(a, order, SHAPE(-2, -1), false, TL_DTYPE_AUTO);
}

static tl_tensor *condition_number(tl_tensor *a, double order, const char *name) {
    OP("cond", a);
    REQUIRE(name || fabs(order) == 1 || fabs(order) == 2 || isinf(order), TL_ERR_ARGUMENT,
            "a matrix has no norm of order %g", order);
    NEED(a = !name && fabs(order) == 2 ? as_matrices(a) : as_square(a));
    if (numel(a) == 0 && !name) return RESULT(norm_of(a, 0, "fro"));
    if (!name && fabs(order) == 2) {
        tl_tensor *s = tl_svdvals(a), *largest = tl_select(s, -1, 0), *smallest = tl_select(s, -1, -1);
        return RESULT(order > 0 ? tl_div(largest, smallest) : tl_div(smallest, largest));
    }
    tl_pair inverse = tl_inv_ex(a, false);
    tl_tensor *singular = tl_ne(inverse.second, whole(0));
    tl_tensor *ratio =
        tl_mul(norm_of(a, order, name), norm_of(tl_where(as_scale(singular), a, inverse.first), order, name));
    return RESULT(tl_where(tl_logical_or(singular, tl_isnan(ratio)), num(INFINITY), ratio));
}

tl_tensor *tl_cond(tl_tensor *a, double order) { return condition_number(a, order, NULL); }
tl_tensor *tl_named_cond(tl_tensor *a, const char *order) { return condition_number(a, 0, order ? order : ""); }
