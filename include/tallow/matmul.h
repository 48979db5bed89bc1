/* Matrix products. */
#ifndef TALLOW_MATMUL_H
#define TALLOW_MATMUL_H

#include "tallow/base.h"

TL_API tl_tensor *tl_mm(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bmm(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_matmul(tl_tensor *a, tl_tensor *b);

/* Returns x @ weight^T + bias: (..., in), (out, in) and (out) give (..., out). bias may be TL_NONE. */
TL_API tl_tensor *tl_linear(tl_tensor *x, tl_tensor *weight, tl_tensor *bias);

TL_API tl_tensor *tl_dot(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_mv(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_outer(tl_tensor *a, tl_tensor *b);

/* beta x + alpha times a product of a and b: mm, mv, outer, bmm, and bmm summed over its batch. `beta` and `alpha` are
 * numbers, or TL_NONE for 1. A beta of 0 leaves x out, even its NaNs. */
TL_API tl_tensor *tl_addmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha);
TL_API tl_tensor *tl_addmv(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha);
TL_API tl_tensor *tl_addr(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha);
TL_API tl_tensor *tl_baddbmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha);
TL_API tl_tensor *tl_addbmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha);

TL_API tl_tensor *tl_inner(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_kron(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_trace(tl_tensor *t);

/* An absent `dim` is the first whose size is 3. */
TL_API tl_tensor *tl_cross(tl_tensor *a, tl_tensor *b, int64_t dim);

/* (..., m), (..., n), (out, m, n) and (out) give (..., out). bias may be TL_NONE. */
TL_API tl_tensor *tl_bilinear(tl_tensor *a, tl_tensor *b, tl_tensor *weight, tl_tensor *bias);

/* Operands are contracted from left to right. */
TL_API tl_tensor *tl_einsum(const char *equation, tl_tensors operands);
TL_API tl_tensor *tl_tensordot(tl_tensor *a, tl_tensor *b, tl_ints a_dims, tl_ints b_dims);

/* x times itself, or for a negative power its inverse times itself. */
TL_API tl_tensor *tl_matrix_power(tl_tensor *x, int64_t power);

/* Each row of x is a variable. How often each column was seen, and how much it counts, may be TL_NONE. */
TL_API tl_tensor *tl_cov(tl_tensor *x, int64_t correction, tl_tensor *counts, tl_tensor *weights);
TL_API tl_tensor *tl_corrcoef(tl_tensor *x);

#endif
