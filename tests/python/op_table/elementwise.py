import math

import numpy as np
import torch
import torch.nn.functional as F

from op_table import Op, same_name

PAIR, POSITIVE, UNIT = ((3, 4), (1, 4)), (0.2, 3), (0.1, 0.9)


def each(function):
    return np.vectorize(function, otypes=[float])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.log1p(np.exp(x))


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def power_sum(x, s):
    """The sum of (x + k)^-s over all k, by Euler and Maclaurin. For s = 1 it is minus digamma."""
    far = x + 2000
    tail = -np.log(far) if s == 1 else far ** (1 - s) / (s - 1)
    return sum((x + k) ** -s for k in range(2000)) + tail + far**-s / 2 + s * far ** (-s - 1) / 12


def on_integers(name, reference=None):
    def call(a, b):
        return getattr(torch, name)(a.long(), b.long())

    reference = reference or getattr(np, name)
    return Op(name, call, lambda a, b: reference(a.astype(int), b.astype(int)), PAIR, (1, 20), False)


def layer(name, reference, *arguments, **options):
    return Op(name, lambda x: getattr(F, name)(x, *arguments), reference, **{"domain": (-4, 4), **options})


OPS = [
    *same_name("abs negative sign floor ceil trunc round square exp exp2 expm1 sin cos arctan sinh cosh tanh arcsinh"),
    *same_name("sinc deg2rad rad2deg nan_to_num conj real positive"),
    *same_name("sqrt log log2 log10 log1p reciprocal", domain=POSITIVE),
    *same_name("tan arcsin arccos arctanh", domain=(-0.9, 0.9)),
    *same_name("arccosh", domain=(1.2, 3)),
    *same_name("isnan isinf isfinite isposinf isneginf signbit logical_not", differentiable=False),
    *same_name("add subtract multiply maximum minimum fmax fmin arctan2 hypot copysign logaddexp logaddexp2", PAIR),
    *same_name("divide true_divide float_power remainder fmod floor_divide", PAIR, domain=POSITIVE),
    *same_name("not_equal less less_equal greater greater_equal isclose heaviside", PAIR, differentiable=False),
    *same_name("logical_and logical_or logical_xor", PAIR, differentiable=False),
    *map(on_integers, ["gcd", "lcm", "bitwise_and", "bitwise_or", "bitwise_xor"]),
    on_integers("bitwise_left_shift", np.left_shift),
    on_integers("bitwise_right_shift", np.right_shift),
    Op("bitwise_not", lambda x: x.long().bitwise_not(), lambda x: ~x.astype(int), differentiable=False),
    Op("eq", lambda a, b: a.round().eq(b.round()), lambda a, b: a.round() == b.round(), PAIR, differentiable=False),
    Op("pow", torch.pow, np.power, PAIR, POSITIVE),
    Op("pow of numbers", lambda x: (x**3, x**-0.5, 2**x), lambda x: (x**3, x**-0.5, 2**x), domain=POSITIVE),
    Op("round to decimals", lambda x: x.round(decimals=1), lambda x: x.round(1)),
    Op("frac", torch.frac, lambda x: x - np.trunc(x)),
    Op("rsqrt", torch.rsqrt, lambda x: x**-0.5, domain=POSITIVE),
    Op("rsub", lambda a, b: torch.rsub(a, b, alpha=2), lambda a, b: b - 2 * a, PAIR),
    Op("sigmoid", torch.sigmoid, sigmoid),
    Op("logit", torch.logit, lambda p: np.log(p / (1 - p)), domain=UNIT),
    Op("erf", torch.erf, each(math.erf)),
    Op("erfc", torch.erfc, each(math.erfc)),
    Op("erfinv", lambda x: x.erf().erfinv(), lambda x: x),
    Op("lgamma", torch.lgamma, each(math.lgamma), domain=POSITIVE),
    Op("digamma", torch.digamma, lambda x: -power_sum(x, 1), domain=POSITIVE),
    Op("polygamma", lambda x: torch.polygamma(2, x), lambda x: -2 * power_sum(x, 3), domain=POSITIVE),
    Op("xlogy", torch.xlogy, lambda a, b: a * np.log(b), PAIR, POSITIVE),
    Op("xlog1py", torch.special.xlog1py, lambda a, b: a * np.log1p(b), PAIR, POSITIVE),
    Op("addcmul", lambda a, b: torch.addcmul(a, a, b, value=3), lambda a, b: a + 3 * a * b, PAIR),
    Op("addcdiv", lambda a, b: torch.addcdiv(a, a, b, value=3), lambda a, b: a + 3 * a / b, PAIR, POSITIVE),
    Op("lerp", torch.lerp, lambda a, b, t: a + t * (b - a), (*PAIR, (3, 1))),
    Op("clamp", lambda x, low: x.clamp(low, low + 1), lambda x, low: x.clip(low, low + 1), PAIR),
    Op("clamp_min", lambda x: x.clamp_min(-1), lambda x: x.clip(-1)),
    Op("clamp_max", lambda x: x.clamp_max(1), lambda x: x.clip(None, 1)),
    Op("where", lambda a, b: torch.where(a > 0, a, b), lambda a, b: np.where(a > 0, a, b), PAIR),
    Op("masked_fill", lambda x: x.masked_fill(x > 0, 5), lambda x: np.where(x > 0, 5, x)),
    layer("relu", lambda x: x.clip(0)),
    layer("relu6", lambda x: x.clip(0, 6), domain=(-4, 9)),
    layer("leaky_relu", lambda x: np.where(x > 0, x, x / 5), 0.2),
    layer("rrelu", lambda x: np.where(x > 0, x, x / 5), 0.1, 0.3),
    layer("elu", lambda x: elu(x, 2), 2),
    layer("celu", lambda x: 2 * elu(x / 2, 1), 2),
    layer("selu", lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772)),
    layer("hardtanh", lambda x: x.clip(-1, 2), -1, 2),
    layer("threshold", lambda x: np.where(x > 1, x, 7), 1, 7),
    layer("hardsigmoid", lambda x: (x / 6 + 0.5).clip(0, 1)),
    layer("hardswish", lambda x: x * (x / 6 + 0.5).clip(0, 1)),
    layer("silu", lambda x: x * sigmoid(x)),
    layer("mish", lambda x: x * np.tanh(softplus(x))),
    layer("softplus", lambda x: np.where(x > 2.5, x, softplus(2 * x) / 2), 2, 5),
    layer("logsigmoid", lambda x: -softplus(-x)),
    layer("gelu", lambda x: x * (1 + each(math.erf)(x / 2**0.5)) / 2),
    Op(
        "gelu by tanh",
        lambda x: F.gelu(x, approximate="tanh"),
        lambda x: x * sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)),
    ),
    layer("hardshrink", lambda x: np.where(abs(x) > 1, x, 0), 1),
    layer("softshrink", lambda x: x - x.clip(-1, 1), 1),
    layer("tanhshrink", lambda x: x - np.tanh(x)),
    layer("softsign", lambda x: x / (1 + abs(x))),
    layer("glu", lambda x: x[:, :2] * sigmoid(x[:, 2:]), scalar=False),
    Op("prelu", F.prelu, lambda x, w: np.where(x > 0, x, w * x), ((3, 4), (4,)), empty=((0, 4), (4,))),
]
