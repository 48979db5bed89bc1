"""From other kinds of image to v2's own."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from tallow._C import Tensor
from tallow.vision import tv_tensors
from tallow.vision.transforms._convert import planes


def to_image(inpt: Any) -> tv_tensors.Image:
    """Turns a Pillow image, an (H, W, C) array or a tensor into a `tv_tensors.Image` of the same values."""
    if not isinstance(inpt, np.ndarray | Image.Image | Tensor):
        raise TypeError(f"to_image takes a Pillow image, an array or a tensor, not {type(inpt).__name__}")
    return tv_tensors.Image(planes(inpt) if isinstance(inpt, np.ndarray) else inpt)
