/* Counts the set flags in a block's chunk of a mask, or packs their positions and their values of T. */
#include "ranking.cuh"

ENTRY(THREADS)(compact_job job) {
    wait_for_earlier_kernels();
    index_t begin = blockIdx.x * job.chunk_length, end = min(begin + job.chunk_length, job.length), earlier = 0;
    auto is_set = [](uint8_t flag) { return flag != 0; };
    if (job.counting) {
        index_t count = number_hits<16>(job.mask, begin, end, 0, is_set, [](index_t, index_t) {});
        if (threadIdx.x == 0) job.counts[blockIdx.x] = count;
        return;
    }
    for (uint32_t chunk = threadIdx.x; chunk < blockIdx.x; chunk += THREADS) earlier += job.counts[chunk];
    number_hits<16>(job.mask, begin, end, sum_over_block(earlier).all, is_set, [&](index_t position, index_t number) {
        if (number >= job.total) return;
        if (job.out) ((T *)job.out)[number] = ((const T *)job.values)[position];
        if (job.positions) job.positions[number] = position;
    });
}
