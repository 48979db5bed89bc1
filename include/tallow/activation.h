/* Activation functions and dropout. */
#ifndef TALLOW_ACTIVATION_H
#define TALLOW_ACTIVATION_H

#include "tallow/base.h"

TL_API tl_tensor *tl_relu(tl_tensor *x);
TL_API tl_tensor *tl_leaky_relu(tl_tensor *x, double slope);
TL_API tl_tensor *tl_elu(tl_tensor *x, double alpha);
TL_API tl_tensor *tl_selu(tl_tensor *x);
TL_API tl_tensor *tl_celu(tl_tensor *x, double alpha);
TL_API tl_tensor *tl_hardtanh(tl_tensor *x, double low, double high);
TL_API tl_tensor *tl_relu6(tl_tensor *x);
TL_API tl_tensor *tl_threshold(tl_tensor *x, double threshold, double value);
TL_API tl_tensor *tl_hardsigmoid(tl_tensor *x);
TL_API tl_tensor *tl_hardswish(tl_tensor *x);
TL_API tl_tensor *tl_silu(tl_tensor *x);
TL_API tl_tensor *tl_softplus(tl_tensor *x, double beta, double threshold);
TL_API tl_tensor *tl_mish(tl_tensor *x);
TL_API tl_tensor *tl_logsigmoid(tl_tensor *x);
TL_API tl_tensor *tl_gelu(tl_tensor *x, const char *approximate); /* "none" or "tanh" */
TL_API tl_tensor *tl_hardshrink(tl_tensor *x, double width);
TL_API tl_tensor *tl_softshrink(tl_tensor *x, double width);
TL_API tl_tensor *tl_tanhshrink(tl_tensor *x);
TL_API tl_tensor *tl_softsign(tl_tensor *x);
TL_API tl_tensor *tl_glu(tl_tensor *x, int64_t dim);
TL_API tl_tensor *tl_prelu(tl_tensor *x, tl_tensor *weight);
TL_API tl_tensor *tl_rrelu(tl_tensor *x, double lower, double upper, bool training);

/* `dtype` is that of the result, to which x is cast first; it may be TL_DTYPE_AUTO. */
TL_API tl_tensor *tl_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_log_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_gumbel_softmax(tl_tensor *logits, double temperature, bool hard, int64_t dim);

/* Each returns x itself, and draws nothing, if p is 0 or it is not training. */
TL_API tl_tensor *tl_dropout(tl_tensor *x, double p, bool training);
TL_API tl_tensor *tl_feature_dropout(tl_tensor *x, double p, bool training);
TL_API tl_tensor *tl_alpha_dropout(tl_tensor *x, double p, bool training);
TL_API tl_tensor *tl_feature_alpha_dropout(tl_tensor *x, double p, bool training);

#endif
