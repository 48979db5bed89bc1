/* What the host hands to attention's kernels. Like arguments.h, this is compiled as C and by NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_ATTENTION_JOB_H
#define TALLOW_CUDA_KERNELS_ATTENTION_JOB_H

enum { SOME_SEEN = 1, SOME_MASKED = 2 }; /* the note on a tile of a mask */
enum { ATTENTION_TERMS = 3 };            /* floats for each query that pass between the backward kernels */

typedef struct {
    void *data;
    int64_t batch_stride, head_stride, row_stride;
} attention_rows;

/* Kept apart, since a mask of the lowest finite number would swallow the total's logarithm. */
typedef struct {
    float peak, total;
} row_statistics;

/* A head's own rows make `tiles` tiles, and the other side makes `steps` steps, of which a block takes steps_each. */
typedef struct {
    attention_rows query, key, value, mask, output, output_grad, query_grad, key_grad, value_grad, mask_grad;
    row_statistics *statistics, *partial_statistics;
    float *partials, *terms;
    uint8_t *notes; /* (the mask's batch, tiles, steps), or NULL */
    const uint64_t *seed;
    uint32_t batch, heads, group, queries, keys, causal, mask_has_pairs;
    uint32_t tiles, steps, steps_each, heads_together, terms_stride;
    uint32_t least_kept; /* of dropout's draws, in the high 16 bits */
    float scale, scale_in_bits, boost;
} attention_job;

typedef struct {
    uint32_t parts, width;
    float to_exponent;
} merge_job;

typedef struct {
    uint32_t owns_keys, log_queries, log_keys, key_stride;
} survey_job;

#endif
