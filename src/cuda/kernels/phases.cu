/* Takes each row through the PASSES in turn. A thread has the same columns in each, and works out the row's results for
 * itself, so it needs nothing that another has stored. */
#include "rows.cuh"

struct no_totals {
    template <class Program> INLINE void add(const Program &, index_t, int) {}
    INLINE void merge(no_totals) {}
};

template <class Pass, bool REDUCES = Pass::REDUCES> struct phase {
    typename Pass::front::arguments front;
    typename Pass::back::arguments back;

    INLINE void run(const reduce_grid &grid, block_place block, twins &kept) const {
        reduce_row<Pass, true>(grid, block, front, back, kept);
    }
};

template <class Pass> struct phase<Pass, false> {
    typename Pass::front::arguments args;

    INLINE void run(const reduce_grid &grid, block_place block, twins &kept) const {
        no_totals none;
        sweep_row<typename Pass::front>(grid, block, args, none, kept);
    }
};

struct all_phases {
#define MEMBER(pass) phase<pass> of_##pass;
    PASSES(MEMBER)
};

ENTRY(THREADS)(reduce_grid grid, all_phases phases) {
    wait_for_earlier_kernels();
    twins kept;
#define RUN(pass) phases.of_##pass.run(grid, {blockIdx.x, 0, 1}, kept);
    PASSES(RUN)
}
