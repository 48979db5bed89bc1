/* The one matrix product behind matmul and convolution. */
#ifndef TALLOW_CPU_GEMM_H
#define TALLOW_CPU_GEMM_H

#include "cpu/gemm_matrix.h"
#include "cpu/gemm_tasks.h"
#include "cpu/kept.h"

/* c (m, n) = a (m, k) b (k, n) + bias (n, or NULL), for each of a batch. All have the one floating dtype. c is not
 * transposed, and if it is made of patches they have one tap and lie inside their image. */
typedef struct {
    tl_dtype dtype;
    int64_t batch, m, n, k;
    gemm_matrix a, b, c;
    const void *bias;
    bool pairs;               /* a and b are instead for multiply_pairs, and k counts the pairs */
    const map_args *epilogue; /* over a dense c, or NULL; it runs on each block as that is finished */
    contents_id b_contents;   /* of the storage that b lies in, if it is worth keeping */
} gemm_problem;

/* The order of the arithmetic depends on the problem and the instruction set, and not on the number of threads. */
tl_status gemm(const gemm_problem *problem);

#endif
