/* Reduces each row. A group of 2^log_width threads shares it; a row that several blocks share has all their threads. */
#include "reduce.cuh"

INLINE void fold_group(totals &mine, uint32_t width) {
    fold_threads<THREADS>(mine, width, WARP);
    ROLLED for (int half = min(width, WARP) / 2; half > 0; half /= 2) mine.merge(shuffle_xor(mine, half));
}

ENTRY(THREADS)(reduce_grid grid, front::arguments args, back::arguments back_args) {
    wait_for_earlier_kernels();
    uint32_t width = 1 << grid.log_width, member = threadIdx.x & (width - 1);
    index_t row = (index_t)blockIdx.x * (THREADS >> grid.log_width) + (threadIdx.x >> grid.log_width);
    index_t columns = grid.columns, step = (index_t)gridDim.y * width * REDUCE_LANES;
    front::place start = {row, ((index_t)blockIdx.y * width + member) * REDUCE_LANES, 1, columns};
    bool inside = row < (index_t)grid.rows, finishes = inside && member == 0;

    totals mine;
    if (inside && start.column < columns)
        sweep<front, false>(args, start, step, columns, [&](front &program, front::place at) {
            totals few;
            UNROLLED for (int lane = 0; lane < REDUCE_LANES; lane++) {
                program.compute(args, at, lane);
                if (at.has(lane)) few.add(program, at.column_of(lane), lane + 1);
            }
            mine.merge(few);
        });

    back finish;
    back::place run = {0, row};
    if (finishes) finish.load(back_args, run); /* early, so that the folding hides the wait */
    fold_group(mine, width);
    if (gridDim.y > 1) {
        if (!hand_in<THREADS>(mine, grid, 0)) return;
        fold_group(mine, THREADS);
    }
    if (!finishes) return;
    finish.compute(back_args, run, 0, mine);
    finish.store(back_args, run);
}
