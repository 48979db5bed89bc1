/* Reduces each vector of a list, with the blocks that it would have alone. */
#include "list.cuh"
#include "rows.cuh"

ENTRY(THREADS)(list_table table, pass0::front::arguments args, pass0::back::arguments back_args) {
    wait_for_earlier_kernels();
    constexpr int FRONT = OPERANDS_OF<pass0::front::arguments>;
    listed<FRONT + OPERANDS_OF<pass0::back::arguments>> item(table);
    reduce_grid grid = {1, item.head.length, (words_of<pass0::totals> *)table.grid.partials + item.head.first_block,
                        table.grid.arrivals + item.number, item.head.log_width};
    reduce_row<pass0, false>(grid, {0, blockIdx.x - item.head.first_block, item.blocks}, item.addressed(table, args, 0),
                             item.addressed(table, back_args, FRONT), twins());
}
