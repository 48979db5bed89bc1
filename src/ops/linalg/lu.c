/* The LU and LDL decompositions, and solving by their factors. */
#include "ops/linalg/matrices.h"

static tl_tensor *swapped(tl_tensor *pivots, tl_tensor *b, bool undo);

static void swapped_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = swapped(kept(b, 0), g, !*(const bool *)b->attrs);
}

/* P^T b, or to `undo` that P b. The batch of the pivots broadcasts to that of b. */
static tl_tensor *swapped(tl_tensor *pivots, tl_tensor *b, bool undo) {
    OP("lu_solve", pivots, b);
    operands job = operands_for(b);
    job.t[PIVOTS] = for_each_of(b, pivots, 1);
    if (numel(pivots)) CHECK(exec_decompose((decomposition_args){SWAP_ROWS, .transposed = undo}, job.t));
    return RESULT(record(job.t[MATRIX], swapped_grad, INPUTS(b), SAVE(pivots), ATTRS(undo)));
}

lu_parts lu_of(tl_tensor *a, bool pivot) {
    RETURNS(lu_parts);
    NEED(a);
    operands job = operands_for(a);
    tl_tensor *pivots = room_for_each_of(a, SHAPE(diagonal_length(a)), TL_INT32);
    if (pivot)
        job.t[PIVOTS] = pivots;
    else
        CHECK(exec_copy(pivots, tl_add(counting(diagonal_length(a), a->device), whole(1))));
    CHECK(factorize((decomposition_args){.kind = FACTOR_LU}, a, &job));
    return (lu_parts){job.t[MATRIX], pivots, job.t[INFO]};
}

tl_tensor *divided_by_factors(lu_parts lu, tl_tensor *b, bool adjoint) {
    if (adjoint) {
        tl_tensor *factors = tl_adjoint(lu.factors);
        return swapped(lu.pivots, divided_left(factors, UNIT_UPPER, divided_left(factors, LOWER, b)), true);
    }
    b = swapped(lu.pivots, for_each_of(lu.factors, b, 2), false);
    return divided_left(lu.factors, UPPER, divided_left(lu.factors, UNIT_LOWER, b));
}

static tl_tensor *lower_factor(tl_tensor *factors) {
    RETURNS(tl_tensor *);
    NEED(factors);
    int64_t k = diagonal_length(factors);
    return tl_add(tl_eye(rows_of(factors), k, options_of(factors)), tl_tril(first_columns(factors, k), -1));
}

static tl_tensor *upper_factor(tl_tensor *factors) {
    return factors ? tl_triu(first_rows(factors, diagonal_length(factors)), 0) : NULL;
}

/* For a square matrix, a' = P L^-H M U^-H, where M is L^H L' below the diagonal and U' U^H elsewhere. What lies beyond
 * the square in another came from one triangular solve, and adds to M. */
static void lu_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *factors = kept(b, 0);
    if (!factors) return;
    int64_t k = diagonal_length(factors);
    tl_tensor *square = first_rows(first_columns(factors, k), k), *g_square = first_rows(first_columns(g, k), k);
    tl_tensor *below = times(tl_adjoint(lower_factor(square)), g_square);
    tl_tensor *above = times(g_square, tl_adjoint(upper_factor(square))), *turned = tl_adjoint(square), *moved;
    if (rows_of(factors) > k) {
        above = tl_sub(above, times(tl_adjoint(later_rows(factors, k)), later_rows(g, k)));
        tl_tensor *top = divided_left(turned, UNIT_UPPER, tl_add(tl_tril(below, -1), tl_triu(above, 0)));
        moved = divided_right(turned, LOWER, tl_cat(TL_TENSORS(top, later_rows(g, k)), -2));
    } else {
        below = tl_sub(below, times(later_columns(g, k), tl_adjoint(later_columns(factors, k))));
        tl_tensor *front = divided_right(turned, LOWER, tl_add(tl_tril(below, -1), tl_triu(above, 0)));
        moved = divided_left(turned, UNIT_UPPER, tl_cat(TL_TENSORS(front, later_columns(g, k)), -1));
    }
    d[0] = swapped(kept(b, 1), moved, true);
}

tl_tensors tl_lu_factor(tl_tensor *a, bool pivot, bool check) {
    OP_RETURNING(tl_tensors, "lu_factor", a);
    lu_parts lu = lu_of(a = as_matrices(a), pivot);
    NEED(record(lu.factors, lu_grad, INPUTS(a), SAVE(lu.factors, lu.pivots)));
    if (check) CHECK(check_info(lu.info, SINGULAR));
    return RESULT(TL_TENSORS(lu.factors, lu.pivots, lu.info));
}

static tl_status check_pivots(tl_tensor *factors, tl_tensor *pivots) {
    RETURNS(tl_status);
    dim_list size = batch_and(factors, SHAPE(diagonal_length(factors)));
    REQUIRE(is_integer(pivots->dtype) && same_ints(sizes(pivots), as_ints(&size)), TL_ERR_SHAPE,
            "factors %s need integer pivots of shape %s, got %s of %s", shape_str(factors), ints_str(as_ints(&size)),
            shape_str(pivots), dtype_str(pivots));
    return check_same_device(TL_TENSORS(factors, pivots));
}

