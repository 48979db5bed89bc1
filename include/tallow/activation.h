/* Activation functions and dropout. */
#ifndef TALLOW_ACTIVATION_H
#define TALLOW_ACTIVATION_H

#include "tallow/base.h"

TL_API tl_tensor *tl_relu(tl_tensor *x);

/* `dtype` is that of the result, to which x is cast first; it may be TL_DTYPE_AUTO. */
TL_API tl_tensor *tl_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_log_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype);

/* Returns x itself, and draws nothing, if p is 0 or it is not training. */
TL_API tl_tensor *tl_dropout(tl_tensor *x, double p, bool training);

#endif
