/* Normalisation layers. */
#ifndef TALLOW_NORMALIZATION_H
#define TALLOW_NORMALIZATION_H

#include "tallow/base.h"

/* Normalises each channel of (batch, channels, ...). In training it uses the batch's statistics, and moves the running
 * ones towards them; those, the weight and the bias may then be TL_NONE. */
TL_API tl_tensor *tl_batch_norm(tl_tensor *x, tl_tensor *running_mean, tl_tensor *running_var, tl_tensor *weight,
                                tl_tensor *bias, bool training, double momentum, double eps);

/* Weights, biases and running statistics may be TL_NONE. tl_rms_norm takes NaN for the dtype's own epsilon. */
TL_API tl_tensor *tl_layer_norm(tl_tensor *x, tl_ints normalized_shape, tl_tensor *weight, tl_tensor *bias, double eps);
TL_API tl_tensor *tl_rms_norm(tl_tensor *x, tl_ints normalized_shape, tl_tensor *weight, double eps);
TL_API tl_tensor *tl_group_norm(tl_tensor *x, int64_t groups, tl_tensor *weight, tl_tensor *bias, double eps);
TL_API tl_tensor *tl_instance_norm(tl_tensor *x, tl_tensor *running_mean, tl_tensor *running_var, tl_tensor *weight,
                                   tl_tensor *bias, bool use_input_stats, double momentum, double eps);
TL_API tl_tensor *tl_local_response_norm(tl_tensor *x, int64_t size, double alpha, double beta, double k);

#endif
