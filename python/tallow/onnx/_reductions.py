"""Rules for reductions, sorting and products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.symbolic import sym_max
from tallow.onnx._table import RULES, Op, axis, fixed, rule, typed


def _axes(input: Tensor, dim: Any) -> list[int]:
    return [axis(each, input) for each in fixed([] if dim is None else dim)] or list(range(input.ndim))


def _reduction(kind: str) -> Callable[..., Any]:
    def translate(input: Tensor, dtype: _core.dtype, dim: Any = None, keepdim: bool = False) -> Any:
        if not input.ndim:
            return input
        wide = _core.int32 if dtype == _core.bool else dtype
        result = Op(kind, input.to(wide), axes=_axes(input, dim), keepdims=int(keepdim))
        return result if wide == dtype else Op("Cast", result, to=dtype)

    return translate


def _position(kind: str) -> Callable[..., Op]:
    def translate(input: Tensor, dim: int | None, keepdim: bool) -> Op:
        values = input.int() if input.dtype == _core.bool else input
        if dim is None:
            return Op("Reshape", Op(kind, values.reshape(-1)), [1] * input.ndim * keepdim)
        return Op(kind, values, axis=int(dim), keepdims=int(keepdim))

    return translate


def _extreme(name: str) -> Callable[..., Any]:
    def translate(input: Tensor, other: Tensor | None = None, dim: int | None = None, keepdim: bool = False) -> Any:
        if other is not None:
            return getattr(input, f"{name}imum")(other)
        values = getattr(input, f"a{name}")(dim, keepdim)
        return values if dim is None else (values, getattr(input, f"arg{name}")(dim, keepdim))

    return translate


@rule("var")
def _var(input: Tensor, dim: Any = None, keepdim: bool = False, unbiased: bool = True, correction: Any = None) -> Any:
    axes = _axes(input, dim)
    freedom = math.prod(input.size(each) for each in axes) - (int(unbiased) if correction is None else correction)
    return (input - input.mean(axes, True)).square().sum(axes, keepdim) / sym_max(freedom, 0)


def _with_mean(spread: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda input, **how: (spread(input, **how), input.mean(how.get("dim"), how.get("keepdim", False)))


@rule("norm")
def _norm(input: Tensor, p: Any, dim: Any, keepdim: bool, dtype: _core.dtype) -> Any:
    if p == "nuc":
        raise NotImplementedError("with p='nuc'")
    sizes = input.to(dtype).abs()
    if p in (None, "fro", 2):
        return _reduction("ReduceL2")(input, dtype, dim, keepdim)
    if p in (math.inf, -math.inf):
        return (sizes.amax if p > 0 else sizes.amin)(dim, keepdim)
    return (sizes != 0).sum(dim, keepdim) if p == 0 else (sizes**p).sum(dim, keepdim) ** (1 / p)


@rule("topk")
def _topk(input: Tensor, k: Any, dim: int, largest: bool, sorted: bool = True) -> tuple[Op, Op]:
    both = Op("TopK", input, [k], axis=int(dim), largest=int(largest), sorted=int(sorted), results=2)
    return both[0], both[1]


@rule("diff")
def _diff(input: Tensor, n: int, dim: int, prepend: Tensor | None, append: Tensor | None) -> Tensor:
    result = _C.cat([part for part in (prepend, input, append) if part is not None], dim).movedim(dim, 0)
    for _ in range(n):
        result = result[1:] ^ result[:-1] if result.dtype == _core.bool else result[1:] - result[:-1]
    return result.movedim(0, dim)


def _unit(input: Tensor, p: float, dim: Any, eps: float) -> Tensor:
    return input / input.norm(p, dim, True).clamp(min=eps)


RULES.update(
    sum=_reduction("ReduceSum"),
    mean=_reduction("ReduceMean"),
    prod=_reduction("ReduceProd"),
    amax=_reduction("ReduceMax"),
    amin=_reduction("ReduceMin"),
    logsumexp=_reduction("ReduceLogSumExp"),
    argmax=_position("ArgMax"),
    argmin=_position("ArgMin"),
    max=_extreme("max"),
    min=_extreme("min"),
    any=lambda input, dim, keepdim: input.bool().sum(dim, keepdim) > 0,
    all=lambda input, dim, keepdim: input.logical_not().sum(dim, keepdim) == 0,
    count_nonzero=lambda input, dim: input.bool().sum(dim),
    std=lambda input, **how: _var(input, **how).sqrt(),
    var_mean=_with_mean(_C.var),
    std_mean=_with_mean(_C.std),
    cumsum=lambda input, dim, dtype: Op("CumSum", input.to(dtype), dim),
    sort=lambda input, dim, descending, stable: _topk(input, input.size(dim), dim, descending),
    argsort=lambda input, dim, descending, stable: _topk(input, input.size(dim), dim, descending)[1],
    normalize=_unit,
    cosine_similarity=lambda x1, x2, dim, eps: (_unit(x1 + x2 * 0, 2, dim, eps) * _unit(x2 + x1 * 0, 2, dim, eps)).sum(
        dim
    ),
    pairwise_distance=lambda x1, x2, p, eps, keepdim: (x1 - x2 + eps).norm(p, -1, keepdim),
    cdist=lambda x1, x2, p, compute_mode: (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, -1),
)


# Products


@rule("matmul mm bmm mv dot")
def _matmul(dtype: _core.dtype, **operands: Tensor) -> Op:
    return Op("MatMul", *(operand.to(dtype) for operand in operands.values()))


@rule("addmm baddbmm addmv")
def _add_product(input: Tensor, beta: Any, alpha: Any, dtype: _core.dtype, **operands: Tensor) -> Any:
    product: Any = _matmul(dtype, **operands)
    product = product if alpha is None else Op("Mul", product, typed(alpha, dtype))
    if beta is not None and beta == 0:
        return product
    return Op("Add", product, (input if beta is None else input * beta).to(dtype))


@rule("linear")
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None, dtype: _core.dtype) -> Op:
    input, weight, bias = input.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)
    if input.ndim == weight.ndim == 2 and dtype.is_floating_point:
        return Op("Gemm", input, weight, bias, transB=1)
    product = Op("MatMul", input, weight.t())
    return product if bias is None else Op("Add", product, bias)


@rule("bilinear")
def _bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return _C.nn_linear((input1.unsqueeze(-1) * input2.unsqueeze(-2)).flatten(-2), weight.flatten(1), bias)


RULES.update(
    einsum=lambda equation, operands: Op("Einsum", *operands, equation=equation.replace(" ", "")),
    outer=lambda input, vec2: input[:, None] * vec2,
)
