"""Filters, changes of dtype and range, and the removal of boxes and points that are of no use."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.vision.transforms import functional as classic
from tallow.vision.transforms.v2.functional import _outlines
from tallow.vision.transforms.v2.functional._meta import described, like
from tallow.vision.transforms.v2.functional._utils import for_kinds
from tallow.vision.tv_tensors import BoundingBoxes, KeyPoints, is_rotated_bounding_format
from tallow.vision.tv_tensors._tv_tensor import plain


def gaussian_noise_image(inpt: Any, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> Tensor:
    """Adds normal noise to floats or bytes; the mean and sigma are fractions of full brightness."""
    if not isinstance(inpt, Tensor) or not (inpt.is_floating_point() or inpt.dtype == _core.uint8) or sigma < 0:
        raise ValueError("gaussian_noise takes a tensor of floats or bytes, and a sigma that is not negative")
    if inpt.is_floating_point():
        noisy = inpt + (mean + _core.randn_like(inpt) * sigma)
        return noisy.clamp(0, 1) if clip else noisy
    noisy = inpt + (mean * 255 + _core.randn_like(inpt, dtype=_core.float32) * (sigma * 255)).short()
    return (noisy.clamp(0, 255) if clip else noisy).byte()


def to_dtype_image(inpt: Tensor, dtype: _core.dtype = _core.float32, scale: bool = False) -> Tensor:
    """Changes the type, and with `scale` the range of an image's values too."""
    return classic.convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)


def _cast(inpt: Tensor, dtype: _core.dtype = _core.float32) -> Tensor:
    return inpt.to(dtype)


def convert_image_dtype(image: Tensor, dtype: _core.dtype = _core.float32) -> Tensor:
    """Changes the type and scales the values with it."""
    return classic.convert_image_dtype(image, dtype)


def sanitize_bounding_boxes(
    bounding_boxes: Tensor, format: Any = None, canvas_size: Any = None, min_size: float = 1.0, min_area: float = 1.0
) -> tuple[Any, Tensor]:
    """Returns the boxes that are large enough and lie on the canvas, and a mask that tells which those are."""
    format, (height, width) = described(bounding_boxes, BoundingBoxes, format=format, canvas_size=canvas_size)
    boxes = plain(bounding_boxes)
    if is_rotated_bounding_format(format):
        outline, sides = _outlines.corners(boxes, format), _outlines.converted(boxes, format, "XYWHR")[:, 2:4]
    else:
        outline = _outlines.converted(boxes, format, "XYXY").unflatten(-1, (2, 2))
        sides = outline[:, 1] - outline[:, 0]
    inside = ((outline >= 0) & (outline <= outline.new_tensor([width, height]))).flatten(1).all(1)
    valid = inside & (sides >= min_size).all(1) & (sides[:, 0] * sides[:, 1] >= min_area)
    return like(boxes[valid], bounding_boxes), valid


def sanitize_keypoints(key_points: Tensor, canvas_size: Any = None) -> tuple[Any, Tensor]:
    """Returns the rows whose points all lie on the canvas, and a mask that tells which those are."""
    ((height, width),) = described(key_points, KeyPoints, canvas_size=canvas_size)
    points = plain(key_points)
    valid = ((points >= 0) & (points < points.new_tensor([width, height]))).flatten(1).all(1)
    return like(points[valid], key_points), valid


gaussian_blur_image = gaussian_blur_video = classic.gaussian_blur
normalize_image = normalize_video = classic.normalize
gaussian_noise_video, to_dtype_video = gaussian_noise_image, to_dtype_image

gaussian_blur = for_kinds("gaussian_blur", gaussian_blur_image)
gaussian_noise = for_kinds("gaussian_noise", gaussian_noise_image)
normalize = for_kinds("normalize", normalize_image)
to_dtype = for_kinds("to_dtype", to_dtype_image, _cast, _cast, _cast)
