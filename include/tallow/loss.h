/* Loss functions. Every weight may be TL_NONE. */
#ifndef TALLOW_LOSS_H
#define TALLOW_LOSS_H

#include "tallow/base.h"

typedef enum tl_reduction { TL_REDUCTION_NONE, TL_REDUCTION_MEAN, TL_REDUCTION_SUM } tl_reduction;

/* The input is (classes) or (batch, classes, ...), and the target holds a class for each position. A class out of range
 * fails with TL_ERR_INDEX, on a GPU at the next synchronisation. PyTorch's default ignore_index is -100. The target of
 * tl_cross_entropy may instead hold probabilities, in the shape of the logits. */
TL_API tl_tensor *tl_nll_loss(tl_tensor *log_probabilities, tl_tensor *target, tl_tensor *weight,
                              tl_reduction reduction, int64_t ignore_index);
TL_API tl_tensor *tl_cross_entropy(tl_tensor *logits, tl_tensor *target, tl_tensor *weight, tl_reduction reduction,
                                   int64_t ignore_index, double label_smoothing);

TL_API tl_tensor *tl_mse_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction);

#endif
