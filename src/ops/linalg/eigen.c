/* Eigenvalues and eigenvectors. */
#include "ops/linalg/matrices.h"

/* Each element (i, j) over value j less value i, with the values' own gradients, or zeros, on the diagonal. */
static tl_tensor *over_gaps(tl_tensor *t, tl_tensor *values, tl_tensor *g_values) {
    tl_tensor *gaps = with_diagonals(t, num(1), tl_sub(as_row(values), as_column(values)));
    return with_diagonals(t, given(g_values) ? g_values : num(0), tl_div(t, gaps));
}

/* V^H V', once it is known that the loss does not depend on the vectors' phases. */
static tl_tensor *overlaps(tl_tensor *vh, tl_tensor *g_vectors) {
    RETURNS(tl_tensor *);
    tl_tensor *t = times(vh, g_vectors);
    if (is_complex(tl_dtype_of(t))) CHECK(check_phase_is_free(tl_imag_part(diagonal_of(t))));
    return t;
}

/* a' = V M V^H, where M is the skew part of V^H V' over the gaps. */
static void eigh_grad(const backward *b, tl_tensor *g_values, tl_tensor **d) {
    tl_tensor *v = kept(b, 1), *vh = tl_adjoint(v);
    if (!given(b->grads[1])) {
        d[0] = times(tl_mul(v, as_row(g_values)), vh);
        return;
    }
    tl_tensor *t = overlaps(vh, b->grads[1]), *skew = tl_mul(tl_sub(t, tl_adjoint(t)), num(0.5));
    d[0] = times(v, times(over_gaps(skew, kept(b, 0), g_values), vh));
}

static tl_tensor *mirrored(tl_tensor *a, bool upper) {
    NO_GRAD;
    tl_tensor *places = counting(rows_of(a), a->device);
    return tl_where((upper ? tl_le : tl_ge)(as_column(places), places), a, tl_adjoint(a));
}

/* The vectors are also found where only the gradient needs them. */
static tl_pair hermitian_eigen(tl_tensor *a, bool upper, bool vectors) {
    RETURNS(tl_pair);
    NEED(a = as_square(a));
    decomposition_args how = {FIND_EIGH, .upper = upper, .vectors = vectors || is_recorded(TL_TENSORS(a))};
    operands job = {{[VALUES] = room_for_each_of(a, SHAPE(rows_of(a)), real_dtype(a->dtype)), TL_NONE, TL_NONE}};
    CHECK(iterate(how, mirrored(a, upper), &job));
    tl_tensors results = TL_TENSORS(job.t[VALUES], job.t[MATRIX]);
    CHECK(record_node(results, &(node_spec){eigh_grad, INPUTS(a), .saved = results}));
    return (tl_pair){job.t[VALUES], job.t[MATRIX]};
}

tl_pair tl_eigh(tl_tensor *a, bool upper) {
    OP_RETURNING(tl_pair, "eigh", a);
    return RESULT(hermitian_eigen(a, upper, true));
}

tl_tensor *tl_eigvalsh(tl_tensor *a, bool upper) {
    OP("eigvalsh", a);
    return RESULT(hermitian_eigen(a, upper, false).first);
}

/* a' = V^-H M V^H, where M is V^H V' over the conjugate gaps, less the part that would change the vectors' lengths. */
static void eig_grad(const backward *b, tl_tensor *g_values, tl_tensor **d) {
    tl_tensor *v = kept(b, 1), *vh = tl_adjoint(v), *right;
    if (given(b->grads[1])) {
        tl_tensor *t = overlaps(vh, b->grads[1]);
        t = tl_sub(t, times(vh, tl_mul(v, as_row(tl_real_part(diagonal_of(t))))));
        right = times(over_gaps(t, tl_conj(kept(b, 0)), g_values), vh);
    } else {
        right = tl_mul(as_column(g_values), vh);
    }
    d[0] = solved(v, lu_of(v, true), right, true);
    if (!is_complex(input_dtype(b, 0))) d[0] = tl_real_part(d[0]);
}

/* A real matrix's conjugate pair of vectors comes as two real columns: the parts of the first, whose value lies above
 * the real axis. */
static tl_tensor *unpacked(tl_tensor *packed, tl_tensor *values) {
    tl_tensor *height = as_row(tl_imag_part(values));
    tl_tensor *is_first = tl_gt(height, num(0)), *is_second = tl_lt(height, num(0));
    tl_tensor *real = tl_where(is_second, tl_roll(packed, SHAPE(1), SHAPE(-1)), packed);
    tl_tensor *imag =
        tl_where(is_first, tl_roll(packed, SHAPE(-1), SHAPE(-1)), tl_where(is_second, tl_neg(packed), num(0)));
    return column_major(tl_complex(real, imag));
}

static tl_pair general_eigen(tl_tensor *a, bool vectors) {
    RETURNS(tl_pair);
    NEED(a = as_square(a));
    int64_t n = rows_of(a);
    decomposition_args how = {FIND_EIG, .vectors = vectors || is_recorded(TL_TENSORS(a))};
    tl_tensor *values = room_for_each_of(a, SHAPE(n), complex_dtype(a->dtype));
    tl_tensor *v = how.vectors ? room_for_each_of(a, SHAPE(n, n), a->dtype) : TL_NONE;
    CHECK(iterate(how, a, &(operands){{[VALUES] = values, [LEFT] = TL_NONE, [RIGHT] = v}}));
    if (!how.vectors) return (tl_pair){values, v};
    if (!is_complex(a->dtype)) NEED(v = unpacked(v, values));
    CHECK(record_node(TL_TENSORS(values, v), &(node_spec){eig_grad, INPUTS(a), SAVE(values, v)}));
    return (tl_pair){values, v};
}

tl_pair tl_eig(tl_tensor *a) {
    OP_RETURNING(tl_pair, "eig", a);
    return RESULT(general_eigen(a, true));
}

tl_tensor *tl_eigvals(tl_tensor *a) {
    OP("eigvals", a);
    return RESULT(general_eigen(a, false).first);
}
