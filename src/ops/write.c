/* Writing in place. An op has no in-place form of its own: its result is copied over the operand, and fusion removes
 * the copy. */
#include "ops/create.h"
#include "ops/order.h"
#include "ops/sparse.h"

tl_status tl_check_overlap(tl_tensor *written, tl_tensor *read) {
    if (!written || !read) return tl_last_status();
    if (!given(written) || !given(read) || !partly_overlap(written, read)) return TL_OK;
    return tl_fail(TL_ERR_ARGUMENT,
                   "the tensor that is written (shape %s) and one that is read (shape %s) share part of their "
                   "memory, so the result would depend on the order of the elements; clone() the one that is read",
                   shape_str(written), shape_str(read));
}

static void copy_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_zeros_like(g, (tl_options){0}, TL_PRESERVE_FORMAT);
    if (b->needs[1]) d[1] = tl_to(g, *(const tl_device *)b->attrs, TL_DTYPE_AUTO, false, TL_PRESERVE_FORMAT);
}

tl_tensor *tl_copy_(tl_tensor *t, tl_tensor *source) {
    IF_SPARSE(sparse_copy_(t, source), t, source);
    OP("copy_", t, source);
    REQUIRE(broadcasts_to(sizes(source), sizes(t)), TL_ERR_SHAPE, "shape %s does not broadcast to the destination's %s",
            shape_str(source), shape_str(t));
    CHECK(check_writable(t, needs_grad(source) && is_inexact(t->dtype)));
    CHECK(tl_check_overlap(t, source));
    CHECK(exec_copy(t, kept_in(source, t->dtype)));
    return RESULT(record_write(t, copy_grad, INPUTS(t, source), ATTRS(source->device)));
}

/* Filling an expanded tensor has a clear meaning, so it goes through a view of each element once. */
tl_tensor *tl_fill_(tl_tensor *t, tl_tensor *value) {
    OP("fill_", t, value);
    REQUIRE(value->ndim == 0, TL_ERR_SHAPE, "the value must have no dimensions, but has shape %s", shape_str(value));
    CHECK(check_fits(value, t->dtype));
    tl_tensor *target = t;
    for (int dim = 0; is_expanded(t) && dim < t->ndim; dim++)
        if (t->stride[dim] == 0) target = tl_narrow(target, dim, 0, 1);
    NEED(tl_copy_(target, value->storage == t->storage ? tl_clone(value, TL_PRESERVE_FORMAT) : value));
    return RESULT(t);
}

tl_tensor *tl_zero_(tl_tensor *t) {
    OP_WITH_SPARSE("zero_", t);
    IF_SPARSE(RESULT(sparse_update(t, sparse_zeros_like(t, (tl_options){0}))), t);
    return RESULT(tl_fill_(t, whole(0)));
}

tl_tensor *tl_mark_unset(tl_tensor *t) {
    bool marks = tl_get_setting(TL_SETTING_DETERMINISTIC) && !tl_get_setting(TL_SETTING_LEAVE_EMPTY);
    if (!t) return NULL;
    if (given(t) && (!marks || is_sparse(t))) return scope_adopt(tl_retain(t));
    OP("empty", t);
    bool has_nan = tl_dtype_is_floating(t->dtype) || is_complex(t->dtype);
    int64_t largest = tl_dtype_is_signed(t->dtype) ? INT64_MAX >> (64 - 8 * min64(itemsize(t->dtype), 8)) : -1;
    CHECK(exec_copy(t, has_nan ? num(NAN) : whole(largest)));
    return RESULT(t);
}

/* The copy is dead, and so never made, unless the op saves it. It takes t's place in the graph without a node. */
tl_tensor *tl_before_update(tl_tensor *t) {
    IF_SPARSE(sparse_before_update(t), t);
    OP("update", t);
    CHECK(check_writable(t, false));
    if (!is_recording() || !is_inexact(t->dtype)) return RESULT(t);
    tl_tensor *before = exec_empty_like(t, sizes(t), t->dtype);
    CHECK(exec_copy(before, t));
    if (needs_grad(t)) set_history(before, edge_of(t));
    return RESULT(before);
}

