# Activation functions.

relu(Tensor input) -> Tensor  [function method inplace]
    Each element, or zero where it is negative.

softmax(Tensor input, int dim, dtype? dtype=None) -> Tensor  [function method out]
    The exponentials, scaled to sum to one along a dimension.
log_softmax(Tensor input, int dim, dtype? dtype=None) -> Tensor  [function method out]
    The logarithm of softmax, without its overflow.

forms: functional

leaky_relu(Tensor input, float negative_slope=0.01, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_leaky_relu(input, negative_slope))
    Each element, times a slope where it is negative.
elu(Tensor input, float alpha=1.0, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_elu(input, alpha))
    x above zero, and alpha * (exp(x) - 1) below.
celu(Tensor input, float alpha=1.0, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_celu(input, alpha))
    x above zero, and alpha * (exp(x / alpha) - 1) below.
selu(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_selu(input))
    An elu() scaled so that a mean of 0 and a variance of 1 are kept.
hardtanh(Tensor input, float min_val=-1.0, float max_val=1.0, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_hardtanh(input, min_val, max_val))
    Each element brought within the bounds.
relu6(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_relu6(input))
    Each element brought between 0 and 6.
threshold(Tensor input, float threshold, float value, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_threshold(input, threshold, value))
    Each element, or the value where it is not above the threshold.
hardsigmoid(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_hardsigmoid(input))
    A straight ramp from 0 at -3 to 1 at 3.
hardswish(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_hardswish(input))
    x * hardsigmoid(x).
silu(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_silu(input))
    x * sigmoid(x).
mish(Tensor input, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_mish(input))
    x * tanh(softplus(x)).
rrelu(Tensor input, float lower=1/8, float upper=1/3, bool training=False, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace, tl_rrelu(input, lower, upper, training))
    leaky_relu() with a random slope for each element in training, and else the mean slope.
gelu(Tensor input, str approximate='none') -> Tensor
    x times the normal distribution's share below x, or with 'tanh' a cheaper likeness.
softplus(Tensor input, float beta=1.0, float threshold=20.0) -> Tensor  [functional out]
    log(1 + exp(beta * x)) / beta, or x where beta * x is above the threshold.
logsigmoid(Tensor input) -> Tensor  [functional out]
    The logarithm of sigmoid(), without its underflow.
softshrink(Tensor input, float lambd=0.5) -> Tensor
    Each element moved towards zero by lambd.
tanhshrink(Tensor input) -> Tensor
    x - tanh(x).
softsign(Tensor input) -> Tensor
    x / (1 + |x|).
glu(Tensor input, int dim=-1) -> Tensor
    The first half of a dimension times the sigmoid of the second.
gumbel_softmax(Tensor logits, float tau=1.0, bool hard=False, float eps=1e-10, int dim=-1) -> Tensor
    = ((void)eps, tl_gumbel_softmax(logits, tau, hard, dim))
    A differentiable sample of a class: soft, or one-hot with the soft one's gradient. It needs no eps.
dropout(Tensor input, float p=0.5, bool training=True, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace && training && p != 0, tl_dropout(input, p, training))
    In training, zeroes each element with probability p and scales the others to keep the mean.
feature_dropout(Tensor input, float p=0.5, bool training=True, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace && training && p != 0, tl_feature_dropout(input, p, training))
    dropout() of whole channels.
alpha_dropout(Tensor input, float p=0.5, bool training=False, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace && training && p != 0, tl_alpha_dropout(input, p, training))
    A dropout that keeps the mean and variance of what selu() gives.
feature_alpha_dropout(Tensor input, float p=0.5, bool training=False, bool inplace=False) -> Tensor
    = MAYBE_IN_PLACE(input, inplace && training && p != 0, tl_feature_alpha_dropout(input, p, training))
    alpha_dropout() of whole channels.

forms: function method

hardshrink(Tensor input, float lambd=0.5) -> Tensor
    Each element, or zero where it is within lambd of zero.
prelu(Tensor input, Tensor weight) -> Tensor
    leaky_relu() with a learned slope, or one for each channel.
