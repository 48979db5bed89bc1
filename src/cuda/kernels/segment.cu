/* Sums or MAXIMA of picked rows of T, where a thread takes LANES columns of one; or with DOTS, their dot products. */
#include "fault.cuh"
#include "segment_job.h"

typedef math_of<T> M;
typedef pack<T, LANES> piece;

enum { IN_FLIGHT = 4 };

INLINE bool is_within(const segment_job &job, int64_t index, int64_t bound) {
    if (index >= 0 && index < bound) return true;
    report(job, index, bound, 0);
    return false;
}

INLINE void add_up(const segment_job &job, int64_t thread) {
    int64_t segment = thread / job.packs, column = thread - segment * job.packs;
    if (segment >= job.count) return;
    int64_t end = min(job.starts[segment + 1], job.entries);
    M sum[LANES] = {};
    int64_t winners[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) winners[lane] = -1;
    ROLLED for (int64_t first = max(job.starts[segment], (int64_t)0); first < end; first += IN_FLIGHT) {
        int64_t indices[IN_FLIGHT];
        bool counts[IN_FLIGHT];
        M weights[IN_FLIGHT];
        piece rows[IN_FLIGHT];
        UNROLLED for (int i = 0; i < IN_FLIGHT; i++) {
            int64_t k = min(first + i, end - 1);
            indices[i] = job.indices[k];
            weights[i] = job.weights ? ((const M *)job.weights)[k] : 1;
        }
        UNROLLED for (int i = 0; i < IN_FLIGHT; i++) counts[i] =
            first + i < end && is_within(job, indices[i], job.table_rows) && indices[i] != job.skipped;
        UNROLLED for (int i = 0; i < IN_FLIGHT; i++) rows[i] =
            ((const piece *)job.table)[(counts[i] ? indices[i] : 0) * job.packs + column];
        UNROLLED for (int i = 0; i < IN_FLIGHT; i++) {
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                M term = widen(rows[i][lane]);
                if (counts[i] && !MAXIMA) sum[lane] += weights[i] * term;
                if (counts[i] && MAXIMA && (winners[lane] < 0 || beats<true>(term, sum[lane]))) {
                    sum[lane] = term;
                    winners[lane] = indices[i];
                }
            }
        }
    }
    if (MAXIMA) {
        UNROLLED for (int lane = 0; lane < LANES; lane++)((int64_t *)job.out)[thread * LANES + lane] = winners[lane];
        return;
    }
    pack<M, LANES> result;
    UNROLLED for (int lane = 0; lane < LANES; lane++) result.set(lane, sum[lane]);
    ((pack<M, LANES> *)job.out)[thread] = result;
}

/* Threads past the end repeat the last entry, so that the whole warp reaches the shuffles. */
INLINE void multiply(const segment_job &job, int64_t thread) {
    int64_t k = min(thread / DOT_THREADS, job.entries - 1), index = job.indices[k], owner = job.owners[k];
    bool counts = is_within(job, index, job.table_rows) && is_within(job, owner, job.count) && index != job.skipped;
    M sum = 0;
    for (int64_t column = thread % DOT_THREADS; counts && column < job.packs; column += DOT_THREADS) {
        piece a = ((const piece *)job.table)[index * job.packs + column];
        piece b = ((const piece *)job.others)[owner * job.packs + column];
        UNROLLED for (int lane = 0; lane < LANES; lane++) sum += widen(a[lane]) * widen(b[lane]);
    }
    UNROLLED for (int half = DOT_THREADS / 2; half > 0; half /= 2) sum += shuffle_xor(sum, half);
    if (thread == k * DOT_THREADS) ((M *)job.out)[k] = sum;
}

ENTRY(THREADS)(segment_job job) {
    wait_for_earlier_kernels();
    int64_t thread = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (DOTS)
        multiply(job, thread);
    else
        add_up(job, thread);
}
