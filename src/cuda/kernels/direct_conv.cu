/* Form OP of a convolution of T straight from its definition, for the rare shapes that cuDNN does not take. A thread
 * writes one element. */
#include "prelude.cuh"

enum { FORWARD, INPUT_GRAD, WEIGHT_GRAD };

INLINE int64_t volume(const int64_t (&size)[3]) { return size[0] * size[1] * size[2]; }

/* The input pixel that a tap of an output pixel's window reads, or -1 in the padding. If INVERSE, the output pixel
 * whose tap reads a given input pixel, or -1 if there is none. */
template <bool INVERSE> INLINE int64_t partner(const window_shape &shape, int64_t pixel, int64_t tap) {
    int64_t found = 0, scale = 1;
    UNROLLED for (int d = 2; d >= 0; d--) {
        int64_t from_size = INVERSE ? shape.in[d] : shape.out[d], to_size = INVERSE ? shape.out[d] : shape.in[d];
        int64_t from = pixel % from_size, shift = tap % shape.kernel[d] * shape.dilation[d] - shape.padding[d];
        int64_t to = INVERSE ? (from - shift) / shape.stride[d] : from * shape.stride[d] + shift;
        if (to < 0 || to >= to_size || (INVERSE && to * shape.stride[d] + shift != from)) return -1;
        found += to * scale;
        scale *= to_size;
        pixel /= from_size;
        tap /= shape.kernel[d];
    }
    return found;
}

ENTRY(THREADS)(conv_job job) {
    wait_for_earlier_kernels();
    int64_t element = thread_number();
    if (element >= job.count) return;
    int64_t ins = volume(job.window.in), outs = volume(job.window.out), taps = volume(job.window.kernel);
    int64_t group_in = job.in_channels / job.groups, group_out = job.out_channels / job.groups;
    auto x = [&](int64_t n, int64_t in, int64_t c) {
        return widen(((T *)job.x)[(n * ins + in) * job.in_channels + c]);
    };
    auto y = [&](int64_t n, int64_t out, int64_t k) {
        return widen(((T *)job.y)[(n * outs + out) * job.out_channels + k]);
    };
    auto w = [&](int64_t k, int64_t tap, int64_t c) { return widen(((T *)job.w)[(k * taps + tap) * group_in + c]); };

    double sum = 0;
    if (OP == FORWARD) {
        int64_t k = element % job.out_channels, out = element / job.out_channels % outs;
        int64_t n = element / job.out_channels / outs, first = k / group_out * group_in;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t in = partner<false>(job.window, out, tap);
            for (int64_t c = 0; in >= 0 && c < group_in; c++) sum += x(n, in, first + c) * w(k, tap, c);
        }
    } else if (OP == INPUT_GRAD) {
        int64_t c = element % job.in_channels, in = element / job.in_channels % ins;
        int64_t n = element / job.in_channels / ins, first = c / group_in * group_out;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t out = partner<true>(job.window, in, tap);
            for (int64_t k = first; out >= 0 && k < first + group_out; k++)
                sum += y(n, out, k) * w(k, tap, c % group_in);
        }
    } else {
        int64_t tap = element / group_in % taps, k = element / group_in / taps;
        int64_t c = k / group_out * group_in + element % group_in;
        for (int64_t out = 0; out < outs; out++) {
            int64_t in = partner<false>(job.window, out, tap);
            for (int64_t n = 0; in >= 0 && n < job.batch; n++) sum += y(n, out, k) * x(n, in, c);
        }
    }
    ((T *)(OP == FORWARD ? job.y : OP == INPUT_GRAD ? job.x : job.w))[element] = cast<T>(sum);
}
