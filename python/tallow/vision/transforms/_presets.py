"""The preparation that published weights expect."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._base import ImageTransform

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ImageClassification(ImageTransform):
    """Resizes an image, cuts out its middle and normalises it."""

    def __init__(
        self,
        *,
        crop_size: int,
        resize_size: int = 256,
        mean: Any = IMAGENET_MEAN,
        std: Any = IMAGENET_STD,
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__(crop_size=[crop_size], resize_size=[resize_size], mean=list(mean), std=list(std))
        self.interpolation, self.antialias = F.InterpolationMode(interpolation), antialias

    def forward(self, img: Any) -> Tensor:
        img = F.center_crop(F.resize(img, self.resize_size, self.interpolation, None, self.antialias), self.crop_size)
        pixels = img if isinstance(img, Tensor) else F.pil_to_tensor(img)
        return F.normalize(F.convert_image_dtype(pixels), self.mean, self.std)
