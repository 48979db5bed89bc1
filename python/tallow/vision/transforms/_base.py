"""What the transforms share: how they are called, how they draw, and the checks of their arguments."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from enum import Enum
from typing import Any

from PIL import ImageColor

from tallow import _core, nn
from tallow.vision.transforms._geometry import InterpolationMode, borders, check_padding_mode

Arguments = dict[str, Any]


def _is_colour(name: Any) -> bool:
    return isinstance(name, str) and (name.startswith(("#", "rgb", "hs")) or name.lower() in ImageColor.colormap)


def listed_settings(transform: nn.Module) -> str:
    """Returns a transform's public attributes, for printing."""
    settings = ((name, value) for name, value in vars(transform).items() if name[0] != "_" and name != "training")
    shown = ((name, value) for name, value in settings if name != "policies")
    return ", ".join(f"{name}={value.value if isinstance(value, Enum) else value}" for name, value in shown)


class ImageTransform(nn.Module):
    """Calls a function with the arguments that `_draw` chooses, so that v2 can use one draw for several images.

    Draws are taken from the generator in torchvision's order, so a seeded program sees the same images.
    """

    _function: Callable[..., Any]
    _passed: tuple[str, ...] = ()  # attributes that go to the function under their own names
    _fill_types: Any = numbers.Number | list | tuple | None

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        for name, value in settings.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "fill" and not (isinstance(value, self._fill_types) or _is_colour(value)):
            raise TypeError(f"fill must be a number, one for each channel, or a colour's name, not {value!r}")
        if name == "padding" and value is not None:
            borders(value)
        elif name == "padding_mode":
            check_padding_mode(value)
        super().__setattr__(name, InterpolationMode(value) if name == "interpolation" else value)

    def _given(self, fill: Any) -> Any:
        """The classic warps take None as black, which they blend in at the edges."""
        return 0 if fill is None else fill

    def _happens(self) -> bool:
        return True

    def _draw(self, img: Any) -> Arguments:
        return {}

    def forward(self, img: Any) -> Any:
        if not self._happens():
            return img
        return type(self)._function(img, **{name: getattr(self, name) for name in self._passed}, **self._draw(img))

    def extra_repr(self) -> str:
        return listed_settings(self)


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
    if not hasattr(value, "__len__") or isinstance(value, str):
        raise TypeError(f"{name} must be a distance or a pair (low, high), not {value!r}")
    if len(value) != 2 or value[0] > value[1] or (least is not None and value[0] < least):
        floor = "" if least is None else f", from {least} up"
        raise ValueError(f"{name} must be a distance or a pair (low, high){floor}, but gives {tuple(value)}")
    return float(value[0]), float(value[1])
