/* Reduces each column. A warp takes 32 columns of as many rows at a time as a thread has lanes: with 8, it is 4 threads
 * across. A block's warps stand side by side over 2^log_width columns, and the rest of them below each other. */

typedef pass0::front front;
typedef pass0::totals totals;
typedef pass0::back back;

constexpr int LANES = front::LANES, ACROSS = WARP / LANES;

/* Threads above each other hold LANES columns each. They swap halves again and again, so that the thread at `depth`
 * ends with all that they had of column `depth`. */
INLINE totals fold_warp(totals (&columns)[LANES], int depth) {
    UNROLLED for (int round = 1; 1 << round <= LANES; round++) {
        int half = LANES >> round;
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            if (i >= half) continue;
            totals kept = columns[i], sent = columns[i + half];
            if (depth & half) {
                totals other = kept;
                kept = sent;
                sent = other;
            }
            kept.merge(shuffle_xor(sent, half * ACROSS));
            columns[i] = kept;
        }
    }
    return columns[0];
}

ENTRY(COLUMN_THREADS)(reduce_grid grid, front::arguments args, back::arguments back_args) {
    wait_for_earlier_kernels();
    uint32_t width = 1 << grid.log_width, height = (COLUMN_THREADS >> grid.log_width) * LANES;
    uint32_t depth = threadIdx.x % WARP / ACROSS, warp_column = threadIdx.x & (width - WARP);
    index_t rows = grid.rows, columns = grid.columns;
    front::place start = {(index_t)blockIdx.y * height + (threadIdx.x >> grid.log_width) * LANES + depth,
                          (index_t)blockIdx.x * width + warp_column + threadIdx.x % ACROSS * LANES, 1, columns};

    totals lane_totals[LANES];
    int count = 0;
    if (start.row < rows && start.column < columns)
        sweep<front, true>(args, start, (index_t)gridDim.y * height, rows, [&](front &program, front::place at, int) {
            count++;
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                program.compute(args, at, lane);
                lane_totals[lane].add(program, at.row, count);
            }
        });

    back finish;
    back::place run = {0, start.column + depth};
    bool finishes = threadIdx.x < width && run.column < columns;
    if (finishes) finish.load(back_args, run); /* early, so that the folding hides the wait */
    totals mine = fold_warp(lane_totals, depth);
    fold_threads<COLUMN_THREADS>(mine, COLUMN_THREADS, width);
    if (gridDim.y > 1) {
        if (!hand_in<COLUMN_THREADS>(mine, grid, own_place(), grid.log_width)) return;
        uint32_t holders = width << (32 - __clz(gridDim.y - 1)); /* the threads beyond them got no partial result */
        fold_threads<COLUMN_THREADS>(mine, min(holders, COLUMN_THREADS), width);
    }
    if (!finishes) return;
    finish.compute(back_args, run, 0, mine);
    finish.store(back_args, run);
}
