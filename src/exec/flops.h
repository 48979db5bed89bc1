/* What tl_count_flops counts. Callers look at `counting_flops` first. */
#ifndef TALLOW_EXEC_FLOPS_H
#define TALLOW_EXEC_FLOPS_H

#include "exec/instruction.h"

extern atomic_int counting_flops; /* threads */

void count_flops(const instruction *it);

/* The multiplications of a convolution, in any of its forms. */
int64_t conv_products(const conv_args *c);

#endif
