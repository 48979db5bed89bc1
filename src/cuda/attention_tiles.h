/* The forms of attention's two large kernels, and the tiles that each is compiled with. No length has a say in them. */
#ifndef TALLOW_CUDA_ATTENTION_TILES_H
#define TALLOW_CUDA_ATTENTION_TILES_H

#include "cuda/kernel.h"

/* What a kernel writes. One kernel finds both the keys' and the values' gradients if its registers can hold them. */
typedef enum { FINDS_OUTPUT, FINDS_QUERY_GRAD, FINDS_KEY_GRAD, FINDS_VALUE_GRAD, FINDS_BOTH_GRADS } attention_pass;

typedef struct {
    const kernel *code;
    int64_t rows, step; /* that a block owns, and that it meets at a time */
} tiled_kernel;

/* The code is NULL on failure. */
tiled_kernel attention_kernel(tl_stream *stream, const attention_args *args, attention_pass pass);

#endif
