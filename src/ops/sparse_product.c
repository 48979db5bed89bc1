/* Matrix products with a sparse factor. */
#include "ops/segment.h"
#include "ops/sparse.h"

static tl_tensor *flipped(tl_tensor *t) { return tl_transpose(t, -2, -1); }

/* From the columns of a matrix's entries to their rows. A batch is one matrix, with its members along the diagonal. */
static routes routes_of(const tl_tensor *t) {
    routes how = {coordinate(t, t->ndim - 1),
                  coordinate(t, t->ndim - 2),
                  TL_NONE,
                  product(t->size, t->ndim - 1),
                  TL_ABSENT,
                  false};
    if (t->ndim == 3) {
        how.sources = MAP(fma, coordinate(t, 0), whole(t->size[2]), how.sources);
        how.targets = MAP(fma, coordinate(t, 0), whole(t->size[1]), how.targets);
    }
    if (tl_layout_of(t) == TL_SPARSE_CSR)
        how.starts = tl_cast(sparse_of(t)->starts, TL_INT64);
    else if (is_row_major(t))
        how.starts = starts_of(how.targets, how.count);
    return how;
}

static tl_tensor *times_sparse(tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    NEED(a && b);
    tl_pair pairs = matching_entries(b, 0, coordinate(a, 1));
    tl_tensor *indices = tl_stack(TL_TENSORS(tl_index_select(coordinate(a, 0), 0, pairs.first),
                                             tl_index_select(coordinate(b, 1), 0, pairs.second)),
                                  0);
    tl_tensor *values =
        tl_mul(tl_index_select(values_of(a), 0, pairs.first), tl_index_select(values_of(b), 0, pairs.second));
    CHECK(check_size(SHAPE(a->size[0], b->size[1])));
    return in_layout(merged(coo_of(SHAPE(a->size[0], b->size[1]), indices, values, false)), tl_layout_of(a));
}

/* A matrix takes all the batch dimensions of b as more columns. */
static tl_tensor *times_dense(tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    NEED(a && b);
    int inner = a->ndim == 2 && b->ndim > 2 ? b->ndim - 2 : 0;
    NEED(b = tl_movedim(b, SHAPE(inner), SHAPE(0)));
    dim_list size = to_list(sizes(b));
    size.items[a->ndim - 2] = a->size[a->ndim - 2];
    int64_t rows = product(b->size, a->ndim - 1), width = product(b->size + a->ndim - 1, b->ndim - a->ndim + 1);
    tl_tensor *y = tl_view(routed_sum(tl_reshape(b, SHAPE(rows, width)), values_of(a), routes_of(a)), as_ints(&size));
    return tl_movedim(y, SHAPE(0), SHAPE(inner));
}

