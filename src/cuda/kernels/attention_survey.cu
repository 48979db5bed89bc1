/* Notes what each tile of a mask of T holds, once for all the heads that share it. Attention then skips the tiles that
 * are hidden, and reads the mask only where it changes something. A block has one tile. */
#include "prelude.cuh"

#include "attention_job.h"

ENTRY(THREADS)(attention_job job, survey_job survey) {
    wait_for_earlier_kernels();
    uint32_t step = blockIdx.x % job.steps, tile = blockIdx.x / job.steps % job.tiles;
    uint32_t batch = blockIdx.x / job.steps / job.tiles;
    uint32_t top = (survey.owns_keys ? step : tile) << survey.log_queries;
    uint32_t left = (survey.owns_keys ? tile : step) << survey.log_keys;
    uint32_t rows = job.mask.row_stride ? min(job.queries - top, 1 << survey.log_queries) : 1;
    uint32_t key = min(left + threadIdx.x % (1 << survey.log_keys), job.keys - 1);
    const T *column = (const T *)job.mask.data + batch * job.mask.batch_stride + key * survey.key_stride;
    bool seen = false, masked = false;
    _Pragma("unroll 8") for (uint32_t row = threadIdx.x >> survey.log_keys; row < rows;
                             row += THREADS >> survey.log_keys) {
        float entry = widen(column[(top + row) * job.mask.row_stride]);
        seen |= entry != (same<T, boolean> ? 0 : lowest<float>());
        masked |= entry != (same<T, boolean> ? 1 : 0);
    }
    seen = __syncthreads_or(seen);
    masked = __syncthreads_or(masked);
    if (threadIdx.x == 0) job.notes[blockIdx.x] = seen * SOME_SEEN | masked * SOME_MASKED;
}
