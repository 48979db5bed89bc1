/* Normalisation layers. */
#ifndef TALLOW_NORMALIZATION_H
#define TALLOW_NORMALIZATION_H

#include "tallow/base.h"

/* Normalises each channel of (batch, channels, ...). In training it uses the batch's statistics, and moves the running
 * ones towards them; those, the weight and the bias may then be TL_NONE. */
TL_API tl_tensor *tl_batch_norm(tl_tensor *x, tl_tensor *running_mean, tl_tensor *running_var, tl_tensor *weight,
                                tl_tensor *bias, bool training, double momentum, double eps);

#endif
