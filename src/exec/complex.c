/* The parts of complex tensors, and the primitives other than maps in terms of them. */
#include "exec/complex.h"

#include "exec/map.h"
#include "tallow/complex.h"

tl_status fail_complex(void) { return tl_fail(TL_ERR_UNSUPPORTED, "not defined for complex tensors"); }

static tl_tensor *part_of(const tl_tensor *z, int part) {
    int64_t stride[TL_MAX_DIMS];
    for (int i = 0; i < z->ndim; i++) stride[i] = 2 * z->stride[i];
    tl_tensor *view = tensor_view(z, sizes(z), stride, 2 * z->offset + part);
    if (view) view->dtype = real_dtype(z->dtype);
    return view;
}

complex_parts parts_of(tl_tensor *z) {
    if (!z) return (complex_parts){0};
    if (!is_complex(z->dtype)) return (complex_parts){z, tl_real(0)};
    if (!z->is_number) return (complex_parts){part_of(z, 0), part_of(z, 1)};
    const double *value = z->storage->data;
    return (complex_parts){tl_real(value[0]), tl_real(value[1])};
}

static tl_status write_parts(tl_tensor *z, complex_parts values) {
    complex_parts to = parts_of(z);
    TRY(exec_copy(to.re, values.re));
    return exec_copy(to.im, values.im);
}

tl_tensor *from_parts(complex_parts parts, tl_dtype dtype) {
    if (!parts.re || !parts.im) return NULL;
    dim_list size = to_list(sizes(parts.re));
    if (!broadcast_with(&size, sizes(parts.im)))
        return tl_fail(TL_ERR_SHAPE, "shapes %s and %s do not broadcast", shape_str(parts.re), shape_str(parts.im)),
               NULL;
    const tl_tensor *model = parts.re->is_number || parts.re->ndim < parts.im->ndim ? parts.im : parts.re;
    tl_tensor *z = same_ints(sizes(model), as_ints(&size)) ? exec_empty_like(model, sizes(model), dtype)
                                                           : exec_empty(as_ints(&size), dtype, model->device);
    return write_parts(z, parts) == TL_OK ? z : NULL;
}

tl_tensor *as_pairs(const tl_tensor *z) {
    if (z && z->ndim == TL_MAX_DIMS)
        return tl_fail(TL_ERR_SHAPE, "a complex tensor's parts would take more than %d dimensions", TL_MAX_DIMS), NULL;
    tl_tensor *pairs = z ? part_of(z, 0) : NULL;
    if (!pairs) return NULL;
    pairs->size[pairs->ndim] = 2;
    pairs->stride[pairs->ndim++] = 1;
    return pairs;
}

tl_tensor *as_complex(const tl_tensor *pairs) {
    if (!pairs) return NULL;
    int64_t stride[TL_MAX_DIMS];
    for (int i = 0; i < pairs->ndim; i++) stride[i] = pairs->stride[i] / 2;
    tl_tensor *z = tensor_view(pairs, (tl_ints){pairs->ndim - 1, pairs->size}, stride, pairs->offset / 2);
    if (z) z->dtype = complex_dtype(pairs->dtype);
    return z;
}

/* A map in the dtype of the first operand. */
#define LIKE_FIRST(fn, a, ...) exec_map(FN_##fn, tl_dtype_of(a), tl_dtype_of(a), TL_TENSORS(a, __VA_ARGS__))

static tl_tensor *negated(tl_tensor *x) { return x ? exec_map(FN_neg, x->dtype, x->dtype, TL_TENSORS(x)) : NULL; }

tl_tensor *complex_conjugate(tl_tensor *z) {
    if (z->is_number) {
        const double *value = z->storage->data;
        return tl_complex_number(value[0], -value[1]);
    }
    complex_parts parts = parts_of(z);
    return from_parts((complex_parts){parts.re, negated(parts.im)}, z->dtype);
}

