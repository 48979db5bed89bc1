/* For formulas whose temporaries are far larger than their operands and their result, such as one over all pairs. */
#ifndef TALLOW_OPS_STREAM_H
#define TALLOW_OPS_STREAM_H

#include "ops/op.h"

enum { MAX_STREAMED = 5 };

typedef struct streaming {
    /* The part of the result that belongs to `count` rows from `start` on. */
    tl_tensor *(*piece)(tl_tensor *const *operands, int64_t start, int64_t count, const struct streaming *how);
    int64_t rows, piece_rows;
    int64_t dim;      /* along which the pieces join */
    double parameter; /* these two are the formula's */
    int64_t choice;
} streaming;

/* So many that a piece stays in the cache, if each adds `cost` elements to the largest temporary. */
static inline int64_t rows_in_piece(int64_t cost) { return max64((1 << 20) / max64(cost, 1), 1); }

/* The formula, a piece at a time. Only the operands, which may be TL_NONE, are kept for the gradient, which works each
 * piece out again. */
tl_tensor *streamed(streaming how, tl_tensors operands);

#endif
