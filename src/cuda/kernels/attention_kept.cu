/* Writes out what dropout multiplies attention's weights by, for a second derivative. A thread has one weight. */
#include "attention_dropout.cuh"

ENTRY(THREADS)(attention_job job) {
    wait_for_earlier_kernels();
    uint64_t row = thread_number() / job.keys, head = row / job.queries;
    uint32_t key = thread_number() % job.keys, query = row % job.queries;
    if (head >= job.batch * job.heads) return;
    auto drawn = dropout_draws(*job.seed + head, query / 16 * 16, key / 16 * 16, query % 8 * 4 + key % 8 / 2);
    bool kept = is_kept(job, drawn.word[query / 8 % 2 + key / 8 % 2 * 2], key % 2);
    ((float *)job.mask_grad.data)[thread_number()] = kept ? job.boost : 0;
}
