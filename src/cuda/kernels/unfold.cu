/* Between images (pixels, channels) of T and the matrix of their patches (groups, rows, taps, channels of a group). A
 * thread writes LANES neighbouring channels. */
#include "window.cuh"

enum { UNFOLD, FOLD };

ENTRY(THREADS)(unfold_job job) {
    wait_for_earlier_kernels();
    index_t element = thread_number() * LANES;
    if (thread_number() >= job.count) return;
    const T *from = (const T *)job.from;
    math_of<T> sums[LANES] = {};
    auto add = [&](index_t offset) { UNROLLED for (int i = 0; i < LANES; i++) sums[i] += widen(from[offset + i]); };

    index_t ins = volume(job.window.in), outs = volume(job.window.out), taps = volume(job.window.kernel);
    index_t rows = job.rows, channels = job.channels, width = channels / (index_t)job.groups;
    if (OP == UNFOLD) {
        index_t tap = element / width % taps, row = element / width / taps % rows,
                group = element / width / taps / rows;
        signed_index_t in = partner<false>(job.window, row % outs, tap);
        if (in >= 0) add((row / outs * ins + in) * channels + group * width + element % width);
    } else {
        index_t pixel = element / channels, first_row = element % channels / width * rows + pixel / ins * outs;
        for (index_t tap = 0; tap < taps; tap++) {
            signed_index_t out = partner<true>(job.window, pixel % ins, tap);
            if (out >= 0) add(((first_row + out) * taps + tap) * width + element % width);
        }
    }
    UNROLLED for (int i = 0; i < LANES; i++)((T *)job.to)[element + i] = cast<T>(sums[i]);
}
