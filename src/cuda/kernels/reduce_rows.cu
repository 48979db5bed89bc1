/* Reduces each row. */
#include "rows.cuh"

ENTRY(THREADS)(reduce_grid grid, pass0::front::arguments args, pass0::back::arguments back_args) {
    wait_for_earlier_kernels();
    reduce_row<pass0, false>(grid, own_place(), args, back_args, twins());
}
