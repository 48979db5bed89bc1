/* Matrix products. */
#include "ops/sparse.h"

static tl_tensor *flipped(tl_tensor *t) { return tl_transpose(t, -2, -1); }
static tl_tensor *multiply(tl_tensor *a, tl_tensor *b, tl_tensor *bias);

/* The attribute says whether b is the transpose of a row-major matrix, as a linear layer's weight is. Its gradient is
 * then made in the same order, so that the weight can keep it as it is. */
static void multiply_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    bool transposed = *(const bool *)b->attrs;
    if (b->needs[0]) d[0] = multiply(g, flipped(saved(b, 1)), TL_NONE);
    if (b->needs[1])
        d[1] = transposed ? flipped(multiply(flipped(g), saved(b, 0), TL_NONE))
                          : multiply(flipped(saved(b, 0)), g, TL_NONE);
    d[2] = g;
}

/* Two matrices, or two batches of one length, and a bias for the rows of the result. */
static tl_tensor *multiply(tl_tensor *a, tl_tensor *b, tl_tensor *bias) {
    OP("mm", a, b, OPTIONAL(bias));
    REQUIRE(a->dtype == b->dtype && (!given(bias) || bias->dtype == a->dtype), TL_ERR_DTYPE, "dtypes %s and %s differ",
            dtype_str(a), dtype_str(a->dtype == b->dtype ? bias : b));
    REQUIRE(a->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    dim_list size = to_list(sizes(a));
    size.items[a->ndim - 1] = b->size[b->ndim - 1];
    bool transposed = b->stride[b->ndim - 2] == 1 && b->stride[b->ndim - 1] != 1;
    tl_tensor *y = exec_matmul(as_ints(&size), a, b, bias);
    return RESULT(record(y, multiply_grad, INPUTS(a, b, bias), SAVE(if_grad(b, a), if_grad(a, b)), ATTRS(transposed)));
}

static tl_status fail_mismatch(const tl_tensor *a, const tl_tensor *b) {
    return tl_fail(TL_ERR_SHAPE, "shapes %s and %s cannot be multiplied", shape_str(a), shape_str(b));
}

tl_tensor *tl_mm(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("mm", a, b);
    REQUIRE(a->ndim == 2 && b->ndim == 2, TL_ERR_SHAPE, "expected two matrices, got %s and %s", shape_str(a),
            shape_str(b));
    if (a->size[1] != b->size[0]) CHECK(fail_mismatch(a, b));
    IF_SPARSE(RESULT(sparse_matmul(a, b)), a, b);
    return RESULT(multiply(autocast_lower(a), autocast_lower(b), TL_NONE));
}

tl_tensor *tl_bmm(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("bmm", a, b);
    REQUIRE(a->ndim == 3 && b->ndim == 3, TL_ERR_SHAPE, "expected two batches of matrices, got %s and %s", shape_str(a),
            shape_str(b));
    if (a->size[0] != b->size[0] || a->size[2] != b->size[1]) CHECK(fail_mismatch(a, b));
    IF_SPARSE(RESULT(sparse_matmul(a, b)), a, b);
    return RESULT(multiply(autocast_lower(a), autocast_lower(b), TL_NONE));
}

/* (..., k) by (k, n): the leading dimensions are just more rows. */
static tl_tensor *multiply_rows(tl_tensor *rows, tl_tensor *b, tl_tensor *bias) {
    RETURNS(tl_tensor *);
    NEED(rows && b);
    if (rows->ndim == 2) return multiply(rows, b, bias);
    dim_list size = to_list(sizes(rows));
    size.items[size.count - 1] = b->size[1];
    tl_tensor *a = tl_reshape(rows, SHAPE(product(rows->size, rows->ndim - 1), b->size[0]));
    return unlinked(tl_view(multiply(a, b, bias), as_ints(&size)));
}

static tl_tensor *as_batch(tl_tensor *t, dim_list batch) {
    int64_t count = product(batch.items, batch.count), rows = t->size[t->ndim - 2], columns = t->size[t->ndim - 1];
    batch.items[batch.count++] = rows;
    batch.items[batch.count++] = columns;
    return tl_reshape(tl_expand(t, as_ints(&batch)), SHAPE(count, rows, columns));
}

static tl_tensor *multiply_batches(tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    NEED(a && b);
    if (b->ndim == 2) return multiply_rows(a, b, TL_NONE);
    dim_list size = to_list((tl_ints){a->ndim - 2, a->size});
    if (!broadcast_with(&size, (tl_ints){b->ndim - 2, b->size})) CHECK(fail_mismatch(a, b));
    tl_tensor *y = multiply(as_batch(a, size), as_batch(b, size), TL_NONE);
    size.items[size.count++] = a->size[a->ndim - 2];
    size.items[size.count++] = b->size[b->ndim - 1];
    return tl_view(y, as_ints(&size));
}

tl_tensor *tl_matmul(tl_tensor *a, tl_tensor *b) {
    IF_SPARSE(sparse_matmul(a, b), a, b);
    OP("matmul", a, b);
    if (a->ndim == 0 || b->ndim == 0 || a->size[a->ndim - 1] != b->size[max64(b->ndim - 2, 0)])
        CHECK(fail_mismatch(a, b));
    tl_tensor *y = multiply_batches(autocast_lower(a->ndim == 1 ? tl_unsqueeze(a, 0) : a),
                                    autocast_lower(b->ndim == 1 ? tl_unsqueeze(b, 1) : b));
    if (a->ndim == 1) y = tl_squeeze(y, SHAPE(-2));
    if (b->ndim == 1) y = tl_squeeze(y, SHAPE(-1));
    return RESULT(unlinked(y));
}

tl_tensor *tl_linear(tl_tensor *x, tl_tensor *weight, tl_tensor *bias) {
    OP_WITH_SPARSE("linear", x, weight, OPTIONAL(bias));
    REQUIRE(x->ndim >= 1 && (weight->ndim == 1 || weight->ndim == 2), TL_ERR_SHAPE,
            "expected an input with features and a weight of 1 or 2 dimensions, got %s and %s", shape_str(x),
            shape_str(weight));
    REQUIRE(x->size[x->ndim - 1] == weight->size[weight->ndim - 1], TL_ERR_SHAPE,
            "input %s has %" PRId64 " features, but weight %s takes %" PRId64, shape_str(x), x->size[x->ndim - 1],
            shape_str(weight), weight->size[weight->ndim - 1]);
    if (weight->ndim == 2 && !is_sparse(x) && !is_sparse(weight) &&
        (!given(bias) || same_ints(sizes(bias), SHAPE(weight->size[0]))))
        return RESULT(multiply_rows(autocast_lower(x), tl_t(autocast_lower(weight)), autocast_lower(bias)));
    tl_tensor *y = tl_matmul(x, tl_t(weight));
    return RESULT(given(bias) ? tl_add(y, autocast_lower(bias)) : y);
}
