"""The preparation that published weights expect."""

from __future__ import annotations

from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._base import ImageTransform

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _floats(img: Any) -> Tensor:
    return F.convert_image_dtype(img if isinstance(img, Tensor) else F.pil_to_tensor(img))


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
        return F.normalize(_floats(img), self.mean, self.std)


class ObjectDetection(nn.Module):
    """Gives floats from 0 to 1; a detector resizes and normalises by itself."""

    def forward(self, img: Any) -> Tensor:
        return _floats(img)


class SemanticSegmentation(ImageTransform):
    """Resizes an image and normalises it."""

    def __init__(
        self,
        *,
        resize_size: int | None,
        mean: Any = IMAGENET_MEAN,
        std: Any = IMAGENET_STD,
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__(resize_size=resize_size and [resize_size], mean=list(mean), std=list(std))
        self.interpolation, self.antialias = interpolation, antialias

    def forward(self, img: Any) -> Tensor:
        img = F.resize(img, self.resize_size, self.interpolation, None, self.antialias) if self.resize_size else img
        return F.normalize(_floats(img), self.mean, self.std)
