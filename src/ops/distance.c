/* Distances between all pairs of points. */
#include "exec/distance.h"

#include "core/path.h"
#include "ops/composed.h"
#include "ops/layer.h"
#include "ops/reduce.h"
#include "ops/stream.h"

/* |a|^2 - 2 a.b + |b|^2, which is quick but loses digits between close points. */
static tl_tensor *distances_by_product(tl_tensor *a, tl_tensor *b) {
    note_path("any: cdist by a product");
    tl_tensor *lengths = tl_add(sums_along(tl_square(a), -1), tl_transpose(sums_along(tl_square(b), -1), -1, -2));
    return root(tl_relu(tl_add_scaled(lengths, tl_matmul(a, tl_transpose(b, -1, -2)), num(-2))), 0.5);
}

/* From some points of the first operand to all of the second. */
static tl_tensor *distances_from(tl_tensor *const *points, int64_t start, int64_t count, const streaming *how) {
    tl_tensor *gaps = tl_sub(tl_unsqueeze(tl_narrow(points[0], -2, start, count), -2), tl_unsqueeze(points[1], -3));
    return tl_vector_norm(gaps, tl_numel(gaps) ? how->parameter : 1, SHAPE(-1), false, TL_DTYPE_AUTO);
}

/* From some points to all that come after each. */
static tl_tensor *distances_onward(tl_tensor *const *points, int64_t start, int64_t count, const streaming *how) {
    tl_tensor *rest = tl_narrow(points[0], 0, start, how->rows - start);
    tl_tensor *all = distances_from((tl_tensor *[]){rest, rest}, 0, count, how);
    tl_device device = points[0]->device;
    return tl_masked_select(all, tl_lt(tl_unsqueeze(counting(count, device), 1), counting(how->rows - start, device)));
}

/* The two sets have one batch. Without a second, the pairs are those within the first. */
static tl_status composed_distances(const void *order, tl_tensor *const *sets, tl_tensor **distances) {
    const tl_tensor *a = sets[0];
    bool within = !given(sets[1]);
    streaming how = {within ? distances_onward : distances_from, a->size[a->ndim - 2],
                     rows_in_piece(numel(sets[!within])), a->ndim - 2, .parameter = *(const double *)order};
    return (*distances = streamed(how, (tl_tensors){2, sets})) ? TL_OK : tl_last_status();
}

static void distances_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (is_recording()) {
        composed_grad(b, composed_distances, d);
        return;
    }
    tl_tensor *first = saved(b, 0), *second = saved(b, 1), *distances = saved(b, 2);
    double order = *(const double *)b->attrs;
    bool within = second == TL_NONE;
    if (b->needs[0])
        d[0] = exec_distance_grad(first, within ? first : second, order, within ? PAIRS_IN_TRIANGLE : PAIRS_BY_POINT,
                                  distances, g);
    if (b->needs[1]) d[1] = exec_distance_grad(second, first, order, PAIRS_BY_OTHER, distances, g);
}

static tl_tensor *all_distances(tl_tensor *a, tl_tensor *b, double order) {
    OP("cdist", a, OPTIONAL(b));
    dim_list size = to_list(sizes(a));
    if (given(b))
        size.items[size.count - 1] = b->size[b->ndim - 2];
    else
        size = (dim_list){1, {a->size[0] * (a->size[0] - 1) / 2}};
    tl_tensors sets = TL_TENSORS(a, b);
    tl_tensor *y = NULL;
    if (has_tangents(sets) || numel(a) == 0 || product(size.items, size.count) == 0)
        return composed_distances(&order, sets.items, &y) == TL_OK ? RESULT(y) : NULL;
    note_path("any: distances pair by pair");
    y = exec_distances(as_ints(&size), a, given(b) ? b : a, order, given(b) ? PAIRS_BY_POINT : PAIRS_IN_TRIANGLE);
    return RESULT(record(y, distances_grad, .inputs = sets, SAVE(a, b, y), ATTRS(order)));
}

static tl_tensor *with_batch(tl_tensor *points, dim_list batch, tl_dtype dtype) {
    for (int i = 2; i > 0; i--) batch.items[batch.count++] = points->size[points->ndim - i];
    return tl_expand(tl_cast(points, dtype), as_ints(&batch));
}

tl_tensor *tl_cdist(tl_tensor *a, tl_tensor *b, double order, const char *compute_mode) {
    OP("cdist", a, b);
    enum { WHEN_LARGE, ALWAYS, NEVER, MANY_POINTS = 25 };
    int by_product;
    CHECK(CHOOSE(&by_product, TL_ERR_VALUE, compute_mode, "use_mm_for_euclid_dist_if_necessary",
                 "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"));
    REQUIRE(a->ndim >= 2 && b->ndim >= 2 && a->size[a->ndim - 1] == b->size[b->ndim - 1], TL_ERR_SHAPE,
            "expected (..., P, M) and (..., R, M), got %s and %s", shape_str(a), shape_str(b));
    REQUIRE(order >= 0, TL_ERR_ARGUMENT, "p must not be negative, but is %g", order);
    CHECK(check_floats(a) || check_floats(b));
    tl_dtype dtype = autocast_float_dtype(a);
    NO_AUTOCAST;
    bool large = max64(a->size[a->ndim - 2], b->size[b->ndim - 2]) > MANY_POINTS;
    if (order == 2 && (by_product == ALWAYS || (by_product == WHEN_LARGE && large)))
        return RESULT(tl_cast(distances_by_product(widened(a), widened(b)), dtype));
    dim_list batch = to_list((tl_ints){a->ndim - 2, a->size});
    REQUIRE(broadcast_with(&batch, (tl_ints){b->ndim - 2, b->size}), TL_ERR_SHAPE,
            "the batches of shapes %s and %s do not broadcast", shape_str(a), shape_str(b));
    tl_dtype wide = math_dtype(common_dtype(TL_TENSORS(a, b)));
    return RESULT(tl_cast(all_distances(with_batch(a, batch, wide), with_batch(b, batch, wide), order), dtype));
}

tl_tensor *tl_pdist(tl_tensor *x, double order) {
    OP("pdist", x);
    REQUIRE(x->ndim == 2, TL_ERR_SHAPE, "expected a matrix, got shape %s", shape_str(x));
    REQUIRE(order >= 0, TL_ERR_ARGUMENT, "p must not be negative, but is %g", order);
    CHECK(check_floats(x));
    return RESULT(tl_cast(all_distances(widened(x), TL_NONE, order), autocast_float_dtype(x)));
}
