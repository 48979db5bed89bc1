/* Keys that order elements of T, and numbering across a block, all of whose threads must call it. */
#pragma once
#include "selection_jobs.h"

typedef either<sizeof(T) == 8, uint64_t, uint32_t> sort_key;

/* It has as many bytes as T. The two zeros share a key, and so do all NaNs. */
INLINE sort_key key_of(T x, bool descending) {
    constexpr sort_key SIGN = (sort_key)1 << (8 * sizeof(T) - 1), ALL = SIGN | (SIGN - 1);
    sort_key key = reinterpret<unsigned_of<sizeof(T)>>(x);
    math_of<T> value = widen(x);
    if (!same<math_of<T>, int64_t>)
        key = value != value ? ALL : value == 0 ? SIGN : key ^ (key & SIGN ? ALL : SIGN);
    else
        key = same<T, uint8> || same<T, boolean> ? (sort_key)value : key ^ SIGN;
    return descending ? key ^ ALL : key;
}

INLINE uint32_t lane_number() { return threadIdx.x % WARP; }
INLINE uint32_t count_lower_lanes(uint32_t lanes) { return __popc(lanes & ((1U << lane_number()) - 1)); }

/* Where a thread's elements begin in a tile, when a warp takes `each` times WARP neighbours. */
INLINE uint32_t first_slot(int each) { return threadIdx.x / WARP * WARP * each + lane_number(); }

template <class V> struct block_sums { V before, all; /* over the earlier threads, and over all */ };

template <class V> INLINE block_sums<V> sum_over_block(V mine) {
    __shared__ V of_warps[THREADS / WARP];
    V so_far = mine, all = 0;
    UNROLLED for (int distance = 1; distance < WARP; distance *= 2) {
        V earlier = __shfl_up_sync(WHOLE_WARP, so_far, distance);
        if (lane_number() >= distance) so_far += earlier;
    }
    __syncthreads();
    if (lane_number() == WARP - 1) of_warps[threadIdx.x / WARP] = so_far;
    __syncthreads();
    UNROLLED for (int warp = 0; warp < THREADS / WARP; warp++) {
        if (warp == threadIdx.x / WARP) so_far += all;
        all += of_warps[warp];
    }
    return {so_far - mine, all};
}

/* Loads the elements from `begin` to `end` and visits those that pass a test, with their positions, and with numbers
 * that count on from `next`. Gives the number after the last. A thread takes EACH at a time. */
template <int EACH, class Load, class Test, class Visit>
INLINE index_t number_hits(Load load, index_t begin, index_t end, index_t next, Test test, Visit visit) {
    ROLLED for (index_t tile = begin; tile < end; tile += THREADS * EACH) {
        uint32_t first = first_slot(EACH), count = min(end - tile, (index_t)THREADS * EACH), hits[EACH], in_warp = 0;
        decltype(load(begin)) loaded[EACH];
        UNROLLED for (int i = 0; i < EACH; i++) loaded[i] = load(tile + min(first + i * WARP, count - 1));
        UNROLLED for (int i = 0; i < EACH; i++) {
            hits[i] = __ballot_sync(WHOLE_WARP, first + i * WARP < count && test(loaded[i]));
            in_warp += __popc(hits[i]);
        }
        auto sums = sum_over_block(lane_number() == WARP - 1 ? in_warp : 0);
        UNROLLED for (int i = 0; i < EACH; i++) {
            if (hits[i] >> lane_number() & 1)
                visit(loaded[i], tile + first + i * WARP, next + sums.before + count_lower_lanes(hits[i]));
            sums.before += __popc(hits[i]);
        }
        next += sums.all;
    }
    return next;
}
