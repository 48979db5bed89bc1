/* What the host hands to the recurrence's kernels. Like arguments.h and recurrence.h, which it follows, this is
 * compiled as C and by NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_RECURRENCE_JOB_H
#define TALLOW_CUDA_KERNELS_RECURRENCE_JOB_H

enum {
    HELD_WORDS = 176,    /* of weights, that a thread can keep in registers */
    QUAD = 4,            /* in a block: the sums that a thread works on, and the factors that it takes at once */
    TILE_SEQUENCES = 16, /* across the grid: the rows of one product on tensor cores */
    CHUNK_BYTES = 64,    /* and how much of each of them one load brings */
    COUNTER_WORDS = 32,  /* from one counter to the next */
};

/* Each weight is a copy with a row for each sum, which zeros fill up to PITCH elements. */
typedef struct {
    recurrence_args args;
    void *feeds[MAX_WAYS];        /* (2, batch, PITCH), zeros at first: the factors of even turns, and of odd ones */
    uint32_t *arrivals[MAX_WAYS]; /* across the grid: a counter for each tile of sequences, 0 at first */
    void *sums;                   /* for a single turn: (batch, sums) */
    int64_t turn;                 /* likewise */
    int first_way;
} recurrence_job;

#endif
