/* Runs the generated program `front` at every position. A thread keeps to its columns, so it loads only once what all
 * rows share. Its lanes are neighbours, for wide accesses; if SPREAD, neighbouring threads take neighbours instead.
 *
 * Other kernels go forwards through memory. A map begins with the last rows, which they have left in the cache. */

typedef pass0::front front;

ENTRY(THREADS)(map_grid grid, front::arguments args) {
    wait_for_earlier_kernels();
    index_t row = thread_number(), slot = split_off(row, grid.width), columns = grid.columns;
    if (row >= (index_t)grid.row_step) return;
    front::place start = {row, front::SPREAD ? slot : slot * front::LANES,
                          front::SPREAD ? (index_t)grid.width.value : 1, columns};
    sweep<front, true, true>(args, start, grid.row_step, grid.rows, [&](front &program, front::place at, int) {
        UNROLLED for (int lane = 0; lane < front::LANES; lane++) program.compute(args, at, lane);
    });
}
