/* Fourier transforms. */
#include "exec/fft.h"
#include "ops/create.h"

typedef struct {
    fft_kind kind;
    int rank;
    int64_t length; /* of the signal's last dimension */
} transform;

static tl_tensor *transformed(tl_tensor *x, transform how);

/* `twice` for the entries of half a spectrum that stand for their mirror images too, and 1 for the others. */
static tl_tensor *multiplicities(int64_t length, double twice, const tl_tensor *like) {
    tl_tensor *k = counting(length / 2 + 1, like->device);
    tl_tensor *alone = tl_logical_or(tl_eq(k, whole(0)), tl_eq(tl_add(k, k), whole(length)));
    return tl_cast(tl_where(alone, num(1), num(twice)), real_dtype(like->dtype));
}

/* Each transform's gradient is the one that goes the other way. */
static void transform_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    static const fft_kind opposites[] = {FFT_INVERSE, FFT_FORWARD, FFT_TO_REAL, FFT_FROM_REAL};
    transform back = *(const transform *)b->attrs;
    back.kind = opposites[back.kind];
    d[0] = transformed(back.kind == FFT_TO_REAL ? tl_mul(g, multiplicities(back.length, 0.5, g)) : g, back);
    if (back.kind == FFT_FROM_REAL) d[0] = tl_mul(d[0], multiplicities(back.length, 2, g));
}

static tl_tensor *transformed(tl_tensor *x, transform how) {
    OP("fft", x);
    return RESULT(record(exec_fft(how.kind, x, how.rank, how.length), transform_grad, INPUTS(x), ATTRS(how)));
}

/* Along any dimensions, which are moved to the end a few at a time. `length` is the signal's along the last. */
static tl_tensor *transformed_along(tl_tensor *x, fft_kind kind, tl_ints dims, int64_t length) {
    if (!x || dims.count == 0) return x;
    int rank = (int)min64(dims.count, MAX_FFT_RANK);
    tl_ints others = {dims.count - rank, dims.items}, these = {rank, dims.items + others.count};
    tl_ints ends = {rank, (int64_t[]){-3, -2, -1} + MAX_FFT_RANK - rank};
    int64_t other_length = others.count ? x->size[others.items[others.count - 1]] : 0;
    if (kind == FFT_TO_REAL) x = transformed_along(x, FFT_INVERSE, others, other_length);
    x = tl_movedim(transformed(tl_movedim(x, these, ends), (transform){kind, rank, length}), ends, these);
    if (kind == FFT_TO_REAL) return x;
    return transformed_along(x, kind == FFT_INVERSE ? FFT_INVERSE : FFT_FORWARD, others, other_length);
}

/* A dimension of one point is its own transform, so back ends never see one. If it was to be halved, the rest is a
 * complex transform. */
static tl_tensor *transformed_where_needed(tl_tensor *x, fft_kind kind, const dim_list *order, const dim_list *signal) {
    RETURNS(tl_tensor *);
    NEED(x);
    dim_list dims = {0};
    for (int i = 0; i < order->count; i++)
        if (signal->items[order->items[i]] > 1) dims.items[dims.count++] = order->items[i];
    fft_kind asked = kind;
    if (order->count && signal->items[order->items[order->count - 1]] == 1)
        kind = kind == FFT_FROM_REAL ? FFT_FORWARD : kind == FFT_TO_REAL ? FFT_INVERSE : kind;
    tl_dtype dtype = kind == FFT_FROM_REAL ? float_dtype(x->dtype) : complex_dtype(float_dtype(x->dtype));
    x = tl_to(x, x->device, dtype, dims.count == 0, TL_PRESERVE_FORMAT);
    if (dims.count) x = transformed_along(x, kind, as_ints(&dims), signal->items[dims.items[dims.count - 1]]);
    return asked == FFT_TO_REAL && kind != asked ? tl_clone(tl_real_part(x), TL_PRESERVE_FORMAT) : x;
}