/* Where it can, a copy moves both parts at once. A storage that is both read and written is read first. */
tl_status complex_copy(tl_tensor *to, tl_tensor *from) {
    if (to->dtype == from->dtype && from->ndim > 0 && to->ndim < TL_MAX_DIMS)
        return to->dtype == TL_COMPLEX128 ? exec_copy(as_pairs(to), as_pairs(from))
                                          : exec_copy(as_bits(to), as_bits(from));
    if (from->storage == to->storage) from = from_parts(parts_of(from), complex_dtype(from->dtype));
    if (!from) return tl_last_status();
    if (is_complex(to->dtype)) return write_parts(to, parts_of(from));
    if (to->dtype != TL_BOOL) return fail_complex();
    return exec_copy(to, complex_map(FN_ne, from->dtype, TL_BOOL, TL_TENSORS(from, tl_real(0))));
}

static tl_tensor *dense_copy(tl_tensor *z) {
    tl_tensor *copy = exec_empty(sizes(z), z->dtype, z->device);
    return exec_copy(copy, z) == TL_OK ? copy : NULL;
}

static tl_tensor *stretch_of(const tl_tensor *z, int dim, int64_t start, int64_t length) {
    tl_tensor *view = z ? tensor_view(z, sizes(z), z->stride, z->offset + start * z->stride[dim]) : NULL;
    if (view) view->size[dim] = length;
    return view;
}

/* Multiplies the stretch of a dimension that begins at `start` by the one at `other`, in place. */
static tl_status multiply_stretches(tl_tensor *z, int dim, int64_t start, int64_t other, int64_t length) {
    tl_tensor *target = stretch_of(z, dim, start, length);
    return exec_copy(target, LIKE_FIRST(mul, target, stretch_of(z, dim, other, length)));
}

/* Each dimension is folded in halves. Then a sum of single elements gives the result its shape. */
static tl_pair product_over(tl_tensor *z, uint32_t dims, bool keep, tl_dtype dtype) {
    if (numel(z) == 0) {
        tl_tensor *ones = exec_reduce(REDUCE_PROD, parts_of(z).re, dims, keep, real_dtype(dtype)).first;
        return (tl_pair){from_parts(parts_of(ones), dtype), TL_NONE};
    }
    z = dense_copy(z);
    for (int dim = 0; z && dim < z->ndim; dim++) {
        if (!(dims >> dim & 1)) continue;
        for (int64_t left = z->size[dim]; left > 1; left -= left / 2)
            if (multiply_stretches(z, dim, 0, left - left / 2, left / 2) != TL_OK) return (tl_pair){0};
        z = stretch_of(z, dim, 0, 1);
    }
    return exec_reduce(REDUCE_SUM, z, dims, keep, dtype);
}

/* The second result of REDUCE_MOMENTS is real. */
tl_pair complex_reduce(reduce_op op, tl_tensor *z, uint32_t dims, bool keep, tl_dtype dtype) {
    if (!is_complex(dtype) || (op != REDUCE_SUM && op != REDUCE_PROD && op != REDUCE_MOMENTS))
        return fail_complex(), (tl_pair){0};
    if (op == REDUCE_PROD) return product_over(z, dims, keep, dtype);
    complex_parts parts = parts_of(z);
    tl_pair re = exec_reduce(op, parts.re, dims, keep, real_dtype(dtype));
    tl_pair im = exec_reduce(op, parts.im, dims, keep, real_dtype(dtype));
    return (tl_pair){from_parts((complex_parts){re.first, im.first}, dtype),
                     op == REDUCE_SUM ? TL_NONE : LIKE_FIRST(add, re.second, im.second)};
}

/* Running products double their reach at each pass. */
tl_pair complex_scan(scan_op op, tl_tensor *z, int dim) {
    if (op == SCAN_SUM) {
        complex_parts parts = parts_of(z);
        parts = (complex_parts){exec_scan(op, parts.re, dim).first, exec_scan(op, parts.im, dim).first};
        return (tl_pair){from_parts(parts, z->dtype), TL_NONE};
    }
    if (op != SCAN_PROD) return fail_complex(), (tl_pair){0};
    tl_tensor *y = dense_copy(z);
    for (int64_t reach = 1; z->ndim && reach < z->size[dim]; reach *= 2)
        if (multiply_stretches(y, dim, reach, 0, z->size[dim] - reach) != TL_OK) return (tl_pair){0};
    return (tl_pair){y, TL_NONE};
}

