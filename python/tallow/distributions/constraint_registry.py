"""Transforms from unconstrained numbers to a constraint's set.

`biject_to` gives a bijection, with a Jacobian. `transform_to` gives one that suits optimisation, and may not be one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow._C import Tensor
from tallow.distributions import constraints, transforms
from tallow.distributions.transforms import AffineTransform, ComposeTransform, Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Finds a transform for a constraint, by its class."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], Transform]] = {}

    def register(self, constraint: Any, factory: Callable[[Any], Transform] | None = None) -> Any:
        """Makes `factory` the maker of transforms for a class of constraints. Without one, it is a decorator."""
        if factory is None:
            return lambda factory: self.register(constraint, factory)
        kind = type(constraint) if isinstance(constraint, constraints.Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, constraints.Constraint)):
            raise TypeError(f"expected a Constraint or a subclass of it, not {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __reduce__(self) -> Any:
        return next((name for name in __all__ if globals()[name] is self), None) or super().__reduce__()

    def __call__(self, constraint: constraints.Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"Cannot transform {type(constraint).__name__} constraints")
        return self._registry[type(constraint)](constraint)


def _between(interval: Any) -> Transform:
    low, high = interval.lower_bound, interval.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    return ComposeTransform([transforms.SigmoidTransform(), AffineTransform(low, high - low)])


def _beyond(bound: Tensor | float, direction: int) -> Transform:
    return ComposeTransform([transforms.ExpTransform(), AffineTransform(bound, direction)])


def _with_shared_rules() -> ConstraintRegistry:
    to = ConstraintRegistry()
    to.register(constraints.real, lambda _: transforms.identity_transform)
    to.register(constraints.greater_than, lambda c: _beyond(c.lower_bound, 1))
    to.register(constraints.greater_than_eq, lambda c: _beyond(c.lower_bound, 1))
    to.register(constraints.less_than, lambda c: _beyond(c.upper_bound, -1))
    to.register(constraints.interval, _between)
    to.register(constraints.half_open_interval, _between)
    to.register(constraints.corr_cholesky, lambda _: transforms.CorrCholeskyTransform())
    to.register(
        constraints.independent,
        lambda c: transforms.IndependentTransform(to(c.base_constraint), c.reinterpreted_batch_ndims),
    )
    to.register(constraints.cat, lambda c: transforms.CatTransform([*map(to, c.cseq)], c.dim, c.lengths))
    to.register(constraints.stack, lambda c: transforms.StackTransform([*map(to, c.cseq)], c.dim))
    return to


biject_to = _with_shared_rules()
biject_to.register(constraints.simplex, lambda _: transforms.StickBreakingTransform())

transform_to = _with_shared_rules()
transform_to.register(constraints.simplex, lambda _: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda _: transforms.LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda _: transforms.PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda _: transforms.PositiveDefiniteTransform())