static tl_status check_result_fits(const tl_tensor *t, const tl_tensor *result) {
    RETURNS(tl_status);
    REQUIRE(tl_can_cast(result->dtype, t->dtype), TL_ERR_DTYPE, "result type %s can't be cast to the output's type %s",
            dtype_str(result), dtype_str(t));
    REQUIRE(same_device(result->device, t->device), TL_ERR_DEVICE,
            "expected all tensors to be on the same device, but the "
            "result is on %s and the output on %s",
            device_str(result->device), device_str(t->device));
    return TL_OK;
}

tl_tensor *tl_update(tl_tensor *t, tl_tensor *result) {
    IF_SPARSE(sparse_update(t, result), t, result);
    OP("update", t, result);
    REQUIRE(same_shape(t, result), TL_ERR_SHAPE, "a result of shape %s does not fit in a tensor of shape %s",
            shape_str(result), shape_str(t));
    CHECK(check_result_fits(t, result));
    CHECK(check_writable(t, needs_grad(result)));
    if (!is_recording() || !tl_grad_fn(result) || result->dtype != t->dtype || live_base(result))
        return RESULT(tl_copy_(t, result));
    CHECK(exec_copy(t, result));
    ++*version_of(t);
    CHECK(move_saved_result(result, t));
    CHECK(rebase_history(t, result));
    return RESULT(t);
}

static tl_tensor *binary_in_place(const char *name, tl_tensor *(*op)(tl_tensor *, tl_tensor *), tl_tensor *t,
                                  tl_tensor *other) {
    OP_WITH_SPARSE(name, t, other);
    CHECK(tl_check_overlap(t, other));
    tl_tensor *before = tl_before_update(t);
    return RESULT(tl_update(t, op(before, other == t ? before : other)));
}

tl_tensor *tl_add_(tl_tensor *t, tl_tensor *other) { return binary_in_place("add_", tl_add, t, other); }
tl_tensor *tl_sub_(tl_tensor *t, tl_tensor *other) { return binary_in_place("sub_", tl_sub, t, other); }
tl_tensor *tl_mul_(tl_tensor *t, tl_tensor *other) { return binary_in_place("mul_", tl_mul, t, other); }
tl_tensor *tl_div_(tl_tensor *t, tl_tensor *other) { return binary_in_place("div_", tl_div, t, other); }

tl_status tl_check_store(tl_tensor *out, tl_tensor *result) {
    OP_RETURNING(tl_status, "out", out, result);
    REQUIRE(!is_recorded(TL_TENSORS(out, result)), TL_ERR_AUTOGRAD,
            "out= does not support automatic differentiation, but one of the arguments requires grad");
    CHECK(check_result_fits(out, result));
    return RESULT(check_writable(out, false));
}

tl_tensor *tl_store(tl_tensor *out, tl_tensor *result) {
    IF_SPARSE(sparse_store(out, result), out, result);
    OP("out", out, result);
    CHECK(tl_check_store(out, result));
    if (!same_shape(out, result)) {
        if (numel(out) > 0)
            tl_warn("An output with one or more elements was resized since it had shape %s, which does not match the "
                    "result's %s",
                    shape_str(out), shape_str(result));
        NEED(tl_resize_(out, sizes(result), TL_CONTIGUOUS_FORMAT));
        if (is_dense(result)) memcpy(out->stride, result->stride, result->ndim * sizeof(int64_t));
    }
    CHECK(exec_copy(out, result));
    ++*version_of(out);
    return RESULT(out);
}

