#include "ops/create.h"
#include "ops/sparse.h"

#include <float.h>

#include "exec/complex.h"

static tl_status check_options(tl_options *options, tl_dtype default_dtype) {
    RETURNS(tl_status);
    if (options->dtype == TL_DTYPE_AUTO) options->dtype = default_dtype;
    REQUIRE(tl_dtype_size(options->dtype), TL_ERR_DTYPE, "there is no dtype number %d", options->dtype);
    CHECK(resolve_device(&options->device));
    REQUIRE(!options->pin_memory || options->device.type == TL_CPU, TL_ERR_DEVICE, "only CPU tensors can be pinned");
    return TL_OK;
}

tl_tensor *blank(tl_ints size, tl_options options, tl_dtype default_dtype) {
    RETURNS(tl_tensor *);
    CHECK(check_options(&options, default_dtype));
    return options.pin_memory ? exec_empty_pinned(size, options.dtype)
                              : exec_empty(size, options.dtype, options.device);
}

tl_tensor *finished(tl_tensor *t, tl_options options) {
    RETURNS(tl_tensor *);
    if (options.requires_grad) CHECK(tl_set_requires_grad(t, true));
    return t;
}

tl_status order_of_format(tl_memory_format format, int ndim, dim_order *order) {
    int needed = format == TL_CHANNELS_LAST ? 4 : format == TL_CHANNELS_LAST_3D ? 5 : 0;
    *order = needed ? channels_last_order(needed) : row_major_order();
    if (!needed || ndim == needed) return TL_OK;
    return tl_fail(TL_ERR_SHAPE, "channels_last%s needs %d dimensions, not %d", needed == 5 ? "_3d" : "", needed, ndim);
}

tl_status check_strides(tl_ints size, tl_ints stride) {
    RETURNS(tl_status);
    CHECK(check_size(size));
    REQUIRE(stride.count == size.count, TL_ERR_SHAPE, "shape %s and strides %s differ in length", ints_str(size),
            ints_str(stride));
    for (int i = 0; i < stride.count; i++)
        REQUIRE(stride.items[i] >= 0, TL_ERR_SHAPE, "strides %s have a negative one", ints_str(stride));
    return TL_OK;
}

tl_status check_fits(tl_tensor *value, tl_dtype dtype) {
    if (!value) return tl_last_status();
    if (value->is_number && is_complex(value->dtype) && dtype != TL_BOOL && !is_complex(dtype))
        TRY(tl_item(value, &(double){0}));
    if (!value->is_number || dtype == TL_BOOL || dtype == TL_FLOAT64 || !has_arithmetic(dtype)) return TL_OK;
    tl_dtype held = real_dtype(value->dtype);
    double number = scalar_cast(scalar_load(value->storage->data, held), held, TL_FLOAT64).real;
    double most = dtype == TL_FLOAT16  ? 65504
                  : is_floating(dtype) ? FLT_MAX
                                       : ldexp(1, 8 * (int)itemsize(dtype) - (dtype != TL_UINT8)) - 1;
    if (is_floating(dtype) ? !isfinite(number) || fabs(number) <= most : number >= -most - 1 && number <= most)
        return TL_OK;
    return tl_fail(TL_ERR_ARGUMENT, "value %g cannot be converted to type %s without overflow", number,
                   tl_dtype_name(dtype));
}

static tl_tensor *filled(tl_tensor *t, tl_tensor *value, tl_options options) {
    RETURNS(tl_tensor *);
    NEED(t && value);
    REQUIRE(value->ndim == 0, TL_ERR_TYPE, "the value must be a number, but has shape %s", shape_str(value));
    CHECK(check_fits(value, t->dtype));
    CHECK(exec_copy(t, kept_in(value, t->dtype)));
    return finished(t, options);
}

tl_tensor *tl_empty(tl_ints size, tl_options options) {
    OP("empty", NO_TENSORS);
    return RESULT(finished(blank(size, options, tl_default_dtype()), options));
}

tl_tensor *tl_empty_strided(tl_ints size, tl_ints stride, tl_options options) {
    OP("empty_strided", NO_TENSORS);
    CHECK(check_strides(size, stride));
    int64_t elements = span(size, stride.items);
    REQUIRE(elements >= 0, TL_ERR_SHAPE, "shape %s with strides %s overflows 64 bits", ints_str(size),
            ints_str(stride));
    tl_tensor *memory = blank(SHAPE(elements), options, tl_default_dtype());
    NEED(memory);
    return RESULT(finished(tensor_view(memory, size, stride.items, 0), options));
}

