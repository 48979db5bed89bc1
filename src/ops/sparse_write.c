/* Copies of sparse tensors, and writes to them. */
#include "ops/create.h"
#include "ops/sparse.h"

static void moved_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_to(g, *(const tl_device *)b->attrs, TL_DTYPE_AUTO, false, TL_PRESERVE_FORMAT);
}

tl_tensor *sparse_to(tl_tensor *t, tl_device device, tl_dtype dtype, bool copy) {
    OP_WITH_SPARSE("to", t);
    sparse_parts parts = *sparse_of(t);
    parts.values = tl_to(parts.values, device, dtype, copy, TL_PRESERVE_FORMAT);
    if (parts.values == sparse_of(t)->values) return RESULT(t);
    parts.indices = tl_to(parts.indices, device, TL_DTYPE_AUTO, true, TL_PRESERVE_FORMAT);
    if (parts.starts) parts.starts = tl_to(parts.starts, device, TL_DTYPE_AUTO, true, TL_PRESERVE_FORMAT);
    return RESULT(record(sparse_new(sizes(t), parts), moved_grad, INPUTS(t), ATTRS(t->device)));
}

tl_tensor *sparse_zeros_like(tl_tensor *model, tl_options options) {
    OP_WITH_SPARSE("zeros_like", model);
    tl_options of_values = tl_options_like(model, options);
    of_values.requires_grad = false;
    dim_list size = to_list(sizes(sparse_of(model)->values));
    size.items[0] = 0;
    tl_tensor *indices =
        tl_zeros(SHAPE(sparse_dims(model), 0), (tl_options){.dtype = TL_INT64, .device = of_values.device});
    tl_tensor *y = coo_of(sizes(model), indices, tl_zeros(as_ints(&size), of_values), true);
    return RESULT(finished(in_layout(y, tl_layout_of(model)), options));
}

static tl_status check_rewritable(tl_tensor *t) {
    if (!tl_grad_enabled() || !t->history.requires_grad || tl_grad_fn(t)) return TL_OK;
    return tl_fail(TL_ERR_AUTOGRAD, "a leaf Variable that requires grad is being used in an in-place operation");
}

tl_tensor *sparse_before_update(tl_tensor *t) {
    OP_WITH_SPARSE("update", t);
    CHECK(check_rewritable(t));
    if (!is_recording()) return RESULT(t);
    tl_tensor *before = with_values(t, tl_clone(sparse_of(t)->values, TL_PRESERVE_FORMAT));
    if (before && needs_grad(t)) set_history(before, edge_of(t));
    return RESULT(before);
}

/* Where the entries stay, so does the memory of the values, which users may hold. */
tl_tensor *sparse_update(tl_tensor *t, tl_tensor *result) {
    OP_WITH_SPARSE("update", t, result);
    if (!is_sparse(t)) return RESULT(tl_update(t, tl_to_dense(result, false)));
    REQUIRE(tl_layout_of(t) == tl_layout_of(result), TL_ERR_UNSUPPORTED,
            "a result of another layout cannot be written to a sparse tensor");
    REQUIRE(same_shape(t, result) && same_device(t->device, result->device), TL_ERR_SHAPE,
            "a result of shape %s on %s does not fit in a tensor of shape %s on %s", shape_str(result),
            device_str(result->device), shape_str(t), device_str(t->device));
    REQUIRE(tl_can_cast(result->dtype, t->dtype), TL_ERR_DTYPE, "result type %s can't be cast to the output's type %s",
            dtype_str(result), dtype_str(t));
    CHECK(check_rewritable(t));
    NEED(result = tl_cast(result, t->dtype));
    tl_tensor *old = sparse_of(t)->values, *new = sparse_of(result)->values;
    if (share_entries(t, result) && same_shape(old, new) && !is_expanded(old)) {
        NEED(tl_copy_(old, new));
    } else {
        tl_tensor *spare = with_values(result, tl_clone(new, TL_PRESERVE_FORMAT));
        NEED(spare);
        swap_sparse_parts(t, spare);
    }
    ++*version_of(t);
    if (is_recorded(TL_TENSORS(t, result))) CHECK(rebase_history(t, result));
    return RESULT(t);
}

tl_tensor *sparse_copy_(tl_tensor *t, tl_tensor *source) {
    OP_WITH_SPARSE("copy_", t, source);
    REQUIRE(is_sparse(t), TL_ERR_UNSUPPORTED, "a sparse tensor cannot be copied to a dense one; call to_dense() first");
    return RESULT(sparse_update(t, tl_to(source, t->device, t->dtype, true, TL_PRESERVE_FORMAT)));
}

tl_tensor *sparse_become_(tl_tensor *t, tl_tensor *other) {
    OP_WITH_SPARSE("become_", t, other);
    REQUIRE(is_sparse(t) && is_sparse(other) && !is_recorded(TL_TENSORS(t)), TL_ERR_UNSUPPORTED,
            "a sparse tensor can change its shape in place only without gradients");
    CHECK(tl_set_data(t, other));
    ++*version_of(t);
    return RESULT(t);
}

tl_tensor *sparse_store(tl_tensor *out, tl_tensor *result) {
    OP_WITH_SPARSE("out", out, result);
    REQUIRE(is_sparse(out), TL_ERR_UNSUPPORTED, "a sparse result needs a sparse out");
    if (!is_sparse(result)) NEED(result = tl_to_sparse(result, tl_layout_of(out), TL_ABSENT));
    REQUIRE(!is_recorded(TL_TENSORS(out, result)), TL_ERR_AUTOGRAD,
            "out= does not support automatic differentiation, but one of the arguments requires grad");
    if (!same_shape(out, result)) NEED(sparse_become_(out, sparse_zeros_like(result, options_of(out))));
    return RESULT(sparse_update(out, result));
}
