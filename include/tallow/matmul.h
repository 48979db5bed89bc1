/* Matrix products. */
#ifndef TALLOW_MATMUL_H
#define TALLOW_MATMUL_H

#include "tallow/base.h"

TL_API tl_tensor *tl_mm(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bmm(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_matmul(tl_tensor *a, tl_tensor *b);

/* Returns x @ weight^T + bias: (..., in), (out, in) and (out) give (..., out). bias may be TL_NONE. */
TL_API tl_tensor *tl_linear(tl_tensor *x, tl_tensor *weight, tl_tensor *bias);

#endif
