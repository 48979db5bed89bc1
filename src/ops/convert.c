/* Copies in another dtype, device or order, and data on its way in and out. */
#include "exec/complex.h"
#include "ops/create.h"
#include "ops/sparse.h"

static bool is_in_format(const tl_tensor *t, tl_memory_format format) {
    if (format == TL_PRESERVE_FORMAT) return true;
    return format == TL_CONTIGUOUS_FORMAT ? !looks_channels_last(t)
                                          : looks_channels_last(t) && tl_is_contiguous(t, format);
}

tl_tensor *kept_in(tl_tensor *t, tl_dtype dtype) {
    if (!is_complex(t->dtype) || dtype <= TL_BOOL || is_complex(dtype)) return t;
    tl_warn("Casting complex values to real discards the imaginary part");
    return parts_of(t).re;
}

static tl_tensor *copy_of(tl_tensor *t, tl_options options, tl_memory_format format) {
    RETURNS(tl_tensor *);
    tl_tensor *y = tl_empty_like(t, options, format);
    CHECK(exec_copy(y, kept_in(t, tl_dtype_of(y))));
    return record(y, identity_grad, INPUTS(t));
}

tl_tensor *tl_to(tl_tensor *t, tl_device device, tl_dtype dtype, bool copy, tl_memory_format format) {
    if (format == TL_PRESERVE_FORMAT) IF_SPARSE(sparse_to(t, device, dtype, copy), t);
    OP("to", t);
    if (device.type == TL_DEVICE_AUTO)
        device = t->device;
    else
        CHECK(resolve_device(&device));
    if (dtype == TL_DTYPE_AUTO) dtype = t->dtype;
    if (!copy && dtype == t->dtype && same_device(device, t->device) && is_in_format(t, format)) return RESULT(t);
    return RESULT(copy_of(t, (tl_options){.dtype = dtype, .device = device}, format));
}

/* Formulas for real numbers cast freely, so this is where they meet a complex operand. */
tl_tensor *tl_cast(tl_tensor *t, tl_dtype dtype) {
    if (t && given(t) && is_complex(t->dtype) && dtype > TL_BOOL && !is_complex(dtype)) return fail_complex(), NULL;
    return tl_to(t, (tl_device){0}, dtype, false, TL_PRESERVE_FORMAT);
}

tl_tensor *tl_clone(tl_tensor *t, tl_memory_format format) {
    if (format == TL_PRESERVE_FORMAT) IF_SPARSE(sparse_to(t, t->device, t->dtype, true), t);
    OP("clone", t);
    return RESULT(copy_of(t, (tl_options){0}, format));
}

tl_tensor *tl_contiguous(tl_tensor *t, tl_memory_format format) {
    OP("contiguous", t);
    if (tl_is_contiguous(t, format)) return RESULT(t);
    REQUIRE(format != TL_PRESERVE_FORMAT, TL_ERR_ARGUMENT, "preserve_format is not an order to be contiguous in");
    return RESULT(tl_clone(t, format));
}

tl_tensor *tl_pin_memory(tl_tensor *t) {
    OP("pin_memory", t);
    REQUIRE(t->device.type == TL_CPU, TL_ERR_DEVICE, "only CPU tensors can be pinned, and this one is on %s",
            device_str(t->device));
    return RESULT(tl_is_pinned(t) ? t : copy_of(t, (tl_options){.pin_memory = true}, TL_CONTIGUOUS_FORMAT));
}

tl_tensor *tl_from_data(const void *data, tl_ints size, tl_options options) {
    OP("tensor", NO_TENSORS);
    tl_tensor *t = blank(size, options, tl_default_dtype());
    NEED(t);
    REQUIRE(data || numel(t) == 0, TL_ERR_ARGUMENT, "the data is NULL");
    CHECK(exec_write(t, data));
    return RESULT(finished(t, options));
}

static tl_tensor *wrap_memory(void *data, tl_ints size, tl_ints stride, tl_dtype dtype, tl_device device) {
    OP("from_memory", NO_TENSORS);
    REQUIRE(tl_dtype_size(dtype), TL_ERR_DTYPE, "the dtype must be named");
    CHECK(check_size(size));
    CHECK(resolve_device(&device));
    dim_list dense = dense_strides(size, row_major_order());
    if (!stride.items) stride = as_ints(&dense);
    CHECK(check_strides(size, stride));
    REQUIRE(data || product(size.items, size.count) == 0, TL_ERR_ARGUMENT, "the memory is NULL");
    REQUIRE((uintptr_t)data % min64(itemsize(dtype), 8) == 0, TL_ERR_VALUE, "the memory is not aligned for %s elements",
            tl_dtype_name(dtype));
    return RESULT(exec_wrap(data, size, stride.items, dtype, device));
}