static tl_status check_factors(const tl_tensor *a, const tl_tensor *b) {
    RETURNS(tl_status);
    NEED(a && b);
    REQUIRE(a->ndim && b->ndim && a->size[a->ndim - 1] == b->size[max64(b->ndim - 2, 0)], TL_ERR_SHAPE,
            "shapes %s and %s cannot be multiplied", shape_str(a), shape_str(b));
    REQUIRE(a->dtype == b->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
    REQUIRE(a->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    bool is_batch = a->ndim == 3 && b->ndim == 3 && a->size[0] == b->size[0] && !is_sparse(b);
    REQUIRE((!is_sparse(a) || (sparse_dims(a) == a->ndim && (a->ndim == 2 || is_batch))) &&
                (!is_sparse(b) || (sparse_dims(b) == 2 && b->ndim == 2)),
            TL_ERR_UNSUPPORTED,
            "a sparse factor must be a matrix, or a batch of them before a dense batch, with no dense dimension; the "
            "shapes are %s and %s",
            shape_str(a), shape_str(b));
    return TL_OK;
}

static tl_tensor *multiply(tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    CHECK(check_factors(a, b));
    if (!is_sparse(b)) return times_dense(summable(a), b);
    if (is_sparse(a)) return times_sparse(summable(a), summable(b));
    NEED(b = summable(b));
    dim_list size = to_list(sizes(a));
    size.items[a->ndim - 1] = b->size[1];
    tl_tensor *columns = flipped(tl_reshape(a, SHAPE(product(a->size, a->ndim - 1), b->size[0])));
    routes how = {coordinate(b, 0), coordinate(b, 1), TL_NONE, b->size[1], TL_ABSENT, false};
    return tl_reshape(flipped(routed_sum(columns, values_of(b), how)), as_ints(&size));
}

static tl_tensor *finished_product(tl_tensor *y) {
    return is_sparse(y) ? y : unlinked(tl_contiguous(y, TL_CONTIGUOUS_FORMAT));
}

/* Beside a dense factor, a sparse one has a dense gradient. That is computed only if more than its entries' is used. */
tl_tensor *sparse_matmul(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("matmul", a, b);
    tl_tensor *sparse = is_sparse(a) ? a : b;
    if (is_sparse(a) != is_sparse(b) && is_recorded(TL_TENSORS(sparse)) && !is_made_of_values(sparse))
        return RESULT(tl_matmul(tl_to_dense(a, false), tl_to_dense(b, false)));
    return RESULT(finished_product(multiply(autocast_lower(a), autocast_lower(b))));
}

tl_tensor *tl_sparse_mm(tl_tensor *a, tl_tensor *b, const char *reduce) {
    OP_WITH_SPARSE("mm", a, b);
    enum { SUM, MEAN };
    int mode;
    CHECK(CHOOSE(&mode, TL_ERR_ARGUMENT, reduce, "sum", "mean", "amax", "amin", "max", "min"));
    REQUIRE(a->ndim == 2 && b->ndim == 2, TL_ERR_SHAPE, "expected two matrices, got %s and %s", shape_str(a),
            shape_str(b));
    if (mode == SUM) return RESULT(is_sparse(a) || is_sparse(b) ? finished_product(multiply(a, b)) : tl_mm(a, b));
    REQUIRE(is_sparse(a) && !is_sparse(b), TL_ERR_UNSUPPORTED, "reduce='%s' needs a sparse matrix and then a dense one",
            reduce);
    CHECK(check_factors(a, b));
    NEED(a = tl_layout_of(a) == TL_SPARSE_COO ? merged(a) : a);
    tl_tensor *rows = coordinate(a, 0);
    if (mode == MEAN) {
        tl_tensor *counts = tl_diff(starts_of(rows, a->size[0]), 1, 0, TL_NONE, TL_NONE);
        return RESULT(tl_div(times_dense(a, b), tl_unsqueeze(tl_clamp(counts, whole(1), TL_NONE), 1)));
    }
    tl_tensor *terms = tl_mul(tl_index_select(b, 0, coordinate(a, 1)), tl_unsqueeze(values_of(a), 1));
    tl_tensor *zeros = tl_zeros(SHAPE(a->size[0], b->size[1]), options_of(b));
    return RESULT(tl_index_reduce(zeros, 0, rows, terms, mode % 2 ? "amin" : "amax", false));
}

tl_tensor *tl_sampled_mm(tl_tensor *a, tl_tensor *b, tl_tensor *mask) {
    OP_WITH_SPARSE("sampled_mm", a, b, mask);
    NEED(op_accepts(TL_TENSORS(a, b)));
    CHECK(check_factors(a, b));
    REQUIRE(a->ndim == 2 && b->ndim == 2 && tl_sparse_dim(mask) == 2 &&
                same_ints(sizes(mask), SHAPE(a->size[0], b->size[1])),
            TL_ERR_SHAPE, "expected two matrices and a sparse one of their product's shape, got %s, %s and %s",
            shape_str(a), shape_str(b), shape_str(mask));
    return RESULT(with_values(mask, routed_dots(flipped(b), a, routes_of(mask))));
}
