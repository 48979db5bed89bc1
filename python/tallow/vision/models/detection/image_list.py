"""A batch of images of different sizes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tallow._C import Tensor


@dataclass(eq=False)
class ImageList:
    """Images padded to one size, and the (height, width) of each before that."""

    tensors: Tensor
    image_sizes: list[tuple[int, int]]

    def to(self, device: Any) -> ImageList:
        """Returns the same on a device."""
        return ImageList(self.tensors.to(device), self.image_sizes)
