/* Short-time Fourier transforms. */
#include "ops/op.h"

/* Cutting signals into frames, and adding frames up where they overlap, are each other's gradients. */
typedef struct {
    int64_t frame_length, hop, signal_length;
} framing;

static tl_tensor *overlapped(tl_tensor *frames, framing how);

static void framed_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = overlapped(g, *(const framing *)b->attrs);
}

static tl_tensor *framed(tl_tensor *x, framing how) {
    tl_tensor *frames = tensor_alias(tl_unfold(tensor_alias(x), -1, how.frame_length, how.hop));
    return record(frames, framed_grad, INPUTS(x), ATTRS(how));
}

static void overlapped_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const framing *how = b->attrs;
    d[0] = framed(g, *how);
}

/* Within one hop's width no two frames overlap, so each such strip is one map. */
static tl_tensor *overlapped(tl_tensor *frames, framing how) {
    RETURNS(tl_tensor *);
    NEED(frames);
    dim_list size = to_list((tl_ints){frames->ndim - 1, frames->size});
    size.items[size.count - 1] = how.signal_length;
    tl_tensor *y = tl_zeros(as_ints(&size), options_of(frames));
    tl_tensor *places = tl_unfold(y, -1, how.frame_length, how.hop), *values = tensor_alias(frames);
    for (int64_t start = 0; start < how.frame_length; start += how.hop) {
        tl_tensor *strip = tl_slice(places, -1, start, start + how.hop, 1);
        CHECK(exec_copy(strip, MAP(add, strip, tl_slice(values, -1, start, start + how.hop, 1))));
    }
    return record(y, overlapped_grad, INPUTS(frames), ATTRS(how));
}

static tl_tensor *with_zeros(tl_tensor *x, int64_t before, int64_t after) {
    return before || after ? tl_pad(x, SHAPE(before, after), "constant", TL_NONE) : x;
}

/* From the window's length to the frame's. */
static tl_tensor *centred(tl_tensor *x, const tl_stft_options *o) {
    int64_t spare = o->n_fft - o->win_length;
    return with_zeros(x, spare / 2, spare - spare / 2);
}

/* Fills in the options' defaults, and gives the window as long as a frame. */
static tl_tensor *frame_window(tl_tensor *x, tl_tensor *taper, tl_stft_options *o) {
    RETURNS(tl_tensor *);
    if (o->hop_length == TL_ABSENT) o->hop_length = o->n_fft / 4;
    if (o->win_length == TL_ABSENT) o->win_length = o->n_fft;
    REQUIRE(o->hop_length > 0 && o->win_length > 0 && o->win_length <= o->n_fft, TL_ERR_ARGUMENT,
            "expected 0 < hop_length and 0 < win_length <= n_fft, but they are %" PRId64 ", %" PRId64 " and %" PRId64,
            o->hop_length, o->win_length, o->n_fft);
    if (!given(taper)) {
        tl_warn("A window was not provided, so a rectangular one is used, which leaks between frequencies; pass "
                "window=hann_window(n_fft), or ones(n_fft) if that is meant");
        taper = tl_ones(SHAPE(o->win_length), (tl_options){.dtype = real_dtype(x->dtype), .device = x->device});
    }
    CHECK(check_same_device(TL_TENSORS(x, taper)));
    REQUIRE(same_ints(sizes(taper), SHAPE(o->win_length)), TL_ERR_SHAPE,
            "expected a 1D window of win_length=%" PRId64 ", got shape %s", o->win_length, shape_str(taper));
    return centred(taper, o);
}

static tl_status check_onesided(bool onesided, bool complex) {
    if (!onesided || !complex) return TL_OK;
    return tl_fail(TL_ERR_ARGUMENT, "Cannot have onesided output if window or input is complex");
}

