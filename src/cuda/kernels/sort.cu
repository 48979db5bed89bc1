/* A stable sort of rows of T. The first launch sorts short pieces in shared memory; each later one merges pairs of
 * sorted runs. */
#include "prelude.cuh"

INLINE bool before(T a, T b, bool descending) {
    return descending ? beats<true>(widen(a), widen(b)) : beats<true>(widen(b), widen(a));
}

/* A bitonic network, made stable by breaking ties on the slot that a value came from. A tile holds whole pieces, each
 * a power of two long; the slots past a row's end are PADDING, and stay last. */
INLINE void sort_pieces(const sort_job &job) {
    constexpr uint16_t PADDING = 0xffff;
    __shared__ T values[SORT_TILE];
    __shared__ uint16_t origins[SORT_TILE];
    uint32_t piece = 1 << job.log_piece;
    index_t length = job.length, pieces_in_row = (length + piece - 1) >> job.log_piece;
    auto for_each_slot = [&](auto visit) {
        for (uint32_t slot = threadIdx.x; slot < SORT_TILE; slot += THREADS) {
            index_t number = (index_t)blockIdx.x * (SORT_TILE >> job.log_piece) + (slot >> job.log_piece);
            index_t row = number / pieces_in_row, start = number % pieces_in_row * piece;
            index_t column = start + (slot & (piece - 1));
            visit(slot, row < job.rows && column < length, row * length + column, start);
        }
    };

    for_each_slot([&](uint32_t slot, bool present, index_t at, index_t) {
        values[slot] = present ? ((const T *)job.in)[at] : T();
        origins[slot] = present ? slot & (piece - 1) : PADDING;
    });
    for (uint32_t run = 2; run <= piece; run *= 2)
        for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
            __syncthreads();
            UNROLLED for (int i = 0; i < SORT_TILE / 2 / THREADS; i++) {
                uint32_t pair = threadIdx.x + i * THREADS, low = 2 * pair - (pair & (distance - 1));
                uint32_t high = distance == run / 2 ? low ^ (run - 1) : low + distance;
                T a = values[low], b = values[high];
                uint16_t from_a = origins[low], from_b = origins[high];
                bool swaps = from_b < from_a ? !before(a, b, job.descending) : before(b, a, job.descending);
                if (from_b == PADDING || !swaps) continue;
                values[low] = b;
                values[high] = a;
                origins[low] = from_b;
                origins[high] = from_a;
            }
        }
    __syncthreads();
    for_each_slot([&](uint32_t slot, bool present, index_t at, index_t start) {
        if (!present) return;
        ((T *)job.out)[at] = values[slot];
        job.positions[at] = start + origins[slot];
    });
}

/* How many of the first `done` values of a merge come from its left run. LANES threads of a warp probe together. */
template <int LANES>
INLINE index_t share_of_left(const T *left, index_t lefts, const T *right, index_t rights, index_t done,
                             bool descending) {
    index_t low = done > rights ? done - rights : 0, high = min(done, lefts);
    while (low < high) {
        index_t gap = (high - low) / (LANES + 1) + 1, probe = low + gap * (threadIdx.x % LANES + 1) - 1;
        bool taken = probe < high && !before(right[done - probe - 1], left[probe], descending);
        uint32_t count = LANES == 1 ? taken : __popc(__ballot_sync(WHOLE_WARP, taken));
        low += gap * count;
        if (count < LANES) high = min(high, low + gap - 1);
    }
    return low;
}

/* Two warps find the parts of the two runs that make the block's tile, and each thread merges a stretch of those. */
INLINE void merge_runs(const sort_job &job) {
    __shared__ T values[SORT_TILE];
    __shared__ uint16_t sources[SORT_TILE];
    __shared__ index_t cuts[2];
    index_t length = job.length, run = job.run_length, tiles_in_row = (length + SORT_TILE - 1) / SORT_TILE;
    index_t row_start = blockIdx.x / tiles_in_row * length, tile = blockIdx.x % tiles_in_row * SORT_TILE;
    const T *in = (const T *)job.in + row_start;
    index_t start = tile & ~(2 * run - 1), middle = min(start + run, length), end = min(middle + run, length);
    uint32_t count = min(end - tile, (index_t)SORT_TILE), warp = threadIdx.x / WARP;
    if (warp < 2)
        cuts[warp] = share_of_left<WARP>(in + start, middle - start, in + middle, end - middle,
                                         tile - start + warp * count, job.descending);
    __syncthreads();
    uint32_t lefts = cuts[1] - cuts[0];
    index_t left_origin = start + cuts[0], right_origin = middle + (tile - left_origin) - lefts;
    auto origin_of = [=](uint32_t slot) { return slot + (slot < lefts ? left_origin : right_origin); };
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) {
        uint32_t slot = threadIdx.x + i * THREADS;
        if (slot < count) values[slot] = in[origin_of(slot)];
    }
    __syncthreads();
    uint32_t first = min(threadIdx.x * MERGE_STRETCH, count);
    uint32_t left = share_of_left<1>(values, lefts, values + lefts, count - lefts, first, job.descending);
    for (uint32_t i = first, right = lefts + first - left; i < min(first + MERGE_STRETCH, count); i++) {
        bool takes_right = left == lefts || (right < count && before(values[right], values[left], job.descending));
        sources[i] = takes_right ? right++ : left++;
    }
    __syncthreads();
    int64_t positions[MERGE_STRETCH];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) positions[i] =
        job.in_positions[row_start + origin_of(sources[min(threadIdx.x + i * THREADS, count - 1)])];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) {
        uint32_t slot = threadIdx.x + i * THREADS;
        if (slot >= count) break;
        ((T *)job.out)[row_start + tile + slot] = values[sources[slot]];
        job.positions[row_start + tile + slot] = positions[i];
    }
}

static_assert(THREADS * MERGE_STRETCH == SORT_TILE, "a block merges one tile");

ENTRY(THREADS)(sort_job job) {
    if (job.run_length == 0)
        sort_pieces(job);
    else
        merge_runs(job);
}
