/* Diagonals and triangles of matrices. */
#include "ops/create.h"
#include "ops/layer.h"
#include "ops/order.h"

typedef struct {
    int64_t offset, rows, columns; /* the last two name dimensions */
} diagonal;

static tl_tensor *with_diagonal(tl_ints size, diagonal where, tl_tensor *values) {
    tl_tensor *all = tl_zeros(size, options_of(values));
    return tl_copy_(tl_diagonal(all, where.offset, where.rows, where.columns), values) ? all : NULL;
}

static void diagonal_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = with_diagonal(input_size(b, 0), *(const diagonal *)b->attrs, g);
}

static tl_status plan_diagonal(diagonal *where, int ndim) {
    RETURNS(tl_status);
    CHECK(wrap_dim(&where->rows, ndim) || wrap_dim(&where->columns, ndim));
    REQUIRE(where->rows != where->columns, TL_ERR_ARGUMENT, "the two dimensions must differ, but both are %d",
            (int)where->rows);
    REQUIRE(where->offset > -(1LL << 62) && where->offset < 1LL << 62, TL_ERR_ARGUMENT, "the offset is too large");
    return TL_OK;
}

tl_tensor *tl_diagonal(tl_tensor *t, int64_t offset, int64_t dim1, int64_t dim2) {
    OP("diagonal", t);
    diagonal where = {offset, dim1, dim2};
    CHECK(plan_diagonal(&where, t->ndim));
    int64_t row = max64(-offset, 0), column = max64(offset, 0);
    int64_t length = max64(min64(t->size[where.rows] - row, t->size[where.columns] - column), 0);
    dim_list size = {0}, stride = {0};
    for (int i = 0; i < t->ndim; i++) {
        if (i == where.rows || i == where.columns) continue;
        size.items[size.count++] = t->size[i];
        stride.items[stride.count++] = t->stride[i];
    }
    size.items[size.count++] = length;
    stride.items[stride.count++] = t->stride[where.rows] + t->stride[where.columns];
    int64_t start = t->offset + (length ? row * t->stride[where.rows] + column * t->stride[where.columns] : 0);
    tl_tensor *y = tensor_view(t, as_ints(&size), stride.items, start);
    return RESULT(record_view(y, diagonal_grad, INPUTS(t), ATTRS(where)));
}

tl_tensor *tl_diag_embed(tl_tensor *t, int64_t offset, int64_t dim1, int64_t dim2) {
    OP("diag_embed", t);
    REQUIRE(t->ndim > 0 && t->ndim < TL_MAX_DIMS, TL_ERR_INDEX, "shape %s cannot hold diagonals", shape_str(t));
    diagonal where = {offset, dim1, dim2};
    CHECK(plan_diagonal(&where, t->ndim + 1));
    dim_list size = {t->ndim + 1, {0}};
    for (int i = 0, next = 0; i < size.count; i++)
        size.items[i] =
            i == where.rows || i == where.columns ? t->size[t->ndim - 1] + max64(offset, -offset) : t->size[next++];
    return RESULT(with_diagonal(as_ints(&size), where, t));
}

tl_tensor *tl_diag(tl_tensor *t, int64_t offset) {
    OP("diag", t);
    REQUIRE(t->ndim == 1 || t->ndim == 2, TL_ERR_SHAPE, "expected a vector or a matrix, got shape %s", shape_str(t));
    if (t->ndim == 1) return RESULT(tl_diag_embed(t, offset, 0, 1));
    return RESULT(tl_clone(tl_diagonal(t, offset, 0, 1), TL_CONTIGUOUS_FORMAT));
}

tl_tensor *tl_fill_diagonal_(tl_tensor *t, tl_tensor *value, bool wrap) {
    OP("fill_diagonal_", t, value);
    bool fits = t->ndim >= 2;
    for (int i = 1; t->ndim > 2 && i < t->ndim; i++) fits &= t->size[i] == t->size[0];
    REQUIRE(fits, TL_ERR_SHAPE, "expected a matrix, or more dimensions that are all of equal length, got shape %s",
            shape_str(t));
    int64_t end = wrap && t->ndim == 2 ? t->size[0] : 1;
    for (int64_t start = 0; start < end; start += t->size[1] + 1) {
        tl_tensor *line = tl_diagonal(t, -start, 0, 1);
        while (tl_ndim(line) > 1) line = tl_diagonal(line, 0, 0, -1);
        NEED(tl_fill_(line, value));
    }
    return RESULT(t);
}

tl_tensor *tl_trace(tl_tensor *t) {
    OP("trace", t);
    REQUIRE(t->ndim == 2, TL_ERR_SHAPE, "expected a matrix, got shape %s", shape_str(t));
    return RESULT(sum_of_all(autocast_float_on_cpu(tl_diagonal(t, 0, 0, 1))));
}

/* Which diagonal each element of a matrix is on. */
static tl_tensor *diagonal_numbers(int64_t rows, int64_t columns, tl_device device) {
    return tl_sub(counting(columns, device), tl_unsqueeze(counting(rows, device), 1));
}

static tl_tensor *triangle(const char *name, tl_tensor *(*keeps)(tl_tensor *, tl_tensor *), tl_tensor *t,
                           int64_t offset) {
    OP(name, t);
    REQUIRE(t->ndim >= 2, TL_ERR_SHAPE, "expected at least 2 dimensions, got shape %s", shape_str(t));
    tl_tensor *numbers = diagonal_numbers(t->size[t->ndim - 2], t->size[t->ndim - 1], t->device);
    return RESULT(as_row_major(tl_where(keeps(numbers, whole(offset)), t, tl_boolean(false))));
}

tl_tensor *tl_tril(tl_tensor *t, int64_t offset) { return triangle("tril", tl_le, t, offset); }
tl_tensor *tl_triu(tl_tensor *t, int64_t offset) { return triangle("triu", tl_ge, t, offset); }

tl_tensor *tl_eye(int64_t rows, int64_t columns, tl_options options) {
    OP("eye", NO_TENSORS);
    tl_tensor *t = blank(SHAPE(rows, columns), options, tl_default_dtype());
    NEED(t);
    CHECK(exec_copy(t, tl_eq(diagonal_numbers(rows, columns, t->device), whole(0))));
    return RESULT(finished(t, options));
}
