/* Square systems and inverses, by the LU decomposition. */
#include "ops/linalg/matrices.h"

/* b' = a^-H x' and a' = -b' x^H, by the same factors. */
static void solved_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    bool adjoint = *(const bool *)b->attrs;
    d[1] = solved(kept(b, 0), kept_factors(b), g, !adjoint);
    if (!b->needs[0]) return;
    tl_tensor *x = kept(b, 3), *negated = tl_neg(d[1]);
    d[0] = adjoint ? times(x, tl_adjoint(negated)) : times(negated, tl_adjoint(x));
}

static tl_tensor *quietly_divided(lu_parts lu, tl_tensor *b, bool adjoint) {
    NO_GRAD;
    return divided_by_factors(lu, b, adjoint);
}

tl_tensor *solved(tl_tensor *a, lu_parts lu, tl_tensor *b, bool adjoint) {
    OP("solve", a, lu.factors, lu.pivots, b);
    tl_tensor *x = quietly_divided(lu, b, adjoint);
    return RESULT(record(x, solved_grad, INPUTS(a, b), SAVE(a, lu.factors, lu.pivots, if_grad(a, x)), ATTRS(adjoint)));
}

tl_pair tl_solve_ex(tl_tensor *a, tl_tensor *b, bool left, bool check) {
    OP_RETURNING(tl_pair, "solve", a, b);
    NEED(a = as_square(a));
    bool vectors = holds_vectors(a, b);
    REQUIRE(left || !vectors, TL_ERR_SHAPE,
            "with left=False, B %s must hold matrices, but it reads as vectors for A %s", shape_str(b), shape_str(a));
    NEED(b = as_right_side(a, vectors ? as_column(b) : b, left));
    lu_parts lu = lu_of(a, true);
    tl_tensor *x = left ? solved(a, lu, b, false) : unlinked(tl_adjoint(solved(a, lu, tl_adjoint(b), true)));
    if (check) CHECK(check_info(lu.info, SINGULAR));
    return RESULT(((tl_pair){vectors ? unlinked(tl_squeeze(x, SHAPE(-1))) : x, lu.info}));
}

tl_tensor *tl_solve(tl_tensor *a, tl_tensor *b, bool left) {
    OP("solve", a, b);
    return RESULT(tl_solve_ex(a, b, left, true).first);
}

static void inverse_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *turned = tl_adjoint(kept(b, 0));
    d[0] = tl_neg(times(turned, times(g, turned)));
}

tl_pair tl_inv_ex(tl_tensor *a, bool check) {
    OP_RETURNING(tl_pair, "inv", a);
    lu_parts lu = lu_of(a = as_square(a), true);
    tl_tensor *x = divided_by_factors(lu, identity_for(a), false);
    NEED(record(x, inverse_grad, INPUTS(a), SAVE(x)));
    if (check) CHECK(check_info(lu.info, SINGULAR));
    return RESULT(((tl_pair){x, lu.info}));
}

tl_tensor *tl_inv(tl_tensor *a) {
    OP("inv", a);
    return RESULT(tl_inv_ex(a, true).first);
}

/* a as a square matrix, whose rows are its first `count` dimensions. */
static tl_tensor *folded(tl_tensor *a, int64_t count) {
    RETURNS(tl_tensor *);
    NEED(a);
    REQUIRE(count <= a->ndim && product(a->size, (int)count) == product(a->size + count, a->ndim - (int)count),
            TL_ERR_SHAPE, "the first %" PRId64 " dimensions of %s must have as many elements as the others", count,
            shape_str(a));
    int64_t side = product(a->size, (int)count);
    return tl_reshape(a, SHAPE(side, side));
}

tl_tensor *tl_tensorinv(tl_tensor *a, int64_t count) {
    OP("tensorinv", a);
    REQUIRE(count > 0, TL_ERR_ARGUMENT, "ind must be positive, not %" PRId64, count);
    tl_tensor *x = tl_inv(folded(a, count));
    NEED(x);
    dim_list size = {a->ndim, {0}};
    for (int i = 0; i < a->ndim; i++) size.items[i] = a->size[(i + count) % a->ndim];
    return RESULT(unlinked(tl_reshape(x, as_ints(&size))));
}

tl_tensor *tl_tensorsolve(tl_tensor *a, tl_tensor *b, tl_ints dims) {
    OP("tensorsolve", a, b);
    REQUIRE(dims.count <= a->ndim, TL_ERR_ARGUMENT, "shape %s does not have the dimensions %s", shape_str(a),
            ints_str(dims));
    dim_list last = {dims.count, {0}};
    for (int i = 0; i < dims.count; i++) last.items[i] = i - dims.count;
    if (dims.count) a = tl_movedim(a, dims, as_ints(&last));
    tl_tensor *x = tl_solve(folded(a, b->ndim), tl_reshape(b, SHAPE(numel(b))), true);
    NEED(x);
    return RESULT(unlinked(tl_reshape(x, (tl_ints){a->ndim - b->ndim, a->size + b->ndim})));
}
