# The update rules, for tallow.optim and tallow.amp. include/tallow/optim.h describes them.

forms: function

_sgd_update(Tensors params, Tensors grads, Tensors state, float lr, float momentum, float dampening, float weight_decay, bool nesterov, bool maximize) -> Status
_adam_update(Tensors params, Tensors grads, Tensors state, float lr, float beta1, float beta2, float eps, float weight_decay, bool decoupled, bool amsgrad, bool maximize) -> Status
_adamax_update(Tensors params, Tensors grads, Tensors state, float lr, float beta1, float beta2, float eps, float weight_decay, bool maximize) -> Status
_nadam_update(Tensors params, Tensors grads, Tensors state, float lr, float beta1, float beta2, float eps, float momentum_decay, float weight_decay, bool decoupled, bool maximize) -> Status
_radam_update(Tensors params, Tensors grads, Tensors state, float lr, float beta1, float beta2, float eps, float weight_decay, bool decoupled, bool maximize) -> Status
_adadelta_update(Tensors params, Tensors grads, Tensors state, float lr, float rho, float eps, float weight_decay, bool maximize) -> Status
_adagrad_update(Tensors params, Tensors grads, Tensors state, float lr, float lr_decay, float eps, float weight_decay, bool maximize) -> Status
_rmsprop_update(Tensors params, Tensors grads, Tensors state, float lr, float alpha, float eps, float momentum, bool centered, float weight_decay, bool maximize) -> Status
_asgd_update(Tensors params, Tensors grads, Tensors state, float lr, float lambd, float alpha, float t0, float weight_decay, bool maximize) -> Status
_rprop_update(Tensors params, Tensors grads, Tensors state, float shrink, float grow, float least_step, float largest_step, bool maximize) -> Status
_adafactor_update(Tensors params, Tensors grads, Tensors state, float lr, float beta2_decay, float? eps1, float eps2, float d, float weight_decay, bool factored, bool maximize) -> Status
_unscale(Tensors grads, float factor) -> Tensor
