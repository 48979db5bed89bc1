/* Going along rows. A group of 2^log_width threads shares each; a row that several blocks share has all their threads. */
#pragma once
#include "reduce.cuh"

template <class totals> INLINE void fold_lanes(totals &mine, uint32_t width) {
    ROLLED for (int half = width / 2; half > 0; half /= 2) mine.merge(shuffle_xor(mine, half));
}

/* Leaves a group's total with its first thread, and with the first of each of its warps. */
template <class totals> INLINE void fold_group(totals &mine, uint32_t width) {
    __shared__ words_of<totals> cells[THREADS / WARP];
    uint32_t warp = threadIdx.x / WARP, warps = width / WARP;
    fold_lanes(mine, min(width, WARP));
    if (warps <= 1) return;
    if (threadIdx.x % WARP == 0) cells[warp] = reinterpret<words_of<totals>>(mine);
    __syncthreads();
    mine = reinterpret<totals>(cells[(warp & -warps) + (threadIdx.x & (warps - 1))]);
    fold_lanes(mine, warps);
}

INLINE index_t own_row(const reduce_grid &grid, block_place block) {
    return (index_t)block.runs * (THREADS >> grid.log_width) + (threadIdx.x >> grid.log_width);
}

/* Computes a program over this thread's share of its row, and adds what it reduces to `mine`. */
template <class Front, class Totals, class Twins>
INLINE void sweep_row(const reduce_grid &grid, block_place block, const typename Front::arguments &args, Totals &mine,
                      Twins &kept) {
    index_t width = 1 << grid.log_width, member = threadIdx.x & (width - 1), stretch = width * REDUCE_LANES;
    typename Front::place start = {own_row(grid, block),
                                   block.split * stretch + (Front::SPREAD ? member : member * REDUCE_LANES),
                                   Front::SPREAD ? width : 1, (index_t)grid.columns};
    if (start.row >= (index_t)grid.rows || start.column >= start.columns) return;
    auto visit = [&](Front &program, typename Front::place at, int stop) {
        Totals few;
        program.recall(kept, stop);
        UNROLLED for (int lane = 0; lane < REDUCE_LANES; lane++) {
            program.compute(args, at, lane);
            if (at.has(lane)) few.add(program, at.column_of(lane), lane + 1);
        }
        program.remember(kept, stop);
        mine.merge(few);
    };
    sweep<Front, false>(args, start, block.splits * stretch, start.columns, visit);
}

/* The whole block calls this. If SHARED, all of a row's threads work its results out, and can remember them. */
template <class Pass, bool SHARED, class Twins>
INLINE void reduce_row(const reduce_grid &grid, block_place block, const typename Pass::front::arguments &args,
                       const typename Pass::back::arguments &back_args, Twins &&kept) {
    typename Pass::totals mine;
    sweep_row<typename Pass::front>(grid, block, args, mine, kept);

    uint32_t width = 1 << grid.log_width;
    typename Pass::back finish;
    typename Pass::back::place run = {0, own_row(grid, block)};
    bool leads = (threadIdx.x & (width - 1)) == 0, finishes = run.column < (index_t)grid.rows && (SHARED || leads);
    if (finishes) finish.load(back_args, run); /* early, so that the folding hides the wait */
    fold_group(mine, width);
    if (block.splits > 1) {
        if (!hand_in<THREADS>(mine, grid, block, 0)) return;
        fold_group(mine, THREADS);
    }
    if (SHARED)
        mine = each_word(mine, [=](uint32_t word) { return __shfl_sync(WHOLE_WARP, word, 0, min(width, WARP)); });
    if (!finishes) return;
    finish.recall(kept, 0);
    finish.compute(back_args, run, 0, mine);
    finish.remember(kept, 0);
    if (leads) finish.store(back_args, run);
}
