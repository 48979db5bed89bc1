/* Resizing along one dimension. A thread makes the TABLE for one place, or from that the SUMS for LANES neighbours in
 * each of SHEETS outer slices. MEANS of areas need no table.
 * It reads T unless WIDE_IN, and writes T unless WIDE_OUT. */
#include "resize_math.h"

#include "resize_job.h"

enum { TABLE, SUMS, MEANS };

typedef either<same<T, double>, double, float> real;
typedef either<WIDE_OUT, real, T> result;

INLINE void add_up(const resize_job &job) {
    index_t sheet = thread_number(), column = split_off(sheet, job.packs), place = split_off(sheet, job.length);
    const index_t packs = job.packs.value, length = job.length.value, sheet_packs = job.length_before * packs;
    const tap_span span = OP == MEANS ? area_span(&job.how, place) : job.spans[place];
    const auto *in = (const pack<either<WIDE_IN, real, T>, LANES> *)job.in + (index_t)span.first * packs + column;
    real sums[SHEETS][LANES];
    UNROLLED for (int i = 0; i < SHEETS * LANES; i++) sums[i / LANES][i % LANES] = span.count ? -0.0 : 0.0;
    _Pragma("unroll 2") for (index_t tap = 0; tap < (index_t)span.count; tap++) {
        real weight = OP == MEANS ? 1 : ((const real *)job.weights)[tap * length + place];
        UNROLLED for (int i = 0; i < SHEETS; i++) {
            auto loaded = in[min(sheet * SHEETS + i, (index_t)job.outer - 1) * sheet_packs + tap * packs];
            UNROLLED for (int lane = 0; lane < LANES; lane++) sums[i][lane] =
                fma(weight, (real)widen(loaded[lane]), sums[i][lane]);
        }
    }
    UNROLLED for (int i = 0; i < SHEETS; i++) {
        pack<result, LANES> rounded;
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            real sum = OP == MEANS ? sums[i][lane] / (int)span.count : sums[i][lane];
            if (same<T, uint8>) sum = fminf(fmaxf(sum + 0.5f, 0), 255);
            rounded.set(lane, cast<result>(sum));
        }
        index_t at = ((sheet * SHEETS + i) * length + place) * packs + column;
        if (sheet * SHEETS + i < job.outer) ((pack<result, LANES> *)job.out)[at] = rounded;
    }
}

ENTRY(THREADS)(resize_job job) {
    wait_for_earlier_kernels();
    index_t i = thread_number();
    if (i >= job.count) return;
    if constexpr (OP != TABLE) return add_up(job);
    tap_span span = job.spans[i] = span_of_taps(&job.how, i);
    write_weights(&job.how, i, span, (real *)job.weights + i, job.count, same<T, double>);
}
