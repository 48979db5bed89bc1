# Activation functions.

relu(Tensor input) -> Tensor  [function method inplace]
    Each element, or zero where it is negative.

softmax(Tensor input, int dim, dtype? dtype=None) -> Tensor  [function method out]
    The exponentials, scaled to sum to one along a dimension.
log_softmax(Tensor input, int dim, dtype? dtype=None) -> Tensor  [function method out]
    The logarithm of softmax, without its overflow.
dropout(Tensor input, float p=0.5, bool training=True, bool inplace=False) -> Tensor  [functional]
    = inplace && training && p != 0 ? tl_update(input, tl_dropout(input, p, training)) : tl_dropout(input, p, training)
    In training, zeroes each element with probability p and scales the others to keep the mean.
