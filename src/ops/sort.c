/* Sorting, and the statistics that are read off a sorted run. */
#include "ops/reduce.h"

void picked_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_scatter_add_(tl_zeros(input_size(b, 0), options_of(g)), *(const int64_t *)b->attrs, saved(b, 0), g);
}

static tl_pair picked(tl_pair y, tl_tensor *x, int64_t dim) {
    return (tl_pair){record(y.first, picked_grad, INPUTS(x), SAVE(y.second), ATTRS(dim)), y.second};
}

tl_pair tl_sort(tl_tensor *x, int64_t dim, bool descending) {
    OP_RETURNING(tl_pair, "sort", x);
    CHECK(wrap_dim(&dim, x->ndim));
    return RESULT(picked(exec_sort(x, (int)dim, descending), x, dim));
}

tl_tensor *tl_argsort(tl_tensor *x, int64_t dim, bool descending) {
    OP("argsort", x);
    CHECK(wrap_dim(&dim, x->ndim));
    return RESULT(exec_sort(x, (int)dim, descending).second);
}

/* A copy, so that the rest of t can be freed. */
static tl_tensor *part(tl_tensor *t, int64_t dim, int64_t start, int64_t length) {
    return tl_ndim(t) > 0 ? tl_clone(tl_narrow(t, dim, start, length), TL_CONTIGUOUS_FORMAT) : t;
}

static tl_pair ranks(tl_tensor *x, int64_t dim, bool descending, int64_t start, int64_t length) {
    tl_pair all = exec_sort(x, (int)dim, descending);
    return picked((tl_pair){part(all.first, dim, start, length), part(all.second, dim, start, length)}, x, dim);
}

tl_pair tl_topk(tl_tensor *x, int64_t k, int64_t dim, bool largest) {
    OP_RETURNING(tl_pair, "topk", x);
    CHECK(wrap_dim(&dim, x->ndim));
    REQUIRE(k >= 0 && k <= size_at(x, dim), TL_ERR_ARGUMENT, "k = %" PRId64 " is out of range for dimension %d of %s",
            k, (int)dim, shape_str(x));
    return RESULT(k == 1 && largest ? tl_max_along(x, dim, true) : ranks(x, dim, largest, 0, k));
}
