#pragma once
#include "prelude.cuh"

/* A trap would end the process's use of the GPU, so the first bad index is left for the host to find. */
template <class Job> INLINE void report(const Job &job, int64_t index, int64_t bound, int dim) {
    if (*(volatile uint32_t *)job.fault_taken || atomicExch(job.fault_taken, 1)) return;
    volatile index_fault *fault = job.fault;
    fault->index = index;
    fault->bound = bound;
    fault->dim = dim;
    __threadfence_system();
    fault->status = job.status;
}
