#include "ops/linalg/matrices.h"

tl_tensor *as_matrices(tl_tensor *t) {
    RETURNS(tl_tensor *);
    NEED(t = autocast_float(t));
    REQUIRE(t->ndim >= 2, TL_ERR_SHAPE, "expected a matrix or a batch of them, got shape %s", shape_str(t));
    REQUIRE(is_inexact(t->dtype), TL_ERR_DTYPE, "expected a floating point or complex tensor, got %s", dtype_str(t));
    REQUIRE(itemsize(real_dtype(t->dtype)) >= 4, TL_ERR_UNSUPPORTED,
            "not built for %s; convert the matrix with float()", dtype_str(t));
    return t;
}

tl_tensor *as_square(tl_tensor *t) {
    RETURNS(tl_tensor *);
    NEED(t = as_matrices(t));
    REQUIRE(rows_of(t) == columns_of(t), TL_ERR_SHAPE, "expected square matrices, got shape %s", shape_str(t));
    return t;
}

tl_tensor *as_right_side(const tl_tensor *a, tl_tensor *b, bool left) {
    RETURNS(tl_tensor *);
    NEED(a && (b = as_matrices(b)));
    REQUIRE(a->dtype == b->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
    CHECK(check_same_device(TL_TENSORS((tl_tensor *)a, b)));
    dim_list batch = to_list(batch_of(a));
    REQUIRE((left ? rows_of(b) == rows_of(a) : columns_of(b) == columns_of(a)) && broadcast_with(&batch, batch_of(b)),
            TL_ERR_SHAPE, "A %s and B %s do not fit the equation %s = B", shape_str(a), shape_str(b),
            left ? "A X" : "X A");
    return b;
}

bool holds_vectors(const tl_tensor *a, const tl_tensor *b) {
    return b->ndim == 1 || same_ints(sizes(b), (tl_ints){a->ndim - 1, a->size});
}

dim_list batch_and(const tl_tensor *a, tl_ints sizes) {
    dim_list size = to_list(batch_of(a));
    for (int i = 0; i < sizes.count; i++) size.items[size.count++] = sizes.items[i];
    return size;
}

tl_tensor *for_each_of(const tl_tensor *a, tl_tensor *t, int inner) {
    RETURNS(tl_tensor *);
    NEED(a && t);
    dim_list size = batch_and(a, (tl_ints){inner, t->size + t->ndim - inner});
    broadcast_with(&size, sizes(t));
    return same_ints(as_ints(&size), sizes(t)) ? t : tl_expand(t, as_ints(&size));
}

tl_tensor *nothing(const tl_tensor *a, tl_dtype dtype) { return exec_empty(SHAPE(0), dtype, a->device); }

static void times_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = times(g, tl_adjoint(kept(b, 1)));
    if (b->needs[1]) d[1] = times(tl_adjoint(kept(b, 0)), g);
}

static tl_tensor *exact_product(tl_tensor *a, tl_tensor *b) {
    NO_GRAD;
    NO_AUTOCAST; /* which puts the state back, too */
    autocast_resume((autocast_state){.exact_products = true});
    return tl_matmul(a, b);
}

tl_tensor *times(tl_tensor *a, tl_tensor *b) {
    OP("matmul", a, b);
    return RESULT(record(exact_product(a, b), times_grad, INPUTS(a, b), SAVE(if_grad(b, a), if_grad(a, b))));
}

tl_tensor *identity_for(const tl_tensor *a) { return a ? tl_eye(columns_of(a), columns_of(a), options_of(a)) : NULL; }

tl_tensor *with_diagonals(const tl_tensor *model, tl_tensor *diagonals, tl_tensor *others) {
    RETURNS(tl_tensor *);
    NEED(model && diagonals);
    tl_tensor *places = counting(columns_of(model), model->device);
    return tl_where(tl_eq(as_column(places), places), diagonals->ndim ? as_row(diagonals) : diagonals, others);
}

tl_tensor *column_major(tl_tensor *t) {
    RETURNS(tl_tensor *);
    NEED(t);
    tl_tensor *copy = exec_empty_in(sizes(t), matrix_order(t->ndim), t->dtype, t->device);
    CHECK(exec_copy(copy, t));
    return copy;
}

tl_tensor *room_for_each_of(const tl_tensor *a, tl_ints size, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    NEED(a);
    dim_list all = batch_and(a, size);
    return exec_empty_in(as_ints(&all), size.count == 2 ? matrix_order(all.count) : row_major_order(), dtype,
                         a->device);
}