tl_tensor *complex_gather(tl_ints size, tl_tensor *table, const indexing *how) {
    complex_parts parts = parts_of(table);
    return from_parts((complex_parts){exec_gather(size, parts.re, how), exec_gather(size, parts.im, how)},
                      table->dtype);
}

tl_status complex_scatter(scatter_op op, tl_tensor *table, tl_tensor *dense, const indexing *how) {
    if (op != SCATTER_SET && op != SCATTER_ADD) return fail_complex();
    complex_parts to = parts_of(table), from = parts_of(dense);
    TRY(exec_scatter(op, to.re, from.re, how));
    return exec_scatter(op, to.im, from.im, how);
}

/* z as reals, with each row twice as long. */
static tl_tensor *as_long_rows(tl_tensor *z) {
    if (z && z->size[z->ndim - 1] > 1 && z->stride[z->ndim - 1] != 1) z = dense_copy(z);
    tl_tensor *rows = z ? part_of(z, 0) : NULL;
    if (!rows) return NULL;
    rows->size[z->ndim - 1] *= 2;
    rows->stride[z->ndim - 1] = 1;
    return rows;
}

/* One real product. The real part of an element of a meets its row of b, and the imaginary part i times that row. */
tl_tensor *complex_matmul(tl_ints size, tl_tensor *a, tl_tensor *b, tl_tensor *bias) {
    if (!b || !bias) return NULL;
    int rows = b->ndim - 2;
    dim_list shape = to_list(sizes(b));
    shape.items[rows] *= 2;
    tl_tensor *doubled = exec_empty(as_ints(&shape), b->dtype, b->device);
    if (!doubled) return NULL;
    dim_list stride = to_list(strides(doubled));
    stride.items[rows] *= 2;
    complex_parts parts = parts_of(b), turned = {negated(parts.im), parts.re};
    if (exec_copy(tensor_view(doubled, sizes(b), stride.items, 0), b) != TL_OK ||
        write_parts(tensor_view(doubled, sizes(b), stride.items, doubled->stride[rows]), turned) != TL_OK)
        return NULL;

    shape = to_list(size);
    shape.items[size.count - 1] *= 2;
    tl_tensor *y =
        exec_matmul(as_ints(&shape), as_long_rows(a), as_long_rows(doubled), given(bias) ? as_long_rows(bias) : bias);
    y = y ? tensor_view(y, size, dense_strides(size, row_major_order()).items, 0) : NULL;
    if (y) y->dtype = a->dtype;
    return y;
}

/* Each form of convolution is a product of its two inputs, and so takes four real ones. */
tl_status complex_conv(conv_form form, window geometry, int64_t groups, tl_tensor *x, tl_tensor *w, tl_tensor *y) {
    tl_tensor *all[3] = {[CONV_FORWARD] = y, [CONV_INPUT_GRAD] = x, [CONV_WEIGHT_GRAD] = w}, *products[2][2];
    int first = (int)(form + 1) % 3, second = (int)(form + 2) % 3;
    complex_parts a = parts_of(all[first]), b = parts_of(all[second]);
    for (int i = 0; i < 4; i++) {
        tl_tensor *t[3];
        t[first] = i / 2 ? a.im : a.re;
        t[second] = i % 2 ? b.im : b.re;
        t[form] = products[i / 2][i % 2] = exec_empty_images(sizes(all[form]), true, real_dtype(x->dtype), x->device);
        TRY(exec_conv(form, geometry, groups, t[CONV_INPUT_GRAD], t[CONV_WEIGHT_GRAD], t[CONV_FORWARD]));
    }
    return write_parts(all[form], (complex_parts){LIKE_FIRST(sub, products[0][0], products[1][1]),
                                                  LIKE_FIRST(add, products[0][1], products[1][0])});
}
