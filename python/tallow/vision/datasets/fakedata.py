"""Images of noise, for trying a program without data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow.random import Generator
from tallow.vision.datasets.vision import Transform, VisionDataset
from tallow.vision.transforms.functional import to_pil_image


class FakeData(VisionDataset):
    """Random Pillow images with random labels; a sample depends on its index alone."""

    def __init__(
        self,
        size: int = 1000,
        image_size: Sequence[int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Transform = None,
        target_transform: Transform = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size, self.num_classes, self.random_offset = size, image_size, num_classes, random_offset

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if index >= self.size:
            raise IndexError(f"index {index} is out of range for {self.size} images")
        generator = Generator().manual_seed(index + self.random_offset)
        noise = _core.randn(*self.image_size, generator=generator, device="cpu")
        label = _core.randint(self.num_classes, (1,), generator=generator, device="cpu")
        return self._transformed(to_pil_image(noise), int(label))

    def __len__(self) -> int:
        return self.size
