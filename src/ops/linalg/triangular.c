/* Triangular systems, and the Cholesky decomposition. */
#include "ops/linalg/matrices.h"

static bool is_upper(triangle shape) { return shape == UPPER || shape == UNIT_UPPER; }
static bool has_unit_diagonal(triangle shape) { return shape == UNIT_LOWER || shape == UNIT_UPPER; }

static triangle triangle_of(bool upper, bool unit_diagonal) {
    return unit_diagonal ? (upper ? UNIT_UPPER : UNIT_LOWER) : (upper ? UPPER : LOWER);
}

static triangle opposite(triangle shape) { return triangle_of(!is_upper(shape), has_unit_diagonal(shape)); }

/* b' = a^-H x', and a' is that part of -b' x^H which was read. */
static void divided_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    triangle shape = *(const triangle *)b->attrs;
    d[1] = divided_left(tl_adjoint(kept(b, 0)), opposite(shape), g);
    if (!b->needs[0]) return;
    tl_tensor *all = tl_neg(times(d[1], tl_adjoint(kept(b, 1))));
    int64_t offset = has_unit_diagonal(shape);
    d[0] = is_upper(shape) ? tl_triu(all, offset) : tl_tril(all, -offset);
}

tl_tensor *divided_left(tl_tensor *a, triangle shape, tl_tensor *b) {
    OP("solve_triangular", a, b);
    operands job = operands_for(for_each_of(a, b, 2));
    tl_tensor *x = job.t[MATRIX];
    job.t[FACTOR] = numel(a) == rows_of(a) * rows_of(a) ? a : for_each_of(x, a, 2);
    decomposition_args how = {SOLVE_TRIANGULAR, .upper = is_upper(shape), .unit_diagonal = has_unit_diagonal(shape)};
    CHECK(exec_decompose(how, job.t));
    return RESULT(record(x, divided_grad, INPUTS(a, b), SAVE(a, if_grad(a, x)), ATTRS(shape)));
}

tl_tensor *divided_right(tl_tensor *a, triangle shape, tl_tensor *b) {
    return unlinked(transposed(divided_left(transposed(a), opposite(shape), transposed(b))));
}

tl_tensor *tl_solve_triangular(tl_tensor *a, tl_tensor *b, bool upper, bool left, bool unit_diagonal) {
    OP("solve_triangular", a, b);
    NEED(b = as_right_side(a = as_square(a), b, left));
    return RESULT((left ? divided_left : divided_right)(a, triangle_of(upper, unit_diagonal), b));
}

tl_pair tl_triangular_solve(tl_tensor *b, tl_tensor *a, bool upper, bool transpose, bool unit_diagonal) {
    OP_RETURNING(tl_pair, "triangular_solve", b, a);
    NEED(a = as_square(a));
    tl_tensor *x = tl_solve_triangular(transpose ? transposed(a) : a, b, upper != transpose, true, unit_diagonal);
    tl_tensor *all = for_each_of(x, a, 2);
    return RESULT(((tl_pair){x, with_history_of(column_major(all), all)}));
}

/* a' = L^-H S L^-1, where S is half the Hermitian matrix that has the lower triangle of L^H L'. */
static void cholesky_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    bool upper = *(const bool *)b->attrs;
    tl_tensor *factor = kept(b, 0), *other = tl_adjoint(factor);
    tl_tensor *l = upper ? other : factor, *u = upper ? factor : other;
    tl_tensor *half = tl_tril(tl_mul(times(u, upper ? tl_adjoint(g) : g), num(0.5)), 0);
    d[0] = divided_right(l, LOWER, divided_left(u, UPPER, tl_add(half, tl_adjoint(tl_tril(half, -1)))));
}

/* The transpose's lower factor is the transpose of the upper one. */
static tl_pair cholesky_of(tl_tensor *a, bool upper) {
    RETURNS(tl_pair);
    NO_GRAD;
    operands job = operands_for(upper ? transposed(a) : a);
    CHECK(exec_decompose((decomposition_args){.kind = FACTOR_CHOLESKY}, job.t));
    tl_tensor *l = tl_tril(job.t[MATRIX], 0), *info = job.t[INFO];
    info = tl_where(tl_eq(info, whole(0)), first_place(tl_isnan(diagonal_of(job.t[MATRIX]))), info);
    return (tl_pair){column_major(upper ? transposed(l) : l), info};
}

tl_pair tl_cholesky_ex(tl_tensor *a, bool upper, bool check) {
    OP_RETURNING(tl_pair, "cholesky", a);
    NEED(a = as_square(a));
    tl_pair result = cholesky_of(a, upper);
    if (check) CHECK(check_info(result.second, "is not positive-definite: that fails at its leading minor of order"));
    result.first = record(result.first, cholesky_grad, INPUTS(a), SAVE(result.first), ATTRS(upper));
    return RESULT(result);
}

tl_tensor *tl_cholesky(tl_tensor *a, bool upper) {
    OP("cholesky", a);
    return RESULT(tl_cholesky_ex(a, upper, true).first);
}

static tl_tensor *divided_by_cholesky(tl_tensor *factor, bool upper, tl_tensor *b);

/* The gradient at L L^H is -b' x^H. As in PyTorch, the factor's other triangle gets its share, as if it held zeros. */
static void divided_by_cholesky_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    bool upper = *(const bool *)b->attrs;
    tl_tensor *factor = kept(b, 0);
    d[1] = divided_by_cholesky(factor, upper, g);
    if (!b->needs[0]) return;
    tl_tensor *half = times(d[1], tl_adjoint(kept(b, 1))), *both = tl_neg(tl_add(half, tl_adjoint(half)));
    d[0] = upper ? times(tl_triu(factor, 0), both) : times(both, tl_tril(factor, 0));
}

static tl_tensor *divided_twice(tl_tensor *factor, bool upper, tl_tensor *b) {
    NO_GRAD;
    tl_tensor *other = tl_adjoint(factor);
    return divided_left(upper ? factor : other, UPPER, divided_left(upper ? other : factor, LOWER, b));
}

static tl_tensor *divided_by_cholesky(tl_tensor *factor, bool upper, tl_tensor *b) {
    OP("cholesky_solve", factor, b);
    tl_tensor *x = divided_twice(factor, upper, b);
    return RESULT(
        record(x, divided_by_cholesky_grad, INPUTS(factor, b), SAVE(factor, if_grad(factor, x)), ATTRS(upper)));
}

tl_tensor *tl_cholesky_solve(tl_tensor *b, tl_tensor *factor, bool upper) {
    OP("cholesky_solve", b, factor);
    NEED(b = as_right_side(factor = as_square(factor), b, true));
    return RESULT(divided_by_cholesky(factor, upper, b));
}

tl_tensor *tl_cholesky_inverse(tl_tensor *factor, bool upper) {
    OP("cholesky_inverse", factor);
    NEED(factor = as_square(factor));
    CHECK(check_info(first_place(tl_eq(diagonal_of(factor), num(0))), SINGULAR));
    tl_tensor *x = divided_by_cholesky(factor, upper, identity_for(factor));
    return RESULT(tl_mul(tl_add(x, tl_adjoint(x)), num(0.5))); /* exactly Hermitian */
}
