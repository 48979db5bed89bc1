/* A thread finds where one value of T belongs in its sorted row, by settling one bit of the answer at a time. */
#include "selection_jobs.h"

ENTRY(THREADS)(search_job job) {
    wait_for_earlier_kernels();
    index_t number = thread_number(), count = 0;
    if (number >= job.count) return;
    const T *row = (const T *)job.sorted + (number < job.each ? 0 : number / job.each * job.length);
    T value = ((const T *)job.values)[number];
    for (index_t step = 1ULL << (63 - __clzll(job.length)); step > 0; step /= 2) {
        index_t further = min(count + step, job.length);
        T last = row[further - 1];
        if (job.right ? last <= value : last < value) count = further;
    }
    job.counts[number] = value != value ? job.length : count;
}
