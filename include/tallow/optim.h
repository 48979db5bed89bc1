/* Optimizers, and the update rules under them. */
#ifndef TALLOW_OPTIM_H
#define TALLOW_OPTIM_H

#include "tallow/base.h"

/* An optimizer keeps its parameters alive until it is freed, and is for one thread at a time. Like a tensor, a NULL one
 * makes a call fail with the earlier message. */
typedef struct tl_optimizer tl_optimizer;

/* The parameters must be floating-point leaves. PyTorch's defaults for Adam are betas of 0.9 and 0.999 and an eps of
 * 1e-8. */
TL_API tl_optimizer *tl_sgd_new(tl_tensors params, double lr, double momentum, double weight_decay);
TL_API tl_optimizer *tl_adam_new(tl_tensors params, double lr, double beta1, double beta2, double eps,
                                 double weight_decay);
TL_API tl_optimizer *tl_adamw_new(tl_tensors params, double lr, double beta1, double beta2, double eps,
                                  double weight_decay);
TL_API void tl_optimizer_free(tl_optimizer *optimizer);

/* Drops the parameters' gradients. */
TL_API tl_status tl_optimizer_zero_grad(tl_optimizer *optimizer);

/* Updates the parameters that have a gradient. */
TL_API tl_status tl_optimizer_step(tl_optimizer *optimizer);

/* For schedules. Adam's momentum is its beta1. */
TL_API tl_status tl_optimizer_set_lr(tl_optimizer *optimizer, double lr);
TL_API tl_status tl_optimizer_set_momentum(tl_optimizer *optimizer, double momentum);

/* The rules, for callers that keep the state themselves.
 *
 * Each writes `params` and `state` in place, without history, and has run, or on a GPU been launched, on return.
 * `state` holds the tensors that the rule's comment lists for the first parameter, then those for the second, and so
 * on; those in brackets only with their option. They have the names of Python's state_dict. step, mu_product, eta and
 * mu are single floats on the CPU, and the others are shaped like their parameter. All start at zero unless the comment
 * gives a value. If the lists do not fit together, nothing is changed. 16-bit tensors are updated in float32 and
 * rounded once. */

/* [momentum_buffer] */
TL_API tl_status tl_sgd_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double momentum,
                               double dampening, double weight_decay, bool nesterov, bool maximize);

/* step, exp_avg, exp_avg_sq, [max_exp_avg_sq]. AdamW is `decoupled`. */
TL_API tl_status tl_adam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                double beta2, double eps, double weight_decay, bool decoupled, bool amsgrad,
                                bool maximize);

/* step, exp_avg, exp_avg_sq. It takes only sparse gradients, and changes nothing but at their entries. SGD and Adagrad
 * take them too. */
TL_API tl_status tl_sparse_adam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                       double beta2, double eps, bool maximize);

/* step, exp_avg, exp_inf */
TL_API tl_status tl_adamax_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                  double beta2, double eps, double weight_decay, bool maximize);

/* step, mu_product = 1, exp_avg, exp_avg_sq */
TL_API tl_status tl_nadam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                 double beta2, double eps, double momentum_decay, double weight_decay, bool decoupled,
                                 bool maximize);

/* step, exp_avg, exp_avg_sq */
TL_API tl_status tl_radam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                 double beta2, double eps, double weight_decay, bool decoupled, bool maximize);

/* step, square_avg, acc_delta */
TL_API tl_status tl_adadelta_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double rho,
                                    double eps, double weight_decay, bool maximize);

/* step, sum */
TL_API tl_status tl_adagrad_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double lr_decay,
                                   double eps, double weight_decay, bool maximize);

/* step, square_avg, [momentum_buffer], [grad_avg] */
TL_API tl_status tl_rmsprop_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double alpha,
                                   double eps, double momentum, bool centered, double weight_decay, bool maximize);

/* step, eta = lr, mu = 1, ax */
TL_API tl_status tl_asgd_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double lambd,
                                double alpha, double t0, double weight_decay, bool maximize);

/* step, prev, step_size = the learning rate */
TL_API tl_status tl_rprop_update(tl_tensors params, tl_tensors grads, tl_tensors state, double shrink, double grow,
                                 double least_step, double largest_step, bool maximize);

/* step, variance; or if `factored`: step, row_var, col_var, whose last and last but one dimensions have a size of 1. An
 * absent eps1 is the precision of the parameter's dtype. */
TL_API tl_status tl_adafactor_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr,
                                     double beta2_decay, double eps1, double eps2, double d, double weight_decay,
                                     bool factored, bool maximize);

/* For loss scaling: multiplies gradients, which share a device, by `factor` in place. Returns a bool there that says
 * whether any of them is now infinite or NaN. */
TL_API tl_tensor *tl_unscale(tl_tensors grads, double factor);

#endif
