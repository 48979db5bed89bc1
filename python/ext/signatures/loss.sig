# Loss functions. A reduction is 0 for none, 1 for the mean and 2 for the sum.

forms: functional

nll_loss(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index) -> Tensor
    The negated log-probability of each target's class.
cross_entropy(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index, float label_smoothing) -> Tensor
    The cross entropy between the softmax of the input and the target.
mse_loss(Tensor input, Tensor target, int reduction) -> Tensor
    The squared difference.
