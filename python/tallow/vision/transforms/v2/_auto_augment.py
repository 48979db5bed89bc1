"""The learned and random augmentations, for samples. They take other draws than the classic ones in a few places."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow.vision import transforms as classic
from tallow.vision.transforms._base import Arguments
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction
from tallow.vision.transforms.v2.functional._meta import like
from tallow.vision.tv_tensors import BoundingBoxes, KeyPoints, Mask

__all__ = ["AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide"]


class _AutoAugmentBase(ByFunction):
    _looks_at, _white = "size", 1

    def _is_negative(self) -> bool:
        return bool(_core.rand(()) <= 0.5)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if _utils.has_any(flat_inputs, BoundingBoxes, KeyPoints):
            raise TypeError(f"{type(self).__name__} takes images, and no boxes or key points")

    def transform(self, inpt: Any, params: Any) -> Any:
        if not _utils.check_type(inpt, (*_utils.IMAGES, Mask)):
            return inpt
        return like(type(self)._function(inpt, **self._settings(inpt), **params, F=F), inpt)


class AutoAugment(_AutoAugmentBase, classic.AutoAugment):
    """Applies one of the 25 pairs of operations of a learned policy."""

    def _draw(self, img: Any) -> Arguments:
        return {"steps": [self._step(img, name, level, 10) for name, p, level in self._pair() if _core.rand(()) <= p]}


class RandAugment(_AutoAugmentBase, classic.RandAugment):
    """Applies some operations chosen at random, all at one level of magnitude (Cubuk et al. 2020)."""


class TrivialAugmentWide(_AutoAugmentBase, classic.TrivialAugmentWide):
    """Applies one operation chosen at random, at a random level of a wide scale (Müller and Hutter 2021)."""


class AugMix(_AutoAugmentBase, classic.AugMix):
    """Blends an image with several copies that went through random chains of operations (Hendrycks et al. 2019)."""

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt if isinstance(inpt, Mask) else super().transform(inpt, params)
