"""The transforms as objects. Those that combine others or convert between kinds of image are defined here."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision._paths import save_under
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._geometry import InterpolationMode
from tallow.vision.transforms._spatial import (
    CenterCrop,
    ElasticTransform,
    FiveCrop,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomErasing,
    RandomHorizontalFlip,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
    TenCrop,
)
from tallow.vision.transforms._tonal import (
    ColorJitter,
    ConvertImageDtype,
    GaussianBlur,
    Grayscale,
    LinearTransformation,
    Normalize,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)

__all__ = [
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertImageDtype",
    "ElasticTransform",
    "FiveCrop",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Lambda",
    "LinearTransformation",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "TenCrop",
    "ToPILImage",
    "ToTensor",
]

_Steps = Sequence[Any]  # mypy takes a list of unlike callables for a list of objects


class _Plain:
    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Compose:
    """Applies transforms one after another."""

    def __init__(self, transforms: _Steps) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img

    def __repr__(self) -> str:
        lines = "".join(f"    {transform}\n" for transform in self.transforms)
        return f"{type(self).__name__}(\n{lines})"


class RandomOrder(Compose):
    """Applies transforms in an order that Python's `random` shuffles."""

    def __call__(self, img: Any) -> Any:
        steps = list(self.transforms)
        random.shuffle(steps)
        return Compose(steps)(img)


class RandomChoice(Compose):
    """Applies one transform, which Python's `random` picks with the weights p."""

    def __init__(self, transforms: _Steps, p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        return random.choices(self.transforms, self.p)[0](*args)


class RandomApply(nn.Module):
    """Applies all of some transforms with the probability p, and otherwise none."""

    def __init__(self, transforms: _Steps, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return Compose(self.transforms)(img) if _core.rand(1) <= self.p else img

    def extra_repr(self) -> str:
        return f"p={self.p}, transforms={self.transforms}"


class Lambda(_Plain):
    """Applies a function."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda takes a function, not {type(lambd).__name__}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)


class ToTensor(_Plain):
    """Turns a Pillow image or an (H, W, C) array into a (C, H, W) tensor; bytes become floats from 0 to 1."""

    def __call__(self, pic: Any) -> Tensor:
        return F.to_tensor(pic)


class PILToTensor(_Plain):
    """Turns a Pillow image into a (C, H, W) tensor of the same values."""

    def __call__(self, pic: Any) -> Tensor:
        return F.pil_to_tensor(pic)


class ToPILImage(_Plain):
    """Turns a (C, H, W) tensor or an (H, W, C) array into a Pillow image."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)


save_under(__name__, *(name for name in __all__ if name != "InterpolationMode"))
