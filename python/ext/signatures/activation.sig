# Activation functions.

relu(Tensor input) -> Tensor  [function method inplace]
    Each element, or zero where it is negative.