tl_tensor *tl_zeros(tl_ints size, tl_options options) {
    OP("zeros", NO_TENSORS);
    return RESULT(filled(blank(size, options, tl_default_dtype()), whole(0), options));
}

tl_tensor *tl_ones(tl_ints size, tl_options options) {
    OP("ones", NO_TENSORS);
    return RESULT(filled(blank(size, options, tl_default_dtype()), whole(1), options));
}

tl_tensor *tl_full(tl_ints size, tl_tensor *value, tl_options options) {
    OP("full", value);
    return RESULT(
        filled(blank(size, options, is_floating(value->dtype) ? tl_default_dtype() : common_dtype(TL_TENSORS(value))),
               value, options));
}

tl_options tl_options_like(const tl_tensor *model, tl_options options) {
    if (options.dtype == TL_DTYPE_AUTO) options.dtype = tl_dtype_of(model);
    if (options.device.type == TL_DEVICE_AUTO) options.device = tl_device_of(model);
    return options;
}

static tl_tensor *blank_like(const tl_tensor *model, tl_options options, tl_memory_format format) {
    RETURNS(tl_tensor *);
    options = tl_options_like(model, options);
    if (options.pin_memory) return blank(sizes(model), options, model->dtype);
    CHECK(check_options(&options, model->dtype));
    if (format == TL_PRESERVE_FORMAT && same_device(options.device, model->device))
        return exec_empty_like(model, sizes(model), options.dtype);
    const int64_t *stride = model->stride;
    dim_order order = order_by_strides(sizes(model), &stride, 1);
    if (format != TL_PRESERVE_FORMAT) CHECK(order_of_format(format, model->ndim, &order));
    return exec_empty_in(sizes(model), order, options.dtype, options.device);
}

tl_tensor *tl_empty_like(tl_tensor *model, tl_options options, tl_memory_format format) {
    IF_SPARSE(sparse_zeros_like(model, options), model);
    OP("empty_like", model);
    return RESULT(finished(blank_like(model, options, format), options));
}

tl_tensor *tl_full_like(tl_tensor *model, tl_tensor *value, tl_options options, tl_memory_format format) {
    OP("full_like", model, value);
    return RESULT(filled(blank_like(model, options, format), value, options));
}

tl_tensor *tl_zeros_like(tl_tensor *model, tl_options options, tl_memory_format format) {
    IF_SPARSE(sparse_zeros_like(model, options), model);
    OP("zeros_like", model);
    return RESULT(tl_full_like(model, whole(0), options, format));
}

tl_tensor *tl_ones_like(tl_tensor *model, tl_options options, tl_memory_format format) {
    OP("ones_like", model);
    return RESULT(tl_full_like(model, whole(1), options, format));
}

tl_tensor *tl_arange(tl_tensor *start, tl_tensor *end, tl_tensor *spacing, tl_options options) {
    OP("arange", start, end, spacing);
    double from, to, by;
    int64_t first, last, jump;
    CHECK(tl_item(start, &from) || tl_item(end, &to) || tl_item(spacing, &by));
    CHECK(tl_item_integer(start, &first) || tl_item_integer(end, &last) || tl_item_integer(spacing, &jump));
    bool integers = options.dtype == TL_INT64 || !is_floating(common_dtype(TL_TENSORS(start, end, spacing)));
    REQUIRE(by != 0 && !isnan(by), TL_ERR_ARGUMENT, "the step must be nonzero");
    REQUIRE(!integers || jump != 0, TL_ERR_VALUE, "a step of %g is 0 as an int64", by);
    REQUIRE(isfinite(from) && isfinite(to), TL_ERR_ARGUMENT, "the range from %g to %g is not finite", from, to);
    REQUIRE(by > 0 ? to >= from : to <= from, TL_ERR_ARGUMENT, "a step of %g leads away from %g, starting at %g", by,
            to, from);
    REQUIRE((to - from) / by < 0x1p62 && (!integers || fabs(to - from) < 0x1p62), TL_ERR_ARGUMENT,
            "the range from %g to %g by %g is too long", from, to, by);
    int64_t count = !integers  ? (int64_t)ceil((to - from) / by)
                    : jump > 0 ? ceil_div(last - first, jump)
                               : ceil_div(first - last, -jump);

    tl_tensor *t = blank(SHAPE(count), options, integers ? TL_INT64 : tl_default_dtype());
    NEED(t);
    REQUIRE(t->dtype != TL_BOOL, TL_ERR_DTYPE, "a range cannot be of bools");
    if (is_complex(t->dtype)) CHECK(fail_complex());
    tl_tensor *steps = counting(count, t->device);
    CHECK(exec_copy(t, integers || !is_floating(t->dtype)
                           ? MAP(fma, steps, whole(jump), whole(first))
                           : tl_add(tl_mul(tl_cast(steps, TL_FLOAT64), num(by)), num(from))));
    return RESULT(finished(t, options));
}

