/* A stable sort of rows of T. The first launch sorts short pieces in shared memory; each later one merges pairs of
 * sorted runs. */
#include "prelude.cuh"

INLINE bool before(T a, T b, bool descending) {
    return descending ? beats<true>(widen(a), widen(b)) : beats<true>(widen(b), widen(a));
}

template <class E> INLINE void exchange(E &a, E &b) {
    E held = a;
    a = b;
    b = held;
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

/* The slots of the values that take the MERGE_STRETCH places from `first` on, when the runs [start, middle) and
 * [middle, end) of a tile are merged. A place past the end keeps its own slot. It reads values[end]. */
INLINE void merge_stretch(const T *values, uint32_t start, uint32_t middle, uint32_t end, uint32_t first,
                          bool descending, uint32_t (&sources)[MERGE_STRETCH]) {
    uint32_t done = min(first, end) - start;
    uint32_t left =
        start + share_of_left<1>(values + start, middle - start, values + middle, end - middle, done, descending);
    uint32_t right = middle + done - (left - start);
    T a = values[left], b = values[right];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) {
        bool takes_right = left >= middle || (right < end && before(b, a, descending));
        sources[i] = first + i >= end ? first + i : takes_right ? right : left;
        T next = values[min(takes_right ? ++right : ++left, end)];
        a = takes_right ? a : next;
        b = takes_right ? next : b;
    }
}

/* A tile holds whole pieces of rows, each in a power of two of slots. A thread sorts its stretch by swapping
 * neighbours, and then runs are merged until they are as long as the pieces. */
INLINE void sort_pieces(const sort_job &job) {
    __shared__ __align__(16) T values[SORT_TILE + 1];
    __shared__ __align__(16) uint16_t origins[SORT_TILE];
    uint32_t piece = 1 << job.log_piece, first = threadIdx.x * MERGE_STRETCH;
    index_t length = job.length, pieces_in_row = (length + piece - 1) >> job.log_piece;
    auto for_each_slot = [&](auto visit) {
        for (uint32_t slot = threadIdx.x; slot < SORT_TILE; slot += THREADS) {
            index_t number = (index_t)blockIdx.x * (SORT_TILE >> job.log_piece) + (slot >> job.log_piece);
            index_t row = number / pieces_in_row, start = number % pieces_in_row * piece;
            index_t column = start + (slot & (piece - 1));
            visit(slot, row < job.rows && column < length, row * length + column, start);
        }
    };
    uint32_t filled = min(length - blockIdx.x % pieces_in_row * piece, (index_t)piece); /* in each piece of this tile */
    for_each_slot([&](uint32_t slot, bool present, index_t at, index_t) {
        values[slot] = present ? ((const T *)job.in)[at] : T();
    });
    __syncthreads();

    T own[MERGE_STRETCH];
    uint16_t from[MERGE_STRETCH];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) own[i] = values[first + i], from[i] = (first + i) & (piece - 1);
    UNROLLED for (int round = 0; round < MERGE_STRETCH; round++) {
        UNROLLED for (int i = 1 + round % 2; i < MERGE_STRETCH; i += 2) {
            uint32_t place = (first + i) & (piece - 1);
            if (place == 0 || place >= filled || !before(own[i], own[i - 1], job.descending)) continue;
            exchange(own[i], own[i - 1]);
            exchange(from[i], from[i - 1]);
        }
    }
    for (uint32_t run = MERGE_STRETCH;; run *= 2) {
        UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) values[first + i] = own[i], origins[first + i] = from[i];
        __syncthreads();
        if (run >= piece) break;
        uint32_t start = first & ~(2 * run - 1), limit = max((first & ~(piece - 1)) + filled, start);
        uint32_t sources[MERGE_STRETCH];
        merge_stretch(values, start, min(start + run, limit), min(start + 2 * run, limit), first, job.descending,
                      sources);
        UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) own[i] = values[sources[i]], from[i] = origins[sources[i]];
        __syncthreads();
    }
    for_each_slot([&](uint32_t slot, bool present, index_t at, index_t start) {
        if (!present) return;
        ((T *)job.out)[at] = values[slot];
        if (job.positions) job.positions[at] = start + origins[slot];
    });
}

/* Two warps find the parts of the two runs that make the block's tile, and each thread merges a stretch of those. */
INLINE void merge_runs(const sort_job &job) {
    __shared__ __align__(16) T values[SORT_TILE + 1];
    __shared__ __align__(16) uint16_t sources[SORT_TILE];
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
    uint32_t first = threadIdx.x * MERGE_STRETCH, own[MERGE_STRETCH];
    merge_stretch(values, 0, lefts, count, first, job.descending, own);
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) sources[first + i] = own[i];
    __syncthreads();
    int64_t positions[MERGE_STRETCH];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) if (job.positions) positions[i] =
        job.in_positions[row_start + origin_of(sources[min(threadIdx.x + i * THREADS, count - 1)])];
    UNROLLED for (int i = 0; i < MERGE_STRETCH; i++) {
        uint32_t slot = threadIdx.x + i * THREADS;
        if (slot >= count) break;
        ((T *)job.out)[row_start + tile + slot] = values[sources[slot]];
        if (job.positions) job.positions[row_start + tile + slot] = positions[i];
    }
}

static_assert(THREADS * MERGE_STRETCH == SORT_TILE, "a block merges one tile");

ENTRY(THREADS)(sort_job job) {
    wait_for_earlier_kernels();
    if (job.run_length == 0)
        sort_pieces(job);
    else
        merge_runs(job);
}
