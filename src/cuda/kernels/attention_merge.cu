/* Joins the results of blocks that shared a query's keys. A thread has one element of the output. */
#include "prelude.cuh"

#include "attention_job.h"

ENTRY(THREADS)(attention_job job, merge_job merge) {
    wait_for_earlier_kernels();
    uint32_t rows = job.batch * job.heads * job.queries;
    uint32_t row = thread_number() / merge.width, column = thread_number() % merge.width;
    if (row >= rows) return;
    const row_statistics *parts = job.partial_statistics + row;
    float peak = lowest<float>(), total = 0, mixed = 0;
    _Pragma("unroll 8") for (uint32_t i = 0; i < merge.parts; i++) peak = fmaxf(peak, parts[i * rows].peak);
    _Pragma("unroll 8") for (uint32_t i = 0; i < merge.parts; i++) {
        float weight = parts[i * rows].total * exp2f((parts[i * rows].peak - peak) * merge.to_exponent);
        total += weight;
        mixed = fmaf(weight, job.partials[(i * rows + row) * merge.width + column], mixed);
    }
    if (column == 0) job.statistics[row] = {peak, total};
    uint32_t head = row / job.queries;
    int64_t offset = head / job.heads * job.output.batch_stride + head % job.heads * job.output.head_stride +
                     row % job.queries * job.output.row_stride;
    ((T *)job.output.data)[offset + column] = cast<T>(total == 0 ? 0 : mixed / total);
}
