/* Takes each row through the PASSES in turn. What one stores, the next finds in the cache after the block's barrier. */
#include "rows.cuh"

template <class Pass, bool REDUCES = Pass::REDUCES> struct phase {
    typename Pass::front::arguments front;
    typename Pass::back::arguments back;

    INLINE void run(const reduce_grid &grid, block_place block) const { reduce_row<Pass>(grid, block, front, back); }
};

template <class Pass> struct phase<Pass, false> {
    typedef typename Pass::front map;
    typename map::arguments args;

    INLINE void run(const reduce_grid &grid, block_place block) const {
        sweep_row<map>(grid, block, args, [&](map &program, typename map::place at) {
            UNROLLED for (int lane = 0; lane < REDUCE_LANES; lane++) program.compute(args, at, lane);
        });
    }
};

struct all_phases {
#define MEMBER(pass) phase<pass> of_##pass;
    PASSES(MEMBER)
};

ENTRY(THREADS)(reduce_grid grid, all_phases phases) {
    wait_for_earlier_kernels();
#define RUN(pass)                            \
    if (!same<pass, pass0>) __syncthreads(); \
    phases.of_##pass.run(grid, {blockIdx.x, 0, 1});
    PASSES(RUN)
}
