"""Invertible functions, with the Jacobians that carry a density through them."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow._types import Size
from tallow.distributions import constraints
from tallow.distributions.utils import _softplus, _sum_rightmost, broadcast_all
from tallow.functional import broadcast_shapes

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ComposeTransform",
    "ExpTransform",
    "IndependentTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "TanhTransform",
    "Transform",
    "identity_transform",
]


class Transform:
    """A function from `domain` to `codomain`. With cache_size=1 it inverts its latest result from memory."""

    bijective = False
    domain: constraints.Constraint
    codomain: constraints.Constraint

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        self._latest: tuple[Any, Any] = (None, None)

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call()")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of how much the function stretches volume at x, which it takes to y."""
        raise NotImplementedError(f"{type(self).__name__} has no Jacobian")

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = self._latest[1] if x is self._latest[0] else self._call(x)
        if self._cache_size:
            self._latest = (x, y)
        return y

    def _inv_call(self, y: Tensor) -> Tensor:
        x: Tensor = self._latest[0] if y is self._latest[1] else self._inverse(y)
        if self._cache_size:
            self._latest = (x, y)
        return x

    @property
    def inv(self) -> Transform:
        """The inverse transform."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """1 where a function of single numbers rises, and -1 where it falls."""
        raise NotImplementedError(f"{type(self).__name__} has no sign")

    @property
    def event_dim(self) -> int:
        """How many dimensions the function works on together."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("the domain and the codomain each have an event_dim of their own")
        return self.domain.event_dim

    def with_cache(self, cache_size: int = 1) -> Transform:
        """The same function with another cache_size."""
        new = copy.copy(self)
        Transform.__init__(new, cache_size)
        return new

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The shape of the result for an argument of this shape."""
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The shape of the argument for a result of this shape."""
        return shape

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _same(a: Any, b: Any) -> bool:
    result = a == b
    return bool(result.all() if isinstance(result, Tensor) else result)


class _Builtin(Transform):
    """A transform that equals any other of its class with the same settings."""

    _settings: tuple[str, ...] = ()
    bijective = True
    domain: constraints.Constraint = constraints.real
    __hash__ = Transform.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _same(getattr(self, name), getattr(other, name)) for name in self._settings
        )

    def _broadcast(self, shape: Sequence[int]) -> Sequence[int]:
        values = [getattr(self, name) for name in self._settings]
        return broadcast_shapes(shape, *(value.shape for value in values if isinstance(value, Tensor)))

    forward_shape = inverse_shape = _broadcast