tl_tensor *tl_stft(tl_tensor *x, tl_tensor *taper, tl_stft_options o) {
    OP("stft", x, OPTIONAL(taper));
    REQUIRE(is_inexact(x->dtype), TL_ERR_DTYPE, "expected a floating point or complex tensor, got %s", dtype_str(x));
    REQUIRE(x->ndim == 1 || x->ndim == 2, TL_ERR_SHAPE, "expected a 1D or 2D tensor, got shape %s", shape_str(x));
    REQUIRE(!o.center || !o.align_to_window, TL_ERR_ARGUMENT, "align_to_window needs center=False");
    NEED(taper = frame_window(x, taper, &o));
    CHECK(check_onesided(o.onesided, is_complex(x->dtype) || is_complex(taper->dtype)));
    if (o.align_to_window) x = centred(x, &o);
    if (o.center) {
        x = tl_pad(tl_unsqueeze(x, 0), SHAPE(o.n_fft / 2, o.n_fft / 2), o.pad_mode ? o.pad_mode : "reflect", TL_NONE);
        x = tl_squeeze(x, SHAPE(0));
    }
    NEED(x);
    framing how = {o.n_fft, o.hop_length, x->size[x->ndim - 1]};
    REQUIRE(o.n_fft <= how.signal_length, TL_ERR_SHAPE,
            "expected n_fft=%" PRId64 " to be at most the signal's length, %" PRId64, o.n_fft, how.signal_length);
    tl_tensor *y =
        (o.onesided ? tl_rfft : tl_fft)(tl_mul(framed(x, how), taper), TL_ABSENT, -1, o.normalized ? "ortho" : NULL);
    return RESULT(unlinked(tl_transpose(y, -1, -2)));
}

static tl_status check_spectra(const tl_tensor *z, const tl_stft_options *o) {
    RETURNS(tl_status);
    REQUIRE(is_complex(z->dtype), TL_ERR_DTYPE,
            "it requires a complex-valued input, as from stft(return_complex=True), not %s", dtype_str(z));
    REQUIRE((z->ndim == 2 || z->ndim == 3) && numel(z) > 0, TL_ERR_SHAPE,
            "expected ([batch,] frequencies, frames) that is not empty, got shape %s", shape_str(z));
    int64_t frequencies = o->onesided ? o->n_fft / 2 + 1 : o->n_fft;
    REQUIRE(z->size[z->ndim - 2] == frequencies, TL_ERR_SHAPE,
            "n_fft=%" PRId64 " with onesided=%s has %" PRId64 " frequencies, but the input has shape %s", o->n_fft,
            o->onesided ? "True" : "False", frequencies, shape_str(z));
    return TL_OK;
}

/* Each sample is the mean of what the frames say of it, weighted by the square of the window. */
tl_tensor *tl_istft(tl_tensor *spectra, tl_tensor *taper, tl_stft_options o, int64_t length, bool return_complex) {
    OP("istft", spectra, OPTIONAL(taper));
    CHECK(check_spectra(spectra, &o) || check_onesided(o.onesided, return_complex));
    REQUIRE(!o.align_to_window, TL_ERR_UNSUPPORTED, "align_to_window has no inverse");
    NEED(taper = frame_window(spectra, taper, &o));
    REQUIRE(return_complex || !is_complex(taper->dtype), TL_ERR_DTYPE, "Complex windows need return_complex=True");
    REQUIRE(o.hop_length <= o.win_length, TL_ERR_ARGUMENT,
            "hop_length=%" PRId64 " leaves gaps between windows of %" PRId64, o.hop_length, o.win_length);
    int64_t count = spectra->size[spectra->ndim - 1], start = o.center ? o.n_fft / 2 : 0;
    framing how = {o.n_fft, o.hop_length, o.n_fft + o.hop_length * (count - 1)};
    if (length == TL_ABSENT) length = how.signal_length - 2 * start;
    REQUIRE(length > 0, TL_ERR_SHAPE, "the signal would have a length of %" PRId64, length);
    int64_t known = min64(length, how.signal_length - start);

    tl_tensor *squares = tl_expand(tl_mul(taper, taper), SHAPE(count, o.n_fft));
    tl_tensor *weights = tl_narrow(overlapped(squares, how), -1, start, known);
    double least = 1;
    if (spectra->device.type != TL_META) CHECK(tl_item(tl_min(all_copies(tl_abs(all_copies(weights)))), &least));
    REQUIRE(least > 1e-11, TL_ERR_ARGUMENT, "the windows' squares add up to %g at some sample, which is lost", least);
    tl_tensor *frames = (return_complex ? tl_ifft : tl_irfft)(tl_transpose(spectra, -1, -2), o.n_fft, -1,
                                                              o.normalized ? "ortho" : NULL);
    tl_tensor *y = tl_div(tl_narrow(overlapped(tl_mul(frames, taper), how), -1, start, known), weights);
    if (known < length) tl_warn("The length of signal is shorter than the length parameter, so zeros fill the rest");
    return RESULT(with_zeros(y, 0, length - known));
}
