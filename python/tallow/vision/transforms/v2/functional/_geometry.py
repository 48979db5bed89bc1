"""The functions that move pixels, and with them masks, boxes and points. A mask is read at its nearest pixel."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.vision._paths import save_under
from tallow.vision.transforms import _warp
from tallow.vision.transforms import functional as classic
from tallow.vision.transforms._convert import is_pillow
from tallow.vision.transforms._geometry import BILINEAR, NEAREST, InterpolationMode, resized
from tallow.vision.transforms.v2.functional import _coordinates, _motions
from tallow.vision.transforms.v2.functional._coordinates import *  # noqa: F403
from tallow.vision.transforms.v2.functional._utils import Kernel, for_kinds


def resize_image(
    img: Any, size: Any, interpolation: Any = BILINEAR, max_size: int | None = None, antialias: bool | None = True
) -> Any:
    """Resamples to (height, width), or so that the shorter side has one given length.

    On the CPU, bytes are smoothed as Pillow does it, rounding after each axis.
    """
    mode = InterpolationMode(interpolation)
    if is_pillow(img):
        if antialias is False:
            warn("Pillow always antialiases, so antialias=False has no effect on its images")
    elif (
        antialias
        and mode.value in ("bilinear", "bicubic", "lanczos")
        and img.dtype == _core.uint8
        and img.is_cpu
        and img.numel()
    ):
        size = resized(img.shape[-2], img.shape[-1], size, max_size)
        if size == img.shape[-2:]:
            return img
        planes = map(Image.fromarray, img.reshape(-1, *img.shape[-2:]).numpy())
        result = _core.from_numpy(np.stack([classic.resize(plane, size, mode) for plane in planes]))
        return result.view(*img.shape[:-2], *size)
    return classic.resize(img, size, mode, max_size, antialias)


def resize_mask(mask: Tensor, size: Any, max_size: int | None = None) -> Any:
    """Resamples."""
    return classic.resize(mask, size, NEAREST, max_size)


def resized_crop_image(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Cuts out a rectangle and resizes it."""
    return resize_image(classic.crop(img, top, left, height, width), size, interpolation, None, antialias)


def resized_crop_mask(mask: Tensor, top: int, left: int, height: int, width: int, size: Any) -> Any:
    """Cuts out a rectangle and resizes it."""
    return resize_mask(classic.crop(mask, top, left, height, width), size)


def pad_mask(mask: Tensor, padding: Any, fill: Any = None, padding_mode: str = "constant") -> Any:
    """Adds borders."""
    if isinstance(fill, list | tuple):
        raise ValueError(f"a mask is padded with one label, not with {fill}; give fill as a dict by type")
    return classic.pad(mask, padding, fill, padding_mode)


def affine_mask(
    mask: Tensor, angle: float, translate: Any, scale: float, shear: Any, fill: Any = None, center: Any = None
) -> Any:
    """Shears, turns clockwise, scales and shifts."""
    return classic.affine(mask, angle, translate, scale, shear, NEAREST, fill, center)


def rotate_image(
    img: Any, angle: float, interpolation: Any = NEAREST, expand: bool = False, center: Any = None, fill: Any = None
) -> Any:
    """Turns anticlockwise by degrees. Quarter turns that lose no pixel move them exactly."""
    if not is_pillow(img) and center is None and angle % 90 == 0:
        turns = int(angle // 90) % 4
        if turns % 2 == 0 or expand or img.shape[-1] == img.shape[-2]:
            return img.rot90(turns, (-2, -1)) if turns else img.clone()
    return classic.rotate(img, angle, interpolation, expand, center, fill)


def rotate_mask(mask: Tensor, angle: float, expand: bool = False, center: Any = None, fill: Any = None) -> Any:
    """Turns anticlockwise."""
    return rotate_image(mask, angle, NEAREST, expand, center, fill)


def perspective_image(
    img: Any,
    startpoints: Any,
    endpoints: Any,
    interpolation: Any = BILINEAR,
    fill: Any = None,
    coefficients: Any = None,
) -> Any:
    """Applies the projection that takes four (x, y) points to four others, or the one with eight coefficients."""
    return _warp.project(img, _motions.coefficients_of(startpoints, endpoints, coefficients), interpolation, fill)


def perspective_mask(mask: Tensor, startpoints: Any, endpoints: Any, fill: Any = None, coefficients: Any = None) -> Any:
    """Projects."""
    return perspective_image(mask, startpoints, endpoints, NEAREST, fill, coefficients)


def elastic_mask(mask: Tensor, displacement: Tensor, fill: Any = None) -> Any:
    """Follows a field of displacements."""
    return classic.elastic_transform(mask, displacement, NEAREST, fill)


def _coordinate_kernels(name: str) -> tuple[Kernel, Kernel]:
    boxes, points = f"{name}_bounding_boxes", f"{name}_keypoints"
    save_under(__name__, boxes, points)
    return getattr(_coordinates, boxes), getattr(_coordinates, points)


affine_image = affine_video = classic.affine
center_crop_image = center_crop_video = center_crop_mask = classic.center_crop
crop_image = crop_video = crop_mask = classic.crop
elastic_image = elastic_video = classic.elastic_transform
five_crop_image = five_crop_video = classic.five_crop
horizontal_flip_image = horizontal_flip_video = horizontal_flip_mask = classic.hflip
pad_image = pad_video = classic.pad
ten_crop_image = ten_crop_video = classic.ten_crop
vertical_flip_image = vertical_flip_video = vertical_flip_mask = classic.vflip
perspective_video, rotate_video = perspective_image, rotate_image
resize_video, resized_crop_video = resize_image, resized_crop_image

affine = for_kinds("affine", affine_image, affine_mask, *_coordinate_kernels("affine"))
center_crop = for_kinds("center_crop", center_crop_image, center_crop_mask, *_coordinate_kernels("center_crop"))
crop = for_kinds("crop", crop_image, crop_mask, *_coordinate_kernels("crop"))
elastic = elastic_transform = for_kinds("elastic", elastic_image, elastic_mask, *_coordinate_kernels("elastic"))
five_crop = for_kinds("five_crop", five_crop_image, five_crop_image)
horizontal_flip = hflip = for_kinds(
    "horizontal_flip", horizontal_flip_image, horizontal_flip_mask, *_coordinate_kernels("horizontal_flip")
)
pad = for_kinds("pad", pad_image, pad_mask, *_coordinate_kernels("pad"))
perspective = for_kinds("perspective", perspective_image, perspective_mask, *_coordinate_kernels("perspective"))
resize = for_kinds("resize", resize_image, resize_mask, *_coordinate_kernels("resize"))
resized_crop = for_kinds("resized_crop", resized_crop_image, resized_crop_mask, *_coordinate_kernels("resized_crop"))
rotate = for_kinds("rotate", rotate_image, rotate_mask, *_coordinate_kernels("rotate"))
ten_crop = for_kinds("ten_crop", ten_crop_image, ten_crop_image)
vertical_flip = vflip = for_kinds(
    "vertical_flip", vertical_flip_image, vertical_flip_mask, *_coordinate_kernels("vertical_flip")
)