tl_tensor *tl_from_memory(void *data, tl_ints size, tl_ints stride, tl_dtype dtype, tl_device device,
                          void (*deleter)(void *), void *context) {
    tl_tensor *t = wrap_memory(data, size, stride, dtype, device);
    if (t) {
        t->storage->deleter = deleter;
        t->storage->context = context;
    } else if (deleter) {
        call_deleter(deleter, context);
    }
    return t;
}

tl_status tl_read(tl_tensor *t, void *out, size_t bytes) {
    OP_RETURNING(tl_status, "read", t);
    REQUIRE(bytes % itemsize(t->dtype) == 0 && bytes / itemsize(t->dtype) == (size_t)numel(t), TL_ERR_SHAPE,
            "a %s tensor of shape %s is not %zu bytes", dtype_str(t), shape_str(t), bytes);
    return RESULT(exec_read(t, out));
}

static tl_status read_item(tl_tensor *t, tl_dtype as, scalar *value) {
    OP_IF(op_has, tl_status, "item", t);
    REQUIRE(numel(t) == 1, TL_ERR_SHAPE,
            "a tensor with %" PRId64 " elements (shape %s) cannot be converted to a number", numel(t), shape_str(t));
    if (is_sparse(t)) NEED(t = tl_to_dense(t, false));
    if (is_complex(t->dtype)) {
        double imag;
        CHECK(tl_item(parts_of(t).im, &imag));
        REQUIRE(imag == 0, TL_ERR_DTYPE, "a complex value cannot be converted to a real number without overflow");
        NEED(t = parts_of(t).re);
    }
    if (!has_arithmetic(t->dtype)) NEED(t = tl_cast(t, as));
    CHECK(exec_item(t, value));
    *value = scalar_cast(*value, t->dtype, as);
    return RESULT(TL_OK);
}

tl_status tl_item(tl_tensor *t, double *value) {
    scalar item = {0};
    TRY(read_item(t, TL_FLOAT64, &item));
    *value = item.real;
    return TL_OK;
}

tl_status tl_item_integer(tl_tensor *t, int64_t *value) {
    scalar item = {0};
    TRY(read_item(t, TL_INT64, &item));
    *value = item.integer;
    return TL_OK;
}

tl_status tl_data(tl_tensor *t, void **data) {
    OP_RETURNING(tl_status, "data_ptr", t);
    CHECK(exec_export(t, data));
    if (*data) *data = (char *)*data + t->offset * itemsize(t->dtype);
    return RESULT(TL_OK);
}

static tl_status take_lease(tl_tensor *t, bool stays, void **data, tl_tensor **lease) {
    OP_RETURNING(tl_status, "data_ptr", t);
    tl_tensor *alias = tensor_alias(t);
    NEED(alias);
    CHECK(exec_lease(t, stays, data));
    *lease = tl_retain(alias);
    REQUIRE(*data || numel(t) == 0 || t->device.type == TL_META, TL_ERR_ARGUMENT,
            "the storage of a tensor of shape %s has been resized to nothing", shape_str(t));
    if (*data) *data = (char *)*data + t->offset * itemsize(t->dtype);
    return RESULT(TL_OK);
}

tl_tensor *tl_lease(tl_tensor *t, bool stays, void **data) {
    tl_tensor *lease = NULL;
    if (take_lease(t, stays, data, &lease) == TL_OK) return lease;
    tl_lease_end(lease);
    return NULL;
}

void tl_lease_end(tl_tensor *lease) {
    if (lease) lease->storage->leases--;
    tl_release(lease);
}

tl_status tl_resize_storage(tl_tensor *t, size_t bytes) {
    OP_RETURNING(tl_status, "resize_", t);
    return RESULT(exec_resize_storage(t, bytes));
}

static tl_status move_storage(tl_tensor *t, void *data, void (*deleter)(void *), void *context) {
    OP_RETURNING(tl_status, "move_storage", t);
    REQUIRE(t->device.type == TL_CPU, TL_ERR_DEVICE, "the tensor is on %s, not on the CPU", device_str(t->device));
    REQUIRE(data && (uintptr_t)data % 8 == 0, TL_ERR_VALUE, "the memory must be aligned to 8 bytes");
    return RESULT(exec_move_storage(t, data, deleter, context));
}

tl_status tl_move_storage(tl_tensor *t, void *data, void (*deleter)(void *), void *context) {
    tl_status status = move_storage(t, data, deleter, context);
    if (status != TL_OK && deleter) call_deleter(deleter, context);
    return status;
}
