"""Transforms from one kind of image to another."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from tallow.vision import tv_tensors
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import Transform
from tallow.vision.tv_tensors._tv_tensor import plain

__all__ = ["PILToTensor", "ToImage", "ToPILImage", "ToPureTensor"]


class ToImage(Transform):
    """Turns Pillow images, arrays and tensors into `tv_tensors.Image`, keeping their values."""

    _transformed_types = (F.is_pure_tensor, Image.Image, np.ndarray)

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.to_image(inpt)


class PILToTensor(Transform):
    """Turns Pillow images into (C, H, W) tensors of the same values."""

    _transformed_types = (Image.Image,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.pil_to_tensor(inpt)


class ToPILImage(Transform):
    """Turns (C, H, W) tensors and (H, W, C) arrays into Pillow images."""

    _transformed_types = (F.is_pure_tensor, tv_tensors.Image, np.ndarray)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.to_pil_image(plain(inpt), self.mode)


class ToPureTensor(Transform):
    """Turns `tv_tensors` into plain tensors."""

    _transformed_types = (tv_tensors.TVTensor,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return plain(inpt)
