"""The transform that ToImage and ToDtype have replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from tallow._caller import warn
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import Transform

__all__ = ["ToTensor"]


class ToTensor(Transform):
    """Turns Pillow images and (H, W, C) arrays into (C, H, W) tensors; bytes become floats from 0 to 1."""

    _transformed_types = (Image.Image, np.ndarray)

    def __init__(self) -> None:
        warn("v2.ToTensor is deprecated: use ToImage, then ToDtype(torch.float32, scale=True)")
        super().__init__()

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.to_tensor(inpt)
