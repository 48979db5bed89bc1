/* For formulas whose temporaries are far larger than their operands and their result, such as one over all pairs. */
#ifndef TALLOW_OPS_STREAM_H
#define TALLOW_OPS_STREAM_H

#include "ops/op.h"

enum { MAX_STREAMED = 2 };

typedef struct streaming {
    /* The part of the result that belongs to `count` rows from `start` on. */
    tl_tensor *(*piece)(tl_tensor *const *operands, int64_t start, int64_t count, const struct streaming *how);
    int64_t rows, row_cost; /* the cost is the elements that a row adds to the largest temporary */
    int64_t dim;            /* along which the pieces join */
    double parameter;       /* for the formula */
} streaming;

/* The formula, a piece at a time. Only the operands are kept for the gradient, which works each piece out again. */
tl_tensor *streamed(streaming how, tl_tensors operands);

#endif
