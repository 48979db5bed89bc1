/* What the host hands to the kernels that select, search, compact and sort by digits. Like arguments.h, which it
 * follows, this is compiled as C and by NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_SELECTION_JOBS_H
#define TALLOW_CUDA_KERNELS_SELECTION_JOBS_H

enum {
    DIGITS = THREADS,  /* a digit is a byte, and each has its thread */
    RADIX_TILE = 4096, /* elements that a block puts in the order of a digit */
    RANKED_ROW = 64,   /* the longest row in which each element counts those before it */
};

/* How far a block has come in a selection. */
typedef struct {
    uint64_t prefix;      /* the first digits of the wanted key */
    uint64_t rank;        /* among the keys that begin so */
    uint64_t ahead, ties; /* of the keys in earlier chunks, those that begin lower, and those that begin so */
} select_state;

/* As select_args; a question is one of a row's ranks. A launch takes the steps from first_step to last_step. */
typedef struct {
    uint64_t questions, length, each, rank, chunks, chunk_length;
    const void *in;
    const int64_t *ranks;
    int64_t *positions;
    select_state *states;             /* for each block */
    uint32_t *counts, *counts_before; /* for each block and digit: from this launch, and from the last */
    uint32_t first_step, last_step, descending, all;
} select_job;

typedef struct {
    uint64_t count, length, each;
    const void *sorted, *values;
    int64_t *counts;
    uint32_t right;
} search_job;

typedef struct {
    uint64_t length, chunk_length, total;
    const uint8_t *mask;
    int64_t *counts;
    const void *values;
    void *out;
    int64_t *positions;
    uint32_t counting;
} compact_job;

/* `ends` has a count for each row, digit and tile. `in_positions` is NULL in the first pass. */
typedef struct {
    uint64_t length, tiles;
    const void *in;
    const int64_t *in_positions;
    void *out;
    int64_t *positions, *ends;
    uint32_t shift, descending, counting;
} radix_job;

#endif
