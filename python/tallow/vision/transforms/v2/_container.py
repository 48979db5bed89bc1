"""Transforms made of others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tallow import _core, nn
from tallow.vision.transforms.v2._transform import Transform, one_sample

__all__ = ["Compose", "RandomApply", "RandomChoice", "RandomOrder"]

_Steps = Sequence[Callable[..., Any]]


class Compose(Transform):
    """Applies transforms one after another."""

    def __init__(self, transforms: _Steps) -> None:
        if not isinstance(transforms, Sequence | nn.ModuleList | nn.Sequential):
            raise TypeError(f"{type(self).__name__} takes a list of transforms, not {type(transforms).__name__}")
        super().__init__()
        self.transforms = transforms

    def _chosen(self) -> _Steps:
        return self.transforms

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(inputs)
        for step in self._chosen():
            sample = step(*sample) if len(inputs) > 1 else step(sample)
        return sample

    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class RandomApply(Compose):
    """Applies all of some transforms with the probability p, and otherwise none."""

    def __init__(self, transforms: _Steps, p: float = 0.5) -> None:
        super().__init__(transforms)
        if not 0 <= p <= 1:
            raise ValueError(f"RandomApply: p must be from 0 to 1, not {p}")
        self.p = p

    def _chosen(self) -> _Steps:
        return self.transforms if _core.rand(1) < self.p else ()


class RandomChoice(Compose):
    """Applies one transform, picked with the weights p."""

    def __init__(self, transforms: _Steps, p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        if p is not None and len(p) != len(transforms):
            raise ValueError(f"there are {len(transforms)} transforms, but {len(p)} weights")
        self.p = [weight / sum(p) for weight in p] if p else [1 / len(transforms)] * len(transforms)

    def _chosen(self) -> _Steps:
        return [self.transforms[int(_core.multinomial(_core.tensor(self.p), 1))]]


class RandomOrder(Compose):
    """Applies transforms in a random order."""

    def _chosen(self) -> _Steps:
        return [self.transforms[place] for place in _core.randperm(len(self.transforms)).tolist()]
