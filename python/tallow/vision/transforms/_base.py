"""What the transforms share: how they are called, how they draw, and the checks of their arguments."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from enum import Enum
from typing import Any

from tallow import _core, nn

Arguments = dict[str, Any]


class ImageTransform(nn.Module):
    """Calls a function with the arguments that `_draw` chooses, so that v2 can use one draw for several images.

    Draws are taken from the generator in torchvision's order, so a seeded program sees the same images.
    """

    _function: Callable[..., Any]
    _passed: tuple[str, ...] = ()  # attributes that go to the function under their own names
    _moves_pixels = False  # and so applies to masks as well

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        for name, value in settings.items():
            setattr(self, name, value)

    def _happens(self) -> bool:
        return True

    def _draw(self, img: Any) -> Arguments:
        return {}

    def _arguments(self, img: Any) -> Arguments | None:
        return {name: getattr(self, name) for name in self._passed} | self._draw(img) if self._happens() else None

    def forward(self, img: Any) -> Any:
        arguments = self._arguments(img)
        return img if arguments is None else type(self)._function(img, **arguments)

    def extra_repr(self) -> str:
        settings = ((name, value) for name, value in vars(self).items() if name[0] != "_" and name != "training")
        return ", ".join(f"{name}={value.value if isinstance(value, Enum) else value}" for name, value in settings)


class Sometimes(ImageTransform):
    """A transform that happens with the probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"{type(self).__name__}: p must be from 0 to 1, not {p}")
        super().__init__(p=p)

    def _happens(self) -> bool:
        return bool(_core.rand(1, device="cpu") < self.p)


def uniform(low: float, high: float) -> float:
    """Draws a float32."""
    return float(_core.empty(1, device="cpu").uniform_(float(low), float(high)))


def log_uniform(bounds: Any) -> float:
    """Draws a float32 whose logarithm is uniform."""
    low, high = _core.tensor(bounds, device="cpu").log().tolist()
    return float(_core.empty(1, device="cpu").uniform_(low, high).exp())


def below(count: int) -> int:
    """Draws an integer from 0 to count - 1."""
    return int(_core.randint(count, (1,), device="cpu"))


def interval(name: str, value: Any, center: float = 0, least: float | None = None) -> tuple[float, float]:
    """Returns (low, high), given that or a distance from `center`."""
    if isinstance(value, numbers.Real):
        low = center - float(value)
        value = (low if least is None else max(low, least), center + float(value))
    if len(value) != 2 or value[0] > value[1] or (least is not None and value[0] < least):
        floor = "" if least is None else f", from {least} up"
        raise ValueError(f"{name} must be a distance or a pair (low, high){floor}, but gives {tuple(value)}")
    return float(value[0]), float(value[1])
