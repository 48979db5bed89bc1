"""What a transform is, and the transforms that are made of others."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow._types import Size
from tallow.distributions import constraints
from tallow.distributions.utils import _sum_rightmost
from tallow.functional import broadcast_shapes


class Transform:
    """A function from `domain` to `codomain`. With cache_size=1 it inverts its latest result from memory."""

    bijective = False
    domain: constraints.Constraint
    codomain: constraints.Constraint
    _cached_x_y: tuple[Any, Any] = (None, None)
    _inv: Any = None  # a weak reference to the inverse

    def __init__(self, cache_size: int = 0) -> None:
        self._set_cache(cache_size)
        super().__init__()

    def _set_cache(self, cache_size: int) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size, self._cached_x_y, self._inv = cache_size, (None, None), None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_inv": None}

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call()")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of how much the function stretches volume at x, which it takes to y."""
        raise NotImplementedError(f"{type(self).__name__} has no Jacobian")

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = self._cached_x_y[1] if x is self._cached_x_y[0] else self._call(x)
        if self._cache_size:
            self._cached_x_y = (x, y)
        return y

    def _inv_call(self, y: Tensor) -> Tensor:
        x: Tensor = self._cached_x_y[0] if y is self._cached_x_y[1] else self._inverse(y)
        if self._cache_size:
            self._cached_x_y = (x, y)
        return x

    @property
    def inv(self) -> Transform:
        """The inverse transform."""
        inverse: Transform | None = self._inv and self._inv()
        if inverse is None:
            inverse = self._inverted()
            self._inv = weakref.ref(inverse)
        return inverse

    def _inverted(self) -> Transform:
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
        if cache_size == self._cache_size:
            return self
        new = copy.copy(self)
        new._set_cache(cache_size)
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
        super().__init__(transform._cache_size)
        self._forward = transform
        self.domain, self.codomain, self.bijective = transform.codomain, transform.domain, transform.bijective

    @property
    def inv(self) -> Transform:
        return self._forward

    @property
    def sign(self) -> Any:
        return self._forward.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._forward.with_cache(cache_size).inv

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._forward})"

    def __call__(self, x: Tensor) -> Tensor:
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

    def with_cache(self, cache_size: int = 1) -> Transform:
        new = super().with_cache(cache_size)
        if isinstance(new, ComposeTransform) and new is not self:
            new.parts = [part.with_cache(cache_size) for part in self.parts]
        return new

    def _inverted(self) -> Transform:
        if type(self) is not ComposeTransform:
            return super()._inverted()
        inverse = ComposeTransform([part.inv for part in reversed(self.parts)])
        inverse._inv = weakref.ref(self)
        return inverse

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"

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

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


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


class _Pieces(_Builtin):
    """A transform for each piece of one dimension."""

    def __init__(self, tseq: Sequence[Transform], dim: int, cache_size: int) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = [part.with_cache(cache_size) if cache_size else part for part in tseq], dim
        self.bijective = all(part.bijective for part in self.transforms)

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _join(self, pieces: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def _call(self, x: Tensor) -> Tensor:
        return self._join([part(piece) for part, piece in zip(self.transforms, self._cut(x), strict=True)])

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([part.inv(piece) for part, piece in zip(self.transforms, self._cut(y), strict=True)])

    def _jacobians(self, x: Tensor, y: Tensor) -> list[Tensor]:
        pieces = zip(self.transforms, self._cut(x), self._cut(y), strict=True)
        return [part.log_abs_det_jacobian(before, after) for part, before, after in pieces]


class CatTransform(_Pieces):
    """A transform for each stretch of one dimension."""

    _settings = ("transforms", "dim", "lengths")

    def __init__(
        self, tseq: Sequence[Transform], dim: int = 0, lengths: Sequence[int] | None = None, cache_size: int = 0
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        self.length = sum(self.lengths)
        self.domain = constraints.cat([part.domain for part in self.transforms], dim, lengths)
        self.codomain = constraints.cat([part.codomain for part in self.transforms], dim, lengths)

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.split(self.lengths, self.dim)

    def _join(self, pieces: list[Tensor]) -> Tensor:
        return _core.cat(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = zip(self._jacobians(x, y), self.transforms, strict=True)
        pieces = [_sum_rightmost(piece, self.event_dim - part.event_dim) for piece, part in each]
        dim = self.dim % x.ndim - x.ndim + self.event_dim
        return _core.cat(pieces, dim) if dim < 0 else sum(pieces[1:], pieces[0])


class StackTransform(_Pieces):
    """A transform for each slice of one dimension."""

    _settings = ("transforms", "dim")

    def __init__(self, tseq: Sequence[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(tseq, dim, cache_size)
        self.domain = constraints.stack([part.domain for part in self.transforms], dim)
        self.codomain = constraints.stack([part.codomain for part in self.transforms], dim)

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.unbind(self.dim)

    def _join(self, pieces: list[Tensor]) -> Tensor:
        return _core.stack(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self._join(self._jacobians(x, y))