/* All of t's storage from its offset on, as a vector. */
static tl_tensor *rest_of_storage(const tl_tensor *t) {
    int64_t count = max64((int64_t)bytes_of_one_copy(t->storage) / itemsize(t->dtype) - t->offset, 0);
    return tensor_view(t, SHAPE(count), (int64_t[]){1}, t->offset);
}

/* The same with room for `count` elements. Memory that others hold cannot grow, so then it is a copy. */
static tl_tensor *grown_storage(tl_tensor *t, int64_t count) {
    RETURNS(tl_tensor *);
    tl_tensor *memory = rest_of_storage(t);
    if (!memory || numel(memory) >= count) return memory;
    tl_tensor *larger = exec_empty(SHAPE(count), t->dtype, t->device); /* takes no memory unless it is used */
    NEED(larger);
    if (!can_resize(t->storage)) {
        CHECK(exec_copy(tensor_view(larger, sizes(memory), larger->stride, 0), memory));
        return larger;
    }
    CHECK(exec_resize_storage(t, t->offset * itemsize(t->dtype) + larger->storage->bytes));
    return rest_of_storage(t);
}

tl_tensor *tl_resize_as_(tl_tensor *t, tl_tensor *model, tl_memory_format format) {
    OP("resize_as_", t, model);
    if (format == TL_PRESERVE_FORMAT)
        format = !looks_channels_last(model) ? TL_CONTIGUOUS_FORMAT
                 : model->ndim == 4          ? TL_CHANNELS_LAST
                                             : TL_CHANNELS_LAST_3D;
    return RESULT(tl_resize_(t, sizes(model), format));
}

tl_tensor *tl_resize_(tl_tensor *t, tl_ints size, tl_memory_format format) {
    OP("resize_", t);
    if (same_ints(size, sizes(t)) && format == TL_PRESERVE_FORMAT) return RESULT(t);
    REQUIRE(!needs_grad(t), TL_ERR_AUTOGRAD, "cannot resize a tensor that requires grad");
    dim_order order;
    CHECK(check_size(size));
    CHECK(order_of_format(format, size.count, &order));
    int64_t had = tl_numel(rest_of_storage(t));
    tl_tensor *memory = grown_storage(t, product(size.items, size.count));
    NEED(memory && tl_mark_unset(tl_narrow(memory, 0, had, numel(memory) - had)));
    if (!same_ints(size, sizes(t))) ++*version_of(t);
    dim_list stride = dense_strides(size, order);
    CHECK(tl_set_data(t, tensor_view(memory, size, stride.items, memory->offset)));
    return RESULT(t);
}

tl_tensor *tl_become_(tl_tensor *t, tl_tensor *view) {
    IF_SPARSE(sparse_become_(t, view), t);
    OP("become_", t, view);
    REQUIRE(view->storage == t->storage && view->dtype == t->dtype, TL_ERR_ARGUMENT, "the view is of another tensor");
    if (view == t) return RESULT(t);
    bool recorded = is_recorded(TL_TENSORS(t));
    if (recorded && !is_expanded(t)) CHECK(check_writable(t, false));
    edge source = edge_of(view);
    if (!recorded && !live_base(t)) {
        CHECK(tl_set_data(t, view));
    } else {
        CHECK(tensor_rebind(t, view));
        if (recorded) set_history(t, source);
    }
    ++*version_of(t);
    return RESULT(t);
}

tl_tensor *tl_set_(tl_tensor *t, tl_tensor *source) {
    OP("set_", t, source);
    REQUIRE(t->dtype == source->dtype, TL_ERR_DTYPE, "a %s tensor cannot take %s memory", dtype_str(t),
            dtype_str(source));
    CHECK(check_same_device(TL_TENSORS(t, source)));
    REQUIRE(!is_recorded(TL_TENSORS(t, source)), TL_ERR_AUTOGRAD,
            "it has no gradient, but a tensor requires grad; use no_grad()");
    CHECK(tl_set_data(t, source));
    ++*version_of(t);
    return RESULT(t);
}
