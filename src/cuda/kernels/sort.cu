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

/* A thread finds by bisection how many of the elements before its stretch come from the left run, and merges from
 * there. The block collects the sources first, so that its writes are to neighbouring addresses. */
INLINE void merge_runs(const sort_job &job) {
    __shared__ index_t sources[THREADS][MERGE_STRETCH + 1];
    index_t length = job.length, run = job.run_length, tiles_in_row = (length + SORT_TILE - 1) / SORT_TILE;
    index_t row_start = blockIdx.x / tiles_in_row * length, tile = blockIdx.x % tiles_in_row * SORT_TILE;
    const T *in = (const T *)job.in + row_start;
    index_t start = tile & ~(2 * run - 1), middle = min(start + run, length), end = min(middle + run, length);
    index_t first = tile + threadIdx.x * MERGE_STRETCH;

    if (first < end) {
        index_t done = first - start, left = start + (done > end - middle ? done - (end - middle) : 0);
        for (index_t limit = min(first, middle); left < limit;) {
            index_t probe = left + (limit - left) / 2;
            if (before(in[middle + (first - probe) - 1], in[probe], job.descending))
                limit = probe;
            else
                left = probe + 1;
        }
        index_t right = middle + (first - left);
        for (int i = 0; i < MERGE_STRETCH && first + i < end; i++) {
            bool takes_right = left == middle || (right < end && before(in[right], in[left], job.descending));
            sources[threadIdx.x][i] = takes_right ? right++ : left++;
        }
    }
    __syncthreads();
    for (uint32_t slot = threadIdx.x; slot < SORT_TILE && tile + slot < end; slot += THREADS) {
        index_t source = sources[slot / MERGE_STRETCH][slot % MERGE_STRETCH];
        ((T *)job.out)[row_start + tile + slot] = in[source];
        job.positions[row_start + tile + slot] = job.in_positions[row_start + source];
    }
}

static_assert(THREADS * MERGE_STRETCH == SORT_TILE, "a block merges one tile");

ENTRY(THREADS)(sort_job job) {
    if (job.run_length == 0)
        sort_pieces(job);
    else
        merge_runs(job);
}
