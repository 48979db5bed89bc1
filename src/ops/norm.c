/* Norms of vectors and matrices, and the distances that they give between partners. */
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"
#include "ops/sparse.h"

static tl_tensor *norm_of(tl_tensor *x, double order, const axes *over) {
    tl_ints dims = as_ints(&over->dims);
    if (order == 2) return root(tl_sum(tl_square(x), dims, over->keep, TL_DTYPE_AUTO), 0.5);
    if (order == 1 || over->count == 0) return tl_sum(tl_abs(x), dims, over->keep, TL_DTYPE_AUTO);
    if (order == 0) return tl_sum(tl_abs(tl_sign(tl_where(tl_isnan(x), num(1), x))), dims, over->keep, TL_DTYPE_AUTO);
    if (isinf(order)) return (order > 0 ? tl_amax : tl_amin)(tl_abs(x), dims, over->keep);
    return root(tl_sum(root(tl_abs(x), order), dims, over->keep, TL_DTYPE_AUTO), 1 / order);
}

tl_tensor *tl_vector_norm(tl_tensor *x, double order, tl_ints dims, bool keepdim, tl_dtype dtype) {
    if (order >= 0 && dims.count == 0 && !keepdim) IF_SPARSE(sparse_norm(x, order, dtype), x);
    OP("norm", x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    REQUIRE(is_inexact(x->dtype), TL_ERR_DTYPE, "expected a floating point or complex tensor, got %s", dtype_str(x));
    REQUIRE(!dtype || dtype_category(dtype) == dtype_category(x->dtype), TL_ERR_DTYPE,
            "dtype should be %s, as the input is, not %s", is_complex(x->dtype) ? "complex" : "floating point",
            tl_dtype_name(dtype));
    REQUIRE(over.count > 0 || (order >= 0 && !isinf(order)), TL_ERR_SHAPE,
            "a norm of order %g is not defined for no elements", order);
    NEED(x = dtype ? tl_cast(x, dtype) : autocast_float_on_gpu(x));
    if (is_complex(x->dtype)) NEED(x = tl_abs(x));
    return RESULT(tl_cast(norm_of(widened(x), order, &over), x->dtype));
}

/* The sum of the singular values for an order of 1; and for 2 or -2, the largest or the smallest. */
static tl_tensor *singular_norm(tl_tensor *x, int order, tl_ints dims, bool keepdim, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    tl_tensor *s = tl_svdvals(tl_movedim(dtype ? tl_cast(x, dtype) : x, dims, SHAPE(-2, -1)));
    NEED(s);
    bool sums = order == 1 || (order == 2 && size_at(s, s->ndim - 1) == 0);
    tl_tensor *y = sums ? sums_along(s, -1) : (order > 0 ? tl_amax : tl_amin)(s, SHAPE(-1), true);
    return unlinked(keepdim ? tl_movedim(tl_unsqueeze(y, -1), SHAPE(-2, -1), dims) : tl_squeeze(y, SHAPE(-1)));
}

tl_tensor *tl_named_norm(tl_tensor *x, const char *order, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("norm", x);
    REQUIRE(order && (strcmp(order, "fro") == 0 || strcmp(order, "nuc") == 0), TL_ERR_ARGUMENT,
            "the order must be a number, 'fro' or 'nuc'");
    REQUIRE(dims.count <= 2, TL_ERR_ARGUMENT, "'%s' takes at most two dimensions, not %s", order, ints_str(dims));
    if (strcmp(order, "fro") == 0) return RESULT(tl_vector_norm(x, 2, dims, keepdim, dtype));
    REQUIRE(dims.count == 2 || (!dims.items && x->ndim == 2), TL_ERR_SHAPE,
            "'nuc' needs a matrix, or two dimensions of shape %s", shape_str(x));
    CHECK(dim_bits(dims, x->ndim, &(uint32_t){0}));
    return RESULT(singular_norm(x, 1, dims.items ? dims : SHAPE(0, 1), keepdim, dtype));
}

tl_tensor *tl_matrix_norm(tl_tensor *x, double order, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("matrix_norm", x);
    REQUIRE(x->ndim >= 2 && dims.count == 2, TL_ERR_SHAPE, "expected two dimensions of a matrix, got %s of shape %s",
            ints_str(dims), shape_str(x));
    CHECK(dim_bits(dims, x->ndim, &(uint32_t){0}));
    if (fabs(order) == 2) return RESULT(singular_norm(x, (int)order, dims, keepdim, dtype));
    REQUIRE(fabs(order) == 1 || isinf(order), TL_ERR_ARGUMENT, "a matrix has no norm of order %g", order);
    int summed = isinf(order) != 0;
    tl_tensor *y = tl_vector_norm(x, 1, SHAPE(dims.items[summed]), true, dtype);
    y = tl_ndim(y) && order > 0 && numel(x) == 0 ? sums_along(y, dims.items[!summed])
                                                 : (order > 0 ? tl_amax : tl_amin)(y, SHAPE(dims.items[!summed]), true);
    return RESULT(keepdim ? y : unlinked(tl_squeeze(y, dims)));
}

tl_tensor *tl_normalize(tl_tensor *x, double order, tl_ints dims, double eps) {
    OP("normalize", x);
    if (!is_complex(x->dtype)) CHECK(check_floats(x));
    tl_tensor *norms = tl_vector_norm(x, order, dims, true, math_dtype(x->dtype));
    return RESULT(tl_cast(tl_div(widened(x), tl_clamp(norms, num(eps), TL_NONE)), autocast_float_dtype_on_gpu(x)));
}

tl_tensor *tl_renorm(tl_tensor *x, double order, int64_t dim, double most) {
    OP("renorm", x);
    CHECK(wrap_dim(&dim, x->ndim) || check_floats(x));
    REQUIRE(x->ndim >= 2 && order > 0 && most >= 0, TL_ERR_ARGUMENT,
            "expected 2 or more dimensions, p > 0 and maxnorm >= 0, got shape %s, %g and %g", shape_str(x), order,
            most);
    dim_list others = {x->ndim - 1, {0}};
    for (int i = 0; i < others.count; i++) others.items[i] = i + (i >= dim);
    tl_tensor *norms = tl_vector_norm(widened(x), order, as_ints(&others), true, TL_DTYPE_AUTO);
    tl_tensor *factor = tl_where(tl_gt(norms, num(most)), tl_div(num(most), tl_add(norms, num(1e-7))), num(1));
    return RESULT(as_row_major(tl_cast(tl_mul(x, factor), x->dtype)));
}

/* The floor changes the norm's value, but not its gradient. */
static tl_tensor *unit_vectors(tl_tensor *x, int64_t dim, double eps) {
    tl_tensor *norms = tl_vector_norm(x, 2, SHAPE(dim), true, TL_DTYPE_AUTO);
    return tl_div(x, tl_add(norms, tl_relu(tl_sub(num(eps), tl_detach(norms)))));
}

tl_tensor *tl_cosine_similarity(tl_tensor *a, tl_tensor *b, int64_t dim, double eps) {
    OP("cosine_similarity", a, b);
    tl_dtype dtype = common_dtype(TL_TENSORS(autocast_float_on_gpu(a), autocast_float_on_gpu(b)));
    REQUIRE(is_floating(dtype), TL_ERR_DTYPE, "expected floating point tensors, got %s", tl_dtype_name(dtype));
    dim_list size = to_list(sizes(a));
    REQUIRE(broadcast_with(&size, sizes(b)), TL_ERR_SHAPE, "shapes %s and %s do not broadcast", shape_str(a),
            shape_str(b));
    a = unit_vectors(tl_expand(tl_cast(a, math_dtype(dtype)), as_ints(&size)), dim, eps);
    b = unit_vectors(tl_expand(tl_cast(b, math_dtype(dtype)), as_ints(&size)), dim, eps);
    return RESULT(tl_cast(tl_sum(tl_mul(a, b), SHAPE(dim), false, TL_DTYPE_AUTO), dtype));
}

tl_tensor *tl_pairwise_distance(tl_tensor *a, tl_tensor *b, double order, double eps, bool keepdim) {
    OP("pairwise_distance", a, b);
    return RESULT(tl_vector_norm(tl_add(tl_sub(a, b), num(eps)), order, SHAPE(-1), keepdim, TL_DTYPE_AUTO));
}