tl_tensor *tl_range(tl_tensor *start, tl_tensor *end, tl_tensor *spacing, tl_options options) {
    OP("range", start, end, spacing);
    tl_warn("torch.range is deprecated; use arange(), which leaves out the end");
    double from, to, by;
    CHECK(tl_item(start, &from) || tl_item(end, &to) || tl_item(spacing, &by));
    REQUIRE(by != 0 && (to - from) / by >= 0 && (to - from) / by < 0x1p62, TL_ERR_ARGUMENT,
            "a step of %g does not lead from %g to %g", by, from, to);
    tl_tensor *t = blank(SHAPE((int64_t)((to - from) / by + 1)), options, tl_default_dtype());
    NEED(t);
    CHECK(exec_copy(t, tl_add(tl_mul(tl_cast(counting(numel(t), t->device), TL_FLOAT64), num(by)), num(from))));
    return RESULT(finished(t, options));
}

/* Each half is measured from its own end, so that both ends are exact. */
static tl_tensor *evenly_spaced(tl_tensor *start, tl_tensor *end, int64_t count, const tl_tensor *result) {
    RETURNS(tl_tensor *);
    REQUIRE(start->ndim == 0 && end->ndim == 0, TL_ERR_SHAPE, "the bounds must have no dimensions, but have %s and %s",
            shape_str(start), shape_str(end));
    if (is_complex(start->dtype) || is_complex(end->dtype)) {
        complex_parts a = parts_of(start), b = parts_of(end);
        NEED(a.re && a.im && b.re && b.im);
        return tl_complex(evenly_spaced(a.re, b.re, count, result), evenly_spaced(a.im, b.im, count, result));
    }
    double from, to;
    CHECK(tl_item(start, &from) || tl_item(end, &to));
    tl_tensor *steps = tl_cast(counting(count, result->device), TL_FLOAT64);
    tl_tensor *spacing = num(count > 1 ? (to - from) / (double)(count - 1) : 0);
    return tl_where(tl_lt(steps, whole(max64(count / 2, 1))), MAP(fma, steps, spacing, num(from)),
                    MAP(fma, tl_sub(steps, whole(count - 1)), spacing, num(to)));
}

static tl_dtype dtype_between(const tl_tensor *start, const tl_tensor *end) {
    return is_complex(start->dtype) || is_complex(end->dtype) ? complex_dtype(tl_default_dtype()) : tl_default_dtype();
}

tl_tensor *tl_linspace(tl_tensor *start, tl_tensor *end, int64_t count, tl_options options) {
    OP("linspace", start, end);
    tl_tensor *t = blank(SHAPE(count), options, dtype_between(start, end));
    NEED(t);
    if (!is_inexact(t->dtype)) {
        start = tl_cast(start, TL_INT64);
        end = tl_cast(end, TL_INT64);
    }
    NEED(start && end);
    CHECK(exec_copy(t, evenly_spaced(start, end, count, t)));
    return RESULT(finished(t, options));
}

tl_tensor *tl_logspace(tl_tensor *start, tl_tensor *end, int64_t count, double base, tl_options options) {
    OP("logspace", start, end);
    tl_tensor *t = blank(SHAPE(count), options, dtype_between(start, end));
    NEED(t);
    CHECK(exec_copy(t, MAP(pow, num(base), evenly_spaced(start, end, count, t))));
    return RESULT(finished(t, options));
}
