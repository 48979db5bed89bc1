"""Rules for arithmetic, comparisons and activations."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow.onnx._table import OPSET, RULES, Op, axis, common_dtype, rule, typed

_UNARY = """
    Abs Neg Sign Reciprocal Sqrt Exp Log Sigmoid Erf Softsign
    Sin Asin Sinh Asinh Cos Acos Cosh Acosh Tan Atan Tanh Atanh
"""
_FORMULAS: dict[str, Callable[[Tensor], Any]] = {
    "square": lambda x: x * x,
    "rsqrt": lambda x: x.sqrt().reciprocal(),
    "exp2": lambda x: 2**x,
    "expm1": lambda x: x.exp() - 1,
    "log1p": lambda x: (x + 1).log(),
    "log2": lambda x: x.log() / math.log(2),
    "log10": lambda x: x.log() / math.log(10),
    "erfc": lambda x: 1 - x.erf(),
    "frac": lambda x: x - x.trunc(),
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "relu": lambda x: Op("Relu", x) if x.is_floating_point() else x.clamp(min=0),
    "relu6": lambda x: x.clamp(0, 6),
    "selu": lambda x: Op("Selu", x),
    "silu": lambda x: x * x.sigmoid(),
    "mish": lambda x: x * _C.nn_softplus(x).tanh(),
    "hardsigmoid": lambda x: Op("HardSigmoid", x, alpha=1 / 6, beta=0.5),
    "hardswish": lambda x: Op("HardSwish", x) if OPSET.get() >= 14 else x * _C.nn_hardsigmoid(x),
    "logsigmoid": lambda x: Op("Neg", Op("Softplus", -x)),
    "tanhshrink": lambda x: x - x.tanh(),
    "floor": lambda x: Op("Floor", x) if x.is_floating_point() else x,
    "ceil": lambda x: Op("Ceil", x) if x.is_floating_point() else x,
    "trunc": lambda x: x.sign() * x.abs().floor() if x.is_floating_point() else x,
    "bitwise_not": lambda x: Op("Not", x) if x.dtype == _core.bool else -1 - x,
} | {kind.lower(): lambda x, kind=kind: Op(kind, x) for kind in _UNARY.split()}


def _unary(formula: Callable[[Tensor], Any]) -> Callable[..., Any]:
    return lambda input, dtype: formula(input.to(dtype))


RULES.update({name: _unary(formula) for name, formula in _FORMULAS.items()})


@rule("round")
def _round(input: Tensor, decimals: int = 0) -> Any:
    if decimals:
        return (input * 10.0**decimals).round() / 10.0**decimals
    return Op("Round", input) if input.is_floating_point() else input


# Arithmetic


def _binary(kind: str, on_bools: str = "") -> Callable[..., Op]:
    def translate(input: Any, other: Any, dtype: _core.dtype, alpha: Any = None) -> Op:
        other = other if alpha is None else other * alpha
        return Op(on_bools if dtype == _core.bool else kind, typed(input, dtype), typed(other, dtype))

    return translate


def _extreme(kind: str, on_bools: str, beats: Callable[..., Tensor]) -> Callable[..., Any]:
    def translate(input: Tensor, other: Tensor, dtype: _core.dtype) -> Any:
        if OPSET.get() < 12 and not dtype.is_floating_point:
            return _C.where(beats(input, other), input, other)
        return _binary(kind, on_bools)(input, other, dtype)

    return translate


RULES.update(
    add=_binary("Add", "Or"),
    sub=_binary("Sub"),
    mul=_binary("Mul", "And"),
    true_divide=_binary("Div"),
    maximum=_extreme("Max", "Or", _C.gt),
    minimum=_extreme("Min", "And", _C.lt),
    bitwise_and=_binary("BitwiseAnd", "And"),
    bitwise_or=_binary("BitwiseOr", "Or"),
    bitwise_xor=_binary("BitwiseXor", "Xor"),
    rsub=lambda input, other, alpha: _C.sub(other, input, alpha=alpha),
    addcmul=lambda input, tensor1, tensor2, value: input.add(tensor1 * tensor2, alpha=value),
    addcdiv=lambda input, tensor1, tensor2, value: input.add(tensor1 / tensor2, alpha=value),
    lerp=lambda input, end, weight: input + (end - input) * weight,
    hypot=lambda input, other: (input * input + other * other).sqrt(),
    pow=lambda input, exponent, dtype: Op("Pow", typed(input, dtype), typed(exponent, dtype)),
    fmod=lambda input, other, dtype: Op("Mod", typed(input, dtype), typed(other, dtype), fmod=1),
)


@rule("remainder")
def _remainder(input: Any, other: Any, dtype: _core.dtype) -> Any:
    a, b = typed(input, dtype), typed(other, dtype)
    if not dtype.is_floating_point:
        return Op("Mod", a, b)
    rest = a.fmod(b)
    return _C.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


@rule("div")
def _div(input: Any, other: Any, dtype: _core.dtype, rounding_mode: str | None) -> Any:
    a, b = typed(input, dtype), typed(other, dtype)
    if rounding_mode == "floor":
        return a.floor_divide(b)
    return (a / b).trunc() if rounding_mode and dtype.is_floating_point else Op("Div", a, b)


@rule("floor_divide")
def _floor_divide(input: Any, other: Any, dtype: _core.dtype) -> Op:
    a, b = typed(input, dtype), typed(other, dtype)
    quotient = Op("Div", a - a % b, b)
    return Op("Round", quotient) if dtype.is_floating_point else quotient


@rule("atan2")
def _atan2(input: Tensor, other: Tensor) -> Tensor:
    angle = (input / other).atan().masked_fill(input == 0, 0)
    return _C.where(other < 0, _C.where(input < 0, angle - math.pi, angle + math.pi), angle)


@rule("clamp clamp_min clamp_max")
def _clamp(input: Tensor, dtype: _core.dtype, min: Any = None, max: Any = None) -> Any:
    result = input.to(dtype)
    low, high = (None if bound is None else typed(bound, dtype) for bound in (min, max))
    if dtype == _core.float32 and all(bound is None or bound.ndim == 0 for bound in (low, high)):
        return Op(
            "Clip",
            result,
            typed(-math.inf, dtype) if low is None else low,
            typed(math.inf, dtype) if high is None else high,
        )
    result = result if low is None else result.maximum(low)
    return result if high is None else result.minimum(high)


# Comparing and choosing


def _comparison(kind: str, negated: bool = False) -> Callable[..., Op]:
    def translate(input: Tensor, other: Any, dtype: _core.dtype) -> Op:
        common = common_dtype(input, other)
        a, b = (typed(x, _core.int32 if common == _core.bool else common) for x in (input, other))
        if kind.endswith("OrEqual") and OPSET.get() < 12:
            result = Op("Or", Op(kind.removesuffix("OrEqual"), a, b), Op("Equal", a, b))
        else:
            result = Op("Not", Op(kind, a, b)) if negated else Op(kind, a, b)
        return result if dtype == _core.bool else Op("Cast", result, to=dtype)

    return translate


RULES.update(
    eq=_comparison("Equal"),
    ne=_comparison("Equal", negated=True),
    lt=_comparison("Less"),
    le=_comparison("LessOrEqual"),
    gt=_comparison("Greater"),
    ge=_comparison("GreaterOrEqual"),
    logical_not=lambda input: ~input.bool(),
    logical_and=lambda input, other: input.bool() & other.bool(),
    logical_or=lambda input, other: input.bool() | other.bool(),
    logical_xor=lambda input, other: input.bool() ^ other.bool(),
    isnan=lambda input: input != input,
    isinf=lambda input: input.abs() == math.inf,
    isposinf=lambda input: input == math.inf,
    isneginf=lambda input: input == -math.inf,
    isfinite=lambda input: input.abs() < math.inf,
    masked_fill=lambda input, mask, value, dtype: _C.where(mask, typed(value, dtype), input),
)


@rule("where")
def _where(condition: Tensor, dtype: _core.dtype, input: Any = None, other: Any = None) -> Any:
    if input is None:
        places = condition.argwhere()
        return [places[:, dim] for dim in range(condition.ndim)]
    wide = _core.int32 if dtype == _core.bool else dtype  # which ONNX Runtime's Where lacks
    result = Op("Where", condition.bool(), typed(typed(input, dtype), wide), typed(typed(other, dtype), wide))
    return result if wide == dtype else Op("Cast", result, to=dtype)


@rule("nan_to_num")
def _nan_to_num(input: Tensor, nan: Any, posinf: Any, neginf: Any) -> Tensor:
    if not input.is_floating_point():
        return input
    limits = _core.finfo(input.dtype)
    result = input.masked_fill(input.isnan(), nan or 0)
    result = result.masked_fill(input.isposinf(), limits.max if posinf is None else posinf)
    return result.masked_fill(input.isneginf(), limits.min if neginf is None else neginf)


# Activations with settings

RULES.update(
    leaky_relu=lambda input, negative_slope: Op("LeakyRelu", input, alpha=float(negative_slope)),
    elu=lambda input, alpha: Op("Elu", input, alpha=float(alpha)),
    celu=lambda input, alpha: _C.nn_elu(input / alpha) * alpha,
    hardtanh=lambda input, min_val, max_val: input.clamp(min_val, max_val),
    threshold=lambda input, threshold, value: input.masked_fill(input <= threshold, value),
    hardshrink=lambda input, lambd: Op("Shrink", input, lambd=float(lambd)),
    softshrink=lambda input, lambd: Op("Shrink", input, lambd=float(lambd), bias=float(lambd)),
    prelu=lambda input, weight: Op("PRelu", input, weight.reshape(-1, *[1] * (input.ndim - 2))),
)


@rule("gelu")
def _gelu(input: Tensor, approximate: str) -> Any:
    if OPSET.get() >= 20:
        return Op("Gelu", input, approximate=approximate)
    if approximate == "tanh":
        return input * (((input + input**3 * 0.044715) * math.sqrt(2 / math.pi)).tanh() + 1) * 0.5
    return input * ((input / math.sqrt(2)).erf() + 1) * 0.5


@rule("softplus")
def _softplus(input: Tensor, dtype: _core.dtype, beta: float, threshold: float) -> Op:
    if beta == 1 and threshold >= 20:
        return Op("Softplus", input)
    return Op("Where", input * beta > threshold, input, Op("Div", Op("Softplus", input * beta), typed(beta, dtype)))


@rule("glu")
def _glu(input: Tensor, dim: int) -> Tensor:
    half = input.size(dim) // 2
    return input.narrow(dim, 0, half) * input.narrow(dim, half, half).sigmoid()


def _softmax(kind: str) -> Callable[..., Any]:
    def translate(input: Tensor, dim: int, dtype: _core.dtype) -> Op:
        order = list(range(input.ndim))
        if OPSET.get() >= 13 or axis(dim, input) == order[-1]:
            return Op(kind, input.to(dtype), axis=axis(dim, input))
        order[dim], order[-1] = order[-1], order[dim]  # before 13, it takes all later dimensions too
        return Op("Transpose", Op(kind, input.to(dtype).permute(order), axis=-1), perm=order)

    return translate


RULES.update(softmax=_softmax("Softmax"), log_softmax=_softmax("LogSoftmax"))


@rule("dropout")
def _dropout(input: Tensor, p: float, training: bool) -> Any:
    return Op("Dropout", input, typed(p, _core.float32), typed(1, _core.bool)) if training and p else input


@rule("feature_dropout alpha_dropout feature_alpha_dropout")
def _other_dropout(input: Tensor, p: float, training: bool) -> Tensor:
    if training and p:
        raise NotImplementedError("while training")
    return input
