/* Counts the set flags in a block's chunk of a mask, or packs their positions and their values of T. */
#include "ranking.cuh"

struct flagged {
    uint8_t flag;
    T value;
};

ENTRY(THREADS)(compact_job job) {
    wait_for_earlier_kernels();
    index_t begin = blockIdx.x * job.chunk_length, end = min(begin + job.chunk_length, job.length), next = 0;
    if (!job.counting) {
        for (uint32_t chunk = threadIdx.x; chunk < blockIdx.x; chunk += THREADS) next += job.counts[chunk];
        next = sum_over_block(next).all;
    }
    auto load = [&](index_t at) { return flagged{job.mask[at], job.out ? ((const T *)job.values)[at] : T()}; };
    auto store = [&](flagged x, index_t position, index_t number) {
        if (number >= job.total) return; /* which is 0 while counting */
        if (job.out) ((T *)job.out)[number] = x.value;
        if (job.positions) job.positions[number] = position;
    };
    next = number_hits<8>(
        load, begin, end, next, [](flagged x) { return x.flag != 0; }, store);
    if (job.counting && threadIdx.x == 0) job.counts[blockIdx.x] = next;
}
