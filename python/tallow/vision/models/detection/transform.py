"""How a detector prepares its images, and takes its results back to their sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models.detection._utils import Sample
from tallow.vision.models.detection.image_list import ImageList
from tallow.vision.models.detection.roi_heads import paste_masks_in_image
from tallow.vision.transforms._base import uniform
from tallow.vision.transforms._presets import IMAGENET_MEAN, IMAGENET_STD


def _ratios(original_size: Sequence[int], new_size: Sequence[int]) -> list[float]:
    return [new_size[1] / original_size[1], new_size[0] / original_size[0]]


def resize_boxes(boxes: Tensor, original_size: Sequence[int], new_size: Sequence[int]) -> Tensor:
    """Scales boxes from one (height, width) to another."""
    return boxes * boxes.new_tensor(_ratios(original_size, new_size) * 2, dtype=_core.float32)


def resize_keypoints(keypoints: Tensor, original_size: Sequence[int], new_size: Sequence[int]) -> Tensor:
    """Scales points (..., 3), which are x, y and visibility."""
    ratios = [*_ratios(original_size, new_size), 1.0][: keypoints.shape[-1]]
    return (keypoints * _core.tensor(ratios, device=keypoints.device)).to(keypoints.dtype)


def _resized(sample: Sample, original_size: Sequence[int], new_size: Sequence[int]) -> Sample:
    resizers = {"boxes": resize_boxes, "keypoints": resize_keypoints}
    return {
        key: resizers[key](part, original_size, new_size) if key in resizers else part for key, part in sample.items()
    }


class GeneralizedRCNNTransform(nn.Module):
    """Normalises images, resizes them with their targets, and pads them into one batch.

    The shorter side gets `min_size`, or in training one of several, unless the longer would exceed `max_size`.
    """

    def __init__(
        self,
        min_size: Any,
        max_size: int,
        image_mean: Any,
        image_std: Any,
        size_divisible: int = 32,
        fixed_size: tuple[int, int] | None = None,
        _skip_resize: bool = False,
    ) -> None:
        super().__init__()
        self.min_size, self.max_size = min_size if isinstance(min_size, list | tuple) else (min_size,), max_size
        self.image_mean = list(IMAGENET_MEAN) if image_mean is None else image_mean
        self.image_std = list(IMAGENET_STD) if image_std is None else image_std
        self.size_divisible, self.fixed_size, self._skip_resize = size_divisible, fixed_size, _skip_resize

    def normalize(self, image: Tensor) -> Tensor:
        """Subtracts the mean and divides by the deviation."""
        if not image.is_floating_point():
            raise TypeError(f"a detector takes images of floats from 0 to 1, not of {image.dtype}")
        mean, std = (
            _core.as_tensor(part, dtype=image.dtype, device=image.device) for part in (self.image_mean, self.image_std)
        )
        return (image - mean.view(-1, 1, 1)) / std.view(-1, 1, 1)

    def resize(self, image: Tensor, target: Sample | None = None) -> tuple[Tensor, Any]:
        """Resizes one image and its target."""
        if self.training and self._skip_resize:
            return image, target
        shorter = self.min_size[int(uniform(0, len(self.min_size))) if self.training else -1]
        old = image.shape[-2:]
        factor = min(shorter / min(old), self.max_size / max(old))
        size = [int(length * factor) for length in old] if self.fixed_size is None else self.fixed_size[::-1]
        target = target and _resized(target, old, size)
        if target and "masks" in target:
            target["masks"] = F.interpolate(target["masks"][:, None].float(), size)[:, 0].byte()
        return F.interpolate(image[None], size, mode="bilinear", align_corners=False)[0], target

    def batch_images(self, images: list[Tensor], size_divisible: int = 32) -> Tensor:
        """Pads below and to the right, to sides that are multiples of a number."""
        height, width = (
            -(-max(image.shape[axis] for image in images) // size_divisible) * size_divisible for axis in (1, 2)
        )
        return _core.stack([F.pad(image, (0, width - image.shape[2], 0, height - image.shape[1])) for image in images])

    def forward(self, images: Iterable[Tensor], targets: list[Sample] | None = None) -> tuple[ImageList, Any]:
        images = list(images)
        if any(image.ndim != 3 for image in images):
            raise ValueError(f"a detector takes images (C, H, W), not {[tuple(image.shape) for image in images]}")
        if targets is not None and len(targets) != len(images):
            raise ValueError(f"there are {len(images)} images, but {len(targets)} targets")
        pairs = [
            self.resize(self.normalize(image), targets[place] if targets else None)
            for place, image in enumerate(images)
        ]
        images, sizes = [image for image, _ in pairs], [(image.shape[1], image.shape[2]) for image, _ in pairs]
        return ImageList(self.batch_images(images, self.size_divisible), sizes), targets and [
            target for _, target in pairs
        ]

    def postprocess(
        self, result: list[Sample], image_shapes: list[tuple[int, int]], original_image_sizes: list[Any]
    ) -> list[Sample]:
        """Takes detections back to the images' own sizes, and pastes their masks there."""
        if self.training:
            return result
        result = [_resized(*each) for each in zip(result, image_shapes, original_image_sizes)]
        for found, size in zip(result, original_image_sizes):
            if "masks" in found:
                found["masks"] = paste_masks_in_image(found["masks"], found["boxes"], size)
        return result

    def __repr__(self) -> str:
        normalize = f"Normalize(mean={self.image_mean}, std={self.image_std})"
        resize = f"Resize(min_size={self.min_size}, max_size={self.max_size}, mode='bilinear')"
        return f"{type(self).__name__}(\n    {normalize}\n    {resize}\n)"