class _InverseTransform(_Builtin):
    _settings = ("inv",)

    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self._forward = transform
        self.domain, self.codomain, self.bijective = transform.codomain, transform.domain, transform.bijective

    @property
    def inv(self) -> Transform:
        return self._forward

    @property
    def sign(self) -> Any:
        return self._forward.sign

    def _call(self, x: Tensor) -> Tensor:
        return self._forward._inv_call(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._forward(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._forward.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._forward.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._forward.forward_shape(shape)


def _widened(constraint: constraints.Constraint, event_dim: int) -> constraints.Constraint:
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra else constraint


class ComposeTransform(_Builtin):
    """Several transforms, one after another."""

    _settings: tuple[str, ...] = ("parts",)

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) if cache_size else part for part in parts]
        self.bijective = all(part.bijective for part in parts)
        dims_in = dims_out = 0
        for part in parts:
            lacking = max(part.domain.event_dim - dims_out, 0)
            dims_in += lacking
            dims_out += lacking + part.codomain.event_dim - part.domain.event_dim
        self.domain = _widened(parts[0].domain, dims_in) if parts else constraints.real
        self.codomain = _widened(parts[-1].codomain, dims_out) if parts else constraints.real

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    def _call(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for part in reversed(self.parts):
            y = part.inv(y)
        return y

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        dims, total = self.domain.event_dim, _sum_rightmost(_core.zeros_like(x), self.domain.event_dim)
        for number, part in enumerate(self.parts, 1):
            before, x = x, y if number == len(self.parts) else part(x)
            total = total + _sum_rightmost(part.log_abs_det_jacobian(before, x), dims - part.domain.event_dim)
            dims += part.codomain.event_dim - part.domain.event_dim
        return total

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in reversed(self.parts):
            shape = part.inverse_shape(shape)
        return shape


identity_transform = ComposeTransform([])


class IndependentTransform(ComposeTransform):
    """Another transform, with some more dimensions taken as part of each event."""

    _settings = ("parts", "reinterpreted_batch_ndims")

    def __init__(self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0) -> None:
        super().__init__([base_transform], cache_size)
        self.base_transform, self.reinterpreted_batch_ndims = self.parts[0], reinterpreted_batch_ndims
        self.domain = constraints.independent(self.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(self.codomain, reinterpreted_batch_ndims)


class ReshapeTransform(_Builtin):
    """Gives the last dimensions another shape."""

    _settings = ("in_shape", "out_shape")

    def __init__(self, in_shape: Sequence[int], out_shape: Sequence[int], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError(f"shapes {tuple(in_shape)} and {tuple(out_shape)} hold different numbers of elements")
        self.domain, self.codomain = (_widened(constraints.real, len(shape)) for shape in (in_shape, out_shape))

    @staticmethod
    def _replaced(shape: Sequence[int], old: Size, new: Size) -> Size:
        kept = len(shape) - len(old)
        if kept < 0 or tuple(shape[kept:]) != old:
            raise ValueError(f"the shape {tuple(shape)} does not end in {tuple(old)}")
        return Size((*shape[:kept], *new))

    def forward_shape(self, shape: Sequence[int]) -> Size:
        return self._replaced(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Sequence[int]) -> Size:
        return self._replaced(shape, self.out_shape, self.in_shape)

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(x.shape[: x.ndim - len(self.in_shape)])


class AffineTransform(_Builtin):
    """loc + scale * x."""

    _settings = ("loc", "scale", "event_dim")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = _widened(constraints.real, event_dim)

    @property
    def sign(self) -> Any:
        return self.scale.sign() if isinstance(self.scale, Tensor) else (self.scale > 0) - (self.scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost((_core.zeros_like(y) + self.scale).abs().log(), self.event_dim)


class PowerTransform(_Builtin):
    """x to a fixed power."""

    _settings = ("exponent",)
    domain = codomain = constraints.positive

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    @property
    def sign(self) -> Any:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / x * self.exponent).abs().log()


class ExpTransform(_Builtin):
    """exp(x)."""

    codomain = constraints.positive
    sign = 1

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Builtin):
    """1 / (1 + exp(-x)), kept just inside (0, 1)."""

    codomain = constraints.unit_interval
    sign = 1

    @staticmethod
    def _inside(y: Tensor) -> Tensor:
        limits = _core.finfo(y.dtype)
        return y.clamp(limits.tiny, 1 - limits.eps)

    def _call(self, x: Tensor) -> Tensor:
        return self._inside(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        y = self._inside(y)
        return y.log() - (-y).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -_softplus(x) - _softplus(-x)


class SoftplusTransform(_Builtin):
    """log(1 + exp(x))."""

    codomain = constraints.positive
    sign = 1

    def _call(self, x: Tensor) -> Tensor:
        return _softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -_softplus(-x)


class TanhTransform(_Builtin):
    """tanh(x). Use cache_size=1, since values that round to 1 cannot be inverted."""

    codomain = constraints.interval(-1.0, 1.0)
    sign = 1

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) - 2 * _core.logaddexp(x, -x)


class AbsTransform(_Builtin):
    """|x|, whose inverse picks the positive root."""

    codomain = constraints.positive
    bijective = False

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class SoftmaxTransform(_Builtin):
    """The softmax of the last dimension, whose inverse picks the logarithms."""

    domain = constraints.real_vector
    codomain = constraints.simplex
    bijective = False

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()