operands operands_for(tl_tensor *matrices) {
    operands made;
    for (int i = 0; i < DECOMPOSITION_OPERANDS; i++) made.t[i] = TL_NONE;
    made.t[MATRIX] = column_major(matrices);
    made.t[INFO] = room_for_each_of(matrices, TL_NO_INTS, TL_INT32);
    if (matrices && numel(matrices) == 0) made.t[INFO] = tl_zero_(made.t[INFO]);
    return made;
}

/* cuSOLVER's LU can turn a NaN into ordinary numbers. One at the end of the diagonal reaches every determinant and
 * solution. Small matrices, for which the search would be a cost, never go to that library. */
tl_status factorize(decomposition_args how, tl_tensor *a, operands *job) {
    RETURNS(tl_status);
    enum { SMALL_SIDE = 32 };
    NEED(a);
    CHECK(exec_decompose(how, job->t));
    if (numel(a) == 0 || (has_small_form(&how) && max64(rows_of(a), columns_of(a)) <= SMALL_SIDE)) return TL_OK;
    tl_tensor *last = tl_select(diagonal_of(job->t[MATRIX]), -1, -1);
    return exec_copy(last, tl_where(tl_any(tl_isnan(a), SHAPE(-2, -1), false), num(NAN), last));
}

/* The libraries may loop for ever on a NaN, or end the process, so they get zeros in place of such a matrix. */
tl_status iterate(decomposition_args how, tl_tensor *matrices, operands *results) {
    RETURNS(tl_status);
    NO_GRAD;
    NEED(matrices);
    tl_tensor *finite = tl_all(tl_isfinite(matrices), SHAPE(-2, -1), false);
    operands job = operands_for(tl_where(as_scale(finite), matrices, num(0)));
    for (int i = VALUES; i <= RIGHT; i++) job.t[i] = results->t[i];
    CHECK(exec_decompose(how, job.t));
    *results = job;
    return check_info(tl_where(finite, job.t[INFO], whole(-1)), "failed to converge, with LAPACK's code");
}

tl_status read_largest(tl_tensor *t, double *largest) {
    *largest = 0;
    if (!(t = all_copies(t))) return failed_status();
    return numel(t) == 0 || t->device.type == TL_META ? TL_OK : tl_item(numel(t) == 1 ? t : tl_max(t), largest);
}

tl_status check_info(tl_tensor *info, const char *fault) {
    RETURNS(tl_status);
    double any_failed;
    CHECK(read_largest(tl_ne(info, whole(0)), &any_failed));
    if (any_failed == 0) return TL_OK;
    int64_t place, code;
    tl_tensor *codes = tl_reshape(all_copies(info), SHAPE(-1));
    CHECK(tl_item_integer(first_place(tl_ne(codes, whole(0))), &place));
    CHECK(tl_item_integer(tl_select(codes, 0, place - 1), &code));
    const char *which = info->ndim ? format_text("(Batch element %" PRId64 ") the matrix", place - 1) : "the matrix";
    if (code < 0) return tl_fail(TL_ERR_LINALG, "%s failed to converge, because it has non-finite values", which);
    return tl_fail(TL_ERR_LINALG, "%s %s %" PRId64, which, fault, code);
}

tl_tensor *first_place(tl_tensor *mask) {
    RETURNS(tl_tensor *);
    NEED(mask);
    int64_t count = mask->size[mask->ndim - 1];
    if (count == 0) return tl_sum(mask, SHAPE(-1), false, TL_INT32);
    tl_tensor *first = tl_amin(tl_where(mask, counting(count, mask->device), whole(count)), SHAPE(-1), false);
    return tl_cast(tl_where(tl_lt(first, whole(count)), tl_add(first, whole(1)), whole(0)), TL_INT32);
}

void refusing_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)g, (void)d;
    tl_fail(TL_ERR_UNSUPPORTED, "%s", *(const char *const *)b->attrs);
}

tl_tensor *with_history_of(tl_tensor *value, tl_tensor *formula) {
    RETURNS(tl_tensor *);
    NEED(formula);
    return record(value, identity_grad, INPUTS(formula));
}

tl_status check_phase_is_free(tl_tensor *slopes) {
    RETURNS(tl_status);
    NO_GRAD;
    double steepest;
    CHECK(read_largest(tl_abs(slopes), &steepest));
    REQUIRE(!(steepest > 1e-2), TL_ERR_AUTOGRAD,
            "the loss depends on the phase of a complex vector, which is arbitrary, so its gradient is ill-defined");
    return TL_OK;
}
