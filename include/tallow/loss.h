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

/* tl_cross_entropy of a linear layer whose weight is (classes, ..., features). With a `chunk`, only that many rows of
 * logits exist at once, and the gradient works them out again. It and ignore_index may be TL_ABSENT. */
TL_API tl_tensor *tl_linear_cross_entropy(tl_tensor *x, tl_tensor *weight, tl_tensor *bias, tl_tensor *target,
                                          tl_tensor *class_weight, tl_reduction reduction, int64_t ignore_index,
                                          double label_smoothing, int64_t chunk);

TL_API tl_tensor *tl_mse_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction);
TL_API tl_tensor *tl_l1_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction);
TL_API tl_tensor *tl_huber_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction,
                                double delta);
TL_API tl_tensor *tl_smooth_l1_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction, double beta);
TL_API tl_tensor *tl_binary_cross_entropy(tl_tensor *p, tl_tensor *target, tl_tensor *weight, tl_reduction reduction);
TL_API tl_tensor *tl_binary_cross_entropy_with_logits(tl_tensor *x, tl_tensor *target, tl_tensor *weight,
                                                      tl_reduction reduction, tl_tensor *positive_weight);
TL_API tl_tensor *tl_kl_div(tl_tensor *x, tl_tensor *target, tl_reduction reduction, bool log_target);
TL_API tl_tensor *tl_poisson_nll_loss(tl_tensor *x, tl_tensor *target, bool log_input, bool full, double eps,
                                      tl_reduction reduction);
TL_API tl_tensor *tl_gaussian_nll_loss(tl_tensor *x, tl_tensor *target, tl_tensor *variance, bool full, double eps,
                                       tl_reduction reduction);

TL_API tl_tensor *tl_soft_margin_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction);
TL_API tl_tensor *tl_multilabel_soft_margin_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight,
                                                 tl_reduction reduction);
TL_API tl_tensor *tl_hinge_embedding_loss(tl_tensor *x, tl_tensor *target, double margin, tl_reduction reduction);
TL_API tl_tensor *tl_margin_ranking_loss(tl_tensor *a, tl_tensor *b, tl_tensor *target, double margin,
                                         tl_reduction reduction);
TL_API tl_tensor *tl_cosine_embedding_loss(tl_tensor *a, tl_tensor *b, tl_tensor *target, double margin,
                                           tl_reduction reduction);

/* Of the distances from each anchor to its positive and to its negative. */
TL_API tl_tensor *tl_triplet_loss(tl_tensor *near, tl_tensor *far, double margin, tl_reduction reduction);

TL_API tl_tensor *tl_multi_margin_loss(tl_tensor *x, tl_tensor *target, int64_t power, double margin, tl_tensor *weight,
                                       tl_reduction reduction);
TL_API tl_tensor *tl_multilabel_margin_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction);

/* A sequence that cannot be aligned has an infinite loss, or 0 with `zero_infinity`, and no gradient. */
TL_API tl_tensor *tl_ctc_loss(tl_tensor *log_probabilities, tl_tensor *targets, tl_ints input_lengths,
                              tl_ints target_lengths, int64_t blank, tl_reduction reduction, bool zero_infinity);

#endif
