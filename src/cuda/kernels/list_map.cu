/* Runs the generated program over each vector of a list, with its lanes as in map.cu. */
#include "list.cuh"

typedef pass0::front front;

ENTRY(THREADS)(list_table table, front::arguments shared) {
    wait_for_earlier_kernels();
    listed<OPERANDS_OF<front::arguments>> item(table);
    front::arguments args = item.addressed(table, shared, 0);
    index_t length = item.head.length, width = (length + front::LANES - 1) / front::LANES;
    index_t slot = (index_t)(blockIdx.x - item.head.first_block) * THREADS + threadIdx.x;
    if (slot >= width) return;
    front::place start = {0, front::SPREAD ? slot : slot * front::LANES, front::SPREAD ? width : 1, length};
    sweep<front, true>(args, start, 1, 1, [&](front &program, front::place at, int) {
        UNROLLED for (int lane = 0; lane < front::LANES; lane++) program.compute(args, at, lane);
    });
}