static tl_status check_lu_pivots(tl_tensor *factors, tl_tensor *pivots) {
    RETURNS(tl_status);
    CHECK(check_pivots(factors, pivots));
    REQUIRE(pivots->dtype == TL_INT32, TL_ERR_DTYPE, "the pivots must be int32, not %s", dtype_str(pivots));
    return check_all(tl_logical_and(tl_ge(pivots, whole(1)), tl_le(pivots, whole(rows_of(factors)))),
                     "each pivot must be a row's number, counted from 1, as lu_factor gives them");
}

static tl_tensor *row_major(tl_tensor *t) { return tl_contiguous(t, TL_CONTIGUOUS_FORMAT); }

static tl_tensor *permutation_matrix(tl_tensor *factors, tl_tensor *pivots) {
    RETURNS(tl_tensor *);
    NEED(factors);
    tl_tensor *identity = tl_eye(rows_of(factors), rows_of(factors), options_of(factors));
    return unlinked(transposed(swapped(pivots, for_each_of(factors, identity, 2), false)));
}

tl_tensors tl_lu_unpack(tl_tensor *factors, tl_tensor *pivots, bool want_triangles, bool want_permutation) {
    OP_RETURNING(tl_tensors, "lu_unpack", factors, pivots);
    NEED(factors = as_matrices(factors));
    if (want_permutation) CHECK(check_lu_pivots(factors, pivots));
    tl_dtype dtype = factors->dtype;
    return RESULT(TL_TENSORS(want_permutation ? permutation_matrix(factors, pivots) : nothing(factors, dtype),
                             want_triangles ? row_major(lower_factor(factors)) : nothing(factors, dtype),
                             want_triangles ? row_major(upper_factor(factors)) : nothing(factors, dtype)));
}

tl_tensors tl_lu(tl_tensor *a, bool pivot) {
    OP_RETURNING(tl_tensors, "lu", a);
    tl_tensors parts = tl_lu_factor(a, pivot, false);
    NEED(parts.items);
    return RESULT(tl_lu_unpack(parts.items[0], parts.items[1], true, pivot));
}

/* x a = b is a^H x^H = b^H. */
tl_tensor *tl_lu_solve(tl_tensor *factors, tl_tensor *pivots, tl_tensor *b, bool left, bool adjoint) {
    OP("lu_solve", factors, pivots, b);
    NEED(b = as_right_side(factors = as_square(factors), b, left));
    CHECK(check_lu_pivots(factors, pivots));
    lu_parts lu = {factors, pivots, TL_NONE};
    if (left) return RESULT(divided_by_factors(lu, b, adjoint));
    return RESULT(unlinked(tl_adjoint(divided_by_factors(lu, tl_adjoint(b), !adjoint))));
}

static const char *const no_ldl_gradient = "the LDL decomposition has no gradient; solve and cholesky have";

static tl_tensor *lower_triangle(tl_tensor *t) {
    NO_GRAD;
    return column_major(tl_tril(t, 0));
}

tl_tensors tl_ldl_factor(tl_tensor *a, bool hermitian, bool check) {
    OP_RETURNING(tl_tensors, "ldl_factor", a);
    NEED(a = as_square(a));
    operands job = operands_for(a);
    job.t[PIVOTS] = room_for_each_of(a, SHAPE(rows_of(a)), TL_INT32);
    CHECK(factorize((decomposition_args){FACTOR_LDL, .hermitian = hermitian}, tl_tril(a, 0), &job));
    if (check) CHECK(check_info(job.t[INFO], SINGULAR));
    tl_tensor *factors = record(lower_triangle(job.t[MATRIX]), refusing_grad, INPUTS(a), ATTRS(no_ldl_gradient));
    return RESULT(TL_TENSORS(factors, job.t[PIVOTS], job.t[INFO]));
}

/* The libraries trust the pivots. A block of two rows has two negative ones, so an odd count may not end a run. */
static tl_status check_ldl_pivots(tl_tensor *pivots, int64_t side) {
    RETURNS(tl_status);
    tl_tensor *negative = tl_lt(pivots, whole(0)),
              *is_last = tl_eq(counting(side, tl_device_of(pivots)), whole(side - 1));
    tl_tensor *unpaired = tl_logical_and(tl_bitwise_and(tl_cumsum(negative, -1, TL_INT64), whole(1)),
                                         tl_logical_or(tl_logical_not(negative), is_last));
    tl_tensor *outside = tl_logical_or(tl_lt(tl_abs(pivots), whole(1)), tl_gt(tl_abs(pivots), whole(side)));
    double any_bad;
    CHECK(read_largest(tl_logical_or(unpaired, outside), &any_bad));
    REQUIRE(any_bad == 0, TL_ERR_ARGUMENT, "the pivots are not such as ldl_factor gives");
    return TL_OK;
}

tl_tensor *tl_ldl_solve(tl_tensor *factors, tl_tensor *pivots, tl_tensor *b, bool hermitian) {
    OP("ldl_solve", factors, pivots, b);
    NEED(b = as_right_side(factors = as_square(factors), b, true));
    CHECK(check_pivots(factors, pivots));
    CHECK(check_ldl_pivots(pivots = tl_cast(pivots, TL_INT64), rows_of(factors)));
    operands job = operands_for(for_each_of(factors, b, 2));
    job.t[FACTOR] = for_each_of(job.t[MATRIX], factors, 2);
    job.t[PIVOTS] = for_each_of(job.t[MATRIX], pivots, 1);
    CHECK(exec_decompose((decomposition_args){SOLVE_LDL, .hermitian = hermitian}, job.t));
    return RESULT(record(job.t[MATRIX], refusing_grad, INPUTS(factors, b), ATTRS(no_ldl_gradient)));
}
