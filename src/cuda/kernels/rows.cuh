/* Going along rows. A group of 2^log_width threads shares each; a row that several blocks share has all their threads. */
#pragma once
#include "reduce.cuh"

template <class totals> INLINE void fold_group(totals &mine, uint32_t width) {
    fold_threads<THREADS>(mine, width, WARP);
    ROLLED for (int half = min(width, WARP) / 2; half > 0; half /= 2) mine.merge(shuffle_xor(mine, half));
}

INLINE index_t own_row(const reduce_grid &grid, block_place block) {
    return (index_t)block.runs * (THREADS >> grid.log_width) + (threadIdx.x >> grid.log_width);
}

/* Runs a program over this thread's share of its row, and calls visit(program, place) to compute each set of lanes. */
template <class Front, class Visit>
INLINE void sweep_row(const reduce_grid &grid, block_place block, const typename Front::arguments &args, Visit visit) {
    index_t width = 1 << grid.log_width, member = threadIdx.x & (width - 1), columns = grid.columns;
    typename Front::place start = {own_row(grid, block), (block.split * width + member) * REDUCE_LANES, 1, columns};
    if (start.row < (index_t)grid.rows && start.column < columns)
        sweep<Front, false>(args, start, block.splits * width * REDUCE_LANES, columns, visit);
}

/* The whole block calls this. */
template <class Pass>
INLINE void reduce_row(const reduce_grid &grid, block_place block, const typename Pass::front::arguments &args,
                       const typename Pass::back::arguments &back_args) {
    typedef typename Pass::front front;
    typename Pass::totals mine;
    sweep_row<front>(grid, block, args, [&](front &program, typename front::place at) {
        typename Pass::totals few;
        UNROLLED for (int lane = 0; lane < REDUCE_LANES; lane++) {
            program.compute(args, at, lane);
            if (at.has(lane)) few.add(program, at.column_of(lane), lane + 1);
        }
        mine.merge(few);
    });

    uint32_t width = 1 << grid.log_width;
    typename Pass::back finish;
    typename Pass::back::place run = {0, own_row(grid, block)};
    bool finishes = run.column < (index_t)grid.rows && (threadIdx.x & (width - 1)) == 0;
    if (finishes) finish.load(back_args, run); /* early, so that the folding hides the wait */
    fold_group(mine, width);
    if (block.splits > 1) {
        if (!hand_in<THREADS>(mine, grid, block, 0)) return;
        fold_group(mine, THREADS);
    }
    if (!finishes) return;
    finish.compute(back_args, run, 0, mine);
    finish.store(back_args, run);
}
