/* Form OP of a convolution of T straight from its definition, as a last resort. A thread
 * writes one element. */
#include "window.cuh"

enum { FORWARD, INPUT_GRAD, WEIGHT_GRAD };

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
