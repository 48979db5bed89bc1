/* What both directions of reduce share. A pass's generated `totals` has one of these templates for each reduction.
 *
 * Each reduction starts empty. add(x, position, count) takes in its count-th value, and merge another's values. */
#pragma once
#include "program.cuh"

template <class M> struct sum_of {
    M result0 = 0;

    INLINE void add(M x, index_t, int) {
        if constexpr (same<M, int64_t>)
            result0 = wrap_add(result0, x);
        else
            result0 += x;
    }
    INLINE void merge(sum_of other) { add(other.result0, 0, 0); }
};

template <class M> struct product_of {
    M result0 = 1;

    INLINE void add(M x, index_t, int) {
        if constexpr (same<M, int64_t>)
            result0 = wrap_mul(result0, x);
        else
            result0 *= x;
    }
    INLINE void merge(product_of other) { add(other.result0, 0, 0); }
};

template <class M, bool LARGEST> struct extreme_of {
    M result0 = LARGEST ? lowest<M>() : highest<M>();

    INLINE void add(M x, index_t, int) { result0 = (LARGEST ? x > result0 : x < result0) || x != x ? x : result0; }
    INLINE void merge(extreme_of other) { add(other.result0, 0, 0); }
};

template <class M, bool LARGEST> struct placed_extreme_of {
    M result0 = LARGEST ? lowest<M>() : highest<M>();
    index_t result1 = ~(index_t)0;

    /* Positions rise from one call to the next. */
    INLINE void add(M x, index_t position, int count) {
        if (count == 1 || beats<LARGEST>(x, result0)) *this = {x, position};
    }
    INLINE void merge(placed_extreme_of other) {
        bool earlier_tie = other.result1 < result1 && !beats<LARGEST>(result0, other.result0);
        if (earlier_tie || beats<LARGEST>(other.result0, result0)) *this = other;
    }
};

template <class M> using max_of = extreme_of<M, true>;
template <class M> using min_of = extreme_of<M, false>;
template <class M> using argmax_of = placed_extreme_of<M, true>;
template <class M> using argmin_of = placed_extreme_of<M, false>;

/* A weight scales only a difference from the mean, so its last bit does not matter. */
INLINE float weight(float part, float whole) { return __fdividef(part, whole); }
INLINE double weight(double part, double whole) { return part / whole; }

/* The mean and the sum of squared distances from it, by Welford's update and Chan's merge. */
template <class M> struct moments_of {
    M result0 = 0, result1 = 0, seen = 0;

    INLINE void add(M x, index_t, int count) {
        M distance = x - result0;
        seen = count;
        result0 = fma(distance, weight((M)1, seen), result0);
        result1 = fma(distance, x - result0, result1);
    }
    INLINE void merge(moments_of other) {
        M distance = other.result0 - result0, both = seen + other.seen, move = distance * weight(other.seen, both);
        moments_of merged = {result0 + move, fma(distance * seen, move, result1 + other.result1), both};
        if (other.seen != 0) *this = seen == 0 ? moments_of(other) : moments_of(merged);
    }
};

/* A block is number `split` of the `splits` that share the runs numbered `runs`. */
struct block_place {
    uint32_t runs, split, splits;
};

INLINE block_place own_place() { return {blockIdx.x, blockIdx.y, gridDim.y}; }

/* Folds each group of `from` neighbouring threads into its first `to`: member i takes in i + to, i + 2 to and so on.
 * Both are powers of two. The whole block calls this, and meets at a barrier before it calls it again. */
template <int BLOCK, class totals> INLINE void fold_threads(totals &mine, uint32_t from, uint32_t to) {
    __shared__ words_of<totals> cells[BLOCK];
    uint32_t member = threadIdx.x & (from - 1);
    ROLLED for (uint32_t half = from / 2; half >= to; half /= 2) {
        if (member >= half && member < 2 * half) cells[threadIdx.x] = reinterpret<words_of<totals>>(mine);
        __syncthreads();
        if (member < half) mine.merge(reinterpret<totals>(cells[threadIdx.x + half]));
    }
}

/* Hands in a block's results for `width` runs, which its first threads hold. Only the last block to do so gets true.
 * Its threads then hold all the blocks' results, in shares that do not depend on which block came last: thread i has
 * some of those for run i % width. */
template <int BLOCK, class totals> INLINE bool hand_in(totals &mine, const reduce_grid &grid, block_place block, uint32_t log_width) {
    uint32_t width = 1 << log_width, count = block.splits << log_width;
    auto *partials = (words_of<totals> *)grid.partials + (uint64_t)block.runs * count;
    if (threadIdx.x < width) partials[block.split * width + threadIdx.x] = reinterpret<words_of<totals>>(mine);
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(&grid.arrivals[block.runs], block.splits - 1) == block.splits - 1;
        if (last) __threadfence();
    }
    if (!__syncthreads_or(last)) return false;
    mine = totals();
    ROLLED for (uint32_t first = threadIdx.x; first < count; first += 4 * BLOCK) {
        words_of<totals> batch[4];
        UNROLLED for (int i = 0; i < 4; i++) UNROLLED for (int w = 0; w < batch[i].COUNT; w++) batch[i].word[w] =
            __ldcg(&partials[min(first + i * BLOCK, count - 1)].word[w]);
        UNROLLED for (int i = 0; i < 4; i++) if (first + i * BLOCK < count) mine.merge(reinterpret<totals>(batch[i]));
    }
    return true;
}
