/* What the host hands to segment.cu. Like arguments.h, which it follows, this is compiled as C and by NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_SEGMENT_JOB_H
#define TALLOW_CUDA_KERNELS_SEGMENT_JOB_H

enum { DOT_THREADS = 8 }; /* that share a dot product */

/* As segment_args, but the width is in packs. */
typedef struct {
    int64_t table_rows, packs, entries, count, skipped;
    const void *table, *weights, *others;
    const int64_t *indices, *starts, *owners;
    void *out;
    index_fault *fault;
    uint32_t *fault_taken;
    int32_t status;
} segment_job;

#endif
