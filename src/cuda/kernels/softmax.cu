/* Softmax along rows. A group of 2^log_width threads, which is part of a warp or the whole block, shares a row. It
 * reads the row once for the peak and the total together, and again, mostly from the cache, for the result. */

typedef math_of<T> M;
typedef either<WIDENS != 0, M, T> result;

/* The sum of exp(x - peak) over the elements so far. */
struct terms {
    M peak = lowest<M>(), total = 0;

    INLINE M base() const { return peak == lowest<M>() ? 0 : peak; }

    INLINE void raise(M other) {
        M before = peak;
        peak = fmax(peak, other);
        total *= exp(before - base());
    }
};

INLINE terms fold_warp(terms mine, uint32_t width) {
    M top = mine.peak;
    ROLLED for (int half = min(width, WARP) / 2; half > 0; half /= 2) top = fmax(top, shuffle_xor(top, half));
    mine.raise(top);
    ROLLED for (int half = min(width, WARP) / 2; half > 0; half /= 2) mine.total += shuffle_xor(mine.total, half);
    return mine;
}

ENTRY(BLOCK)(softmax_job job) {
    wait_for_earlier_kernels();
    uint32_t width = 1 << job.log_width, member = threadIdx.x & (width - 1);
    uint64_t row = (uint64_t)blockIdx.x * (BLOCK >> job.log_width) + (threadIdx.x >> job.log_width);
    index_t packs = row < job.rows ? job.columns / LANES : 0;
    const auto *in = (const pack<T, LANES> *)job.in + row * packs;

    terms mine;
    _Pragma("unroll 4") for (index_t i = member; i < packs; i += width) {
        pack<T, LANES> x = in[i];
        M top = widen(x[0]);
        UNROLLED for (int lane = 1; lane < LANES; lane++) top = fmax(top, widen(x[lane]));
        mine.raise(top);
        UNROLLED for (int lane = 0; lane < LANES; lane++) mine.total += exp(widen(x[lane]) - mine.base());
    }
    mine = fold_warp(mine, width);
    if (width > WARP) {
        __shared__ M peaks[WARP], totals[WARP];
        uint32_t lane = threadIdx.x % WARP;
        if (lane == 0) peaks[threadIdx.x / WARP] = mine.peak, totals[threadIdx.x / WARP] = mine.total;
        __syncthreads();
        mine = fold_warp({peaks[lane % (BLOCK / WARP)], totals[lane % (BLOCK / WARP)]}, BLOCK / WARP);
    }
    if (job.peak && packs > 0 && member == 0) ((M *)job.peak)[row] = mine.peak, ((M *)job.total)[row] = mine.total;
    if (!job.out) return;

    M adjustment = job.logarithm ? log(mine.total) : 1 / mine.total;
    _Pragma("unroll 4") for (index_t i = member; i < packs; i += width) {
        pack<T, LANES> x = in[i];
        pack<result, LANES> y;
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            M shifted = widen(x[lane]) - mine.peak;
            y.set(lane, cast<result>(job.logarithm ? shifted - adjustment : exp(shifted) * adjustment));
        }
        ((pack<result, LANES> *)job.out)[row * packs + i] = y;
    }
}
