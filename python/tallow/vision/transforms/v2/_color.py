"""The transforms that change colours. They leave masks, boxes and points alone."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow.vision import transforms as classic
from tallow.vision.transforms._base import Arguments, uniform
from tallow.vision.transforms._tonal import jitter
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction

__all__ = [
    "RGB",
    "ColorJitter",
    "Grayscale",
    "RandomAdjustSharpness",
    "RandomAutocontrast",
    "RandomChannelPermutation",
    "RandomEqualize",
    "RandomGrayscale",
    "RandomInvert",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomSolarize",
]


class Grayscale(ByFunction, classic.Grayscale):
    """Keeps the luminance, in one channel or three equal ones."""

    _function = F.rgb_to_grayscale


class RandomGrayscale(ByFunction, classic.RandomGrayscale):
    """Takes the colour out, with the probability p; the channels stay as many."""

    _function, _looks_at = F.rgb_to_grayscale, "channels"


class RGB(ByFunction):
    """Gives grey images three channels."""

    _function = F.grayscale_to_rgb

    def __init__(self) -> None:
        super().__init__()


class ColorJitter(ByFunction, classic.ColorJitter):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    def transform(self, inpt: Any, params: Any) -> Any:
        return jitter(inpt, functions=F, **params) if _utils.check_type(inpt, _utils.IMAGES) else inpt


class RandomChannelPermutation(ByFunction):
    """Shuffles the channels."""

    _function, _looks_at = F.permute_channels, "channels"

    def _draw(self, img: Any) -> Arguments:
        return {"permutation": _core.randperm(len(img), device="cpu")}


class RandomPhotometricDistort(ByFunction):
    """Changes brightness, contrast, saturation, hue and the channels' order, each with the probability p."""

    _looks_at = "channels"

    def __init__(
        self,
        brightness: tuple[float, float] = (0.875, 1.125),
        contrast: tuple[float, float] = (0.5, 1.5),
        saturation: tuple[float, float] = (0.5, 1.5),
        hue: tuple[float, float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        super().__init__(brightness=brightness, contrast=contrast, hue=hue, saturation=saturation, p=p)

    def _draw(self, img: Any) -> Arguments:
        def chance(p: float) -> bool:
            return bool(_core.rand(1, device="cpu") < p)

        names = ("brightness", "contrast", "saturation", "hue")
        drawn: Arguments = {
            f"{name}_factor": uniform(*getattr(self, name)) if chance(self.p) else None for name in names
        }
        drawn["contrast_before"] = chance(0.5)
        return drawn | {"channel_permutation": _core.randperm(len(img), device="cpu") if chance(self.p) else None}

    def transform(self, inpt: Any, params: Any) -> Any:
        if not _utils.check_type(inpt, _utils.IMAGES):
            return inpt
        inpt = jitter(inpt, (0, 1, 2, 3) if params["contrast_before"] else (0, 2, 3, 1), F, **params)
        order = params["channel_permutation"]
        return inpt if order is None else F.permute_channels(inpt, order)


class RandomEqualize(ByFunction, classic.RandomEqualize):
    """Flattens the histogram of each channel, with the probability p."""

    _function = F.equalize


class RandomInvert(ByFunction, classic.RandomInvert):
    """Takes the negative, with the probability p."""

    _function = F.invert


class RandomPosterize(ByFunction, classic.RandomPosterize):
    """Keeps the highest bits of each value, with the probability p."""

    _function = F.posterize


class RandomSolarize(ByFunction, classic.RandomSolarize):
    """Inverts the values from a threshold up, with the probability p."""

    _function = F.solarize


class RandomAutocontrast(ByFunction, classic.RandomAutocontrast):
    """Stretches each channel to the full range, with the probability p."""

    _function = F.autocontrast


class RandomAdjustSharpness(ByFunction, classic.RandomAdjustSharpness):
    """Sharpens by a factor above 1 or blurs by one below, with the probability p."""

    _function = F.adjust_sharpness