/* Cut, or padded with zeros. */
static tl_tensor *resized(tl_tensor *x, int64_t dim, int64_t length) {
    RETURNS(tl_tensor *);
    NEED(x);
    if (length <= x->size[dim]) return length == x->size[dim] ? x : tl_narrow(x, dim, 0, length);
    dim_list missing = to_list(sizes(x));
    missing.items[dim] = length - x->size[dim];
    return tl_cat(TL_TENSORS(x, tl_zeros(as_ints(&missing), options_of(x))), dim);
}

/* Lists the dimensions in the order in which they are best transformed, and gives the signal's whole shape. */
static tl_status plan_dims(const tl_tensor *x, fft_kind kind, tl_ints lengths, tl_ints dims, dim_list *order,
                           dim_list *signal) {
    RETURNS(tl_status);
    int count = dims.items ? dims.count : lengths.items ? lengths.count : x->ndim;
    REQUIRE(!lengths.items || lengths.count == count, TL_ERR_ARGUMENT,
            "the shape %s and the dims %s must have the same length", ints_str(lengths), ints_str(dims));
    REQUIRE(dims.items || count <= x->ndim, TL_ERR_SHAPE, "got the shape %s, but the tensor only has %d dimensions",
            ints_str(lengths), x->ndim);
    REQUIRE(count == 0 || x->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor has no dimensions to transform");
    bool halves = kind == FFT_FROM_REAL || kind == FFT_TO_REAL;
    REQUIRE(count > 0 || !halves, TL_ERR_ARGUMENT, "a real transform must transform at least one axis");
    uint32_t chosen = 0;
    int64_t dim = 0;
    *signal = to_list(sizes(x));
    for (int i = 0; i < count; i++) {
        dim = dims.items ? dims.items[i] : i - count;
        CHECK(wrap_dim(&dim, x->ndim));
        REQUIRE(!(chosen >> dim & 1), TL_ERR_ARGUMENT, "the dims must be unique, but are %s", ints_str(dims));
        chosen |= 1U << dim;
        if (kind == FFT_TO_REAL && i == count - 1) signal->items[dim] = 2 * (x->size[dim] - 1);
        if (lengths.items && lengths.items[i] != -1) signal->items[dim] = lengths.items[i];
        REQUIRE(signal->items[dim] > 0, TL_ERR_SHAPE, "Invalid number of data points (%" PRId64 ") along dimension %d",
                signal->items[dim], (int)dim);
    }
    order->count = 0;
    for (int i = 0; i < x->ndim; i++)
        if (chosen >> i & 1 && !(halves && i == dim)) order->items[order->count++] = i;
    if (halves) order->items[order->count++] = dim;
    return TL_OK;
}

/* A Hermitian transform is the real one that goes the other way, with a conjugated spectrum. */
static tl_tensor *fourier(const char *name, fft_kind kind, bool hermitian, tl_tensor *x, tl_ints lengths, tl_ints dims,
                          const char *norm) {
    OP(name, x);
    enum { BACKWARD, FORWARD, ORTHO };
    int scaling = BACKWARD;
    if (norm) CHECK(CHOOSE(&scaling, TL_ERR_ARGUMENT, norm, "backward", "forward", "ortho"));
    NEED(x = autocast_float(x));
    tl_dtype dtype = float_dtype(x->dtype);
    REQUIRE(dtype == math_dtype(dtype), TL_ERR_UNSUPPORTED, "Unsupported dtype %s; cast it to float32", dtype_str(x));
    REQUIRE(kind != FFT_FROM_REAL || !is_complex(dtype), TL_ERR_DTYPE, "it expects a real input tensor, not %s",
            dtype_str(x));
    dim_list order, signal;
    CHECK(plan_dims(x, kind, lengths, dims, &order, &signal));

    tl_tensor *y = hermitian && kind == FFT_TO_REAL ? tl_conj(x) : x;
    double points = 1;
    for (int i = 0; i < order.count; i++) {
        int64_t length = signal.items[order.items[i]];
        points *= (double)length;
        y = resized(y, order.items[i], kind == FFT_TO_REAL && i == order.count - 1 ? length / 2 + 1 : length);
    }
    y = transformed_where_needed(y, kind, &order, &signal);
    if (hermitian && kind == FFT_FROM_REAL) y = tl_conj(y);
    bool is_inverse = (kind == FFT_INVERSE || kind == FFT_TO_REAL) != hermitian;
    if (scaling == ORTHO) return RESULT(tl_mul(y, num(1 / sqrt(points))));
    return RESULT(is_inverse == (scaling == BACKWARD) ? tl_mul(y, num(1 / points)) : unlinked(y));
}

/* Each transform along one dimension, and along several. */
#define TRANSFORM(name, kind, hermitian)                                                       \
    tl_tensor *tl_##name(tl_tensor *x, int64_t length, int64_t dim, const char *norm) {        \
        tl_ints lengths = length == TL_ABSENT ? TL_NO_INTS : SHAPE(length == -1 ? 0 : length); \
        return fourier(#name, kind, hermitian, x, lengths, SHAPE(dim), norm);                  \
    }                                                                                          \
    tl_tensor *tl_##name##n(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm) {   \
        return fourier(#name "n", kind, hermitian, x, lengths, dims, norm);                    \
    }

TRANSFORM(fft, FFT_FORWARD, false)
TRANSFORM(ifft, FFT_INVERSE, false)
TRANSFORM(rfft, FFT_FROM_REAL, false)
TRANSFORM(irfft, FFT_TO_REAL, false)
TRANSFORM(hfft, FFT_TO_REAL, true)
TRANSFORM(ihfft, FFT_FROM_REAL, true)

static tl_tensor *frequencies(const char *name, bool halved, int64_t length, double spacing, tl_options options) {
    OP(name, NO_TENSORS);
    CHECK(check_size(SHAPE(length)));
    tl_tensor *t = blank(SHAPE(halved ? length / 2 + 1 : length), options, tl_default_dtype());
    NEED(t);
    REQUIRE(is_inexact(t->dtype), TL_ERR_DTYPE, "expected a floating point or complex dtype, got %s", dtype_str(t));
    tl_tensor *k = counting(numel(t), t->device);
    if (!halved) k = tl_where(tl_lt(k, whole(length - length / 2)), k, tl_sub(k, whole(length)));
    CHECK(exec_copy(t, tl_mul(tl_cast(k, TL_FLOAT64), num(1 / ((double)length * spacing)))));
    return RESULT(finished(t, options));
}

tl_tensor *tl_fftfreq(int64_t length, double spacing, tl_options options) {
    return frequencies("fftfreq", false, length, spacing, options);
}

tl_tensor *tl_rfftfreq(int64_t length, double spacing, tl_options options) {
    return frequencies("rfftfreq", true, length, spacing, options);
}

static tl_tensor *rolled_by_half(const char *name, int direction, tl_tensor *x, tl_ints dims) {
    OP(name, x);
    int count = dims.items ? dims.count : x->ndim;
    if (count == 0) return RESULT(tl_clone(x, TL_PRESERVE_FORMAT));
    for (int i = 0; x && i < count; i++) {
        int64_t dim = dims.items ? dims.items[i] : i;
        CHECK(wrap_dim(&dim, x->ndim));
        x = tl_roll(x, SHAPE(direction * (size_at(x, dim) / 2)), SHAPE(dim));
    }
    return RESULT(x);
}

tl_tensor *tl_fftshift(tl_tensor *x, tl_ints dims) { return rolled_by_half("fftshift", 1, x, dims); }
tl_tensor *tl_ifftshift(tl_tensor *x, tl_ints dims) { return rolled_by_half("ifftshift", -1, x, dims); }
