"""The geometric kernels for boxes and key points. Those that change the canvas return its new size as well."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.vision.transforms._geometry import middle
from tallow.vision.transforms.v2.functional import _motions

_OnCanvas = tuple[Tensor, tuple[int, int]]
_Mode = str | None


def horizontal_flip_keypoints(keypoints: Tensor, canvas_size: Any) -> Tensor:
    """Swaps left and right."""
    return _motions.mirrored_points(keypoints, canvas_size, 0)


def horizontal_flip_bounding_boxes(bounding_boxes: Tensor, format: Any, canvas_size: Any) -> Tensor:
    """Swaps left and right."""
    return _motions.mirrored(bounding_boxes, format, canvas_size, 0)


def vertical_flip_keypoints(keypoints: Tensor, canvas_size: Any) -> Tensor:
    """Swaps top and bottom."""
    return _motions.mirrored_points(keypoints, canvas_size, 1)


def vertical_flip_bounding_boxes(bounding_boxes: Tensor, format: Any, canvas_size: Any) -> Tensor:
    """Swaps top and bottom."""
    return _motions.mirrored(bounding_boxes, format, canvas_size, 1)


def resize_keypoints(keypoints: Tensor, size: Any, canvas_size: Any, max_size: int | None = None) -> _OnCanvas:
    """Scales with the canvas."""
    return _motions.resize(canvas_size, size, max_size).points(keypoints)


def resize_bounding_boxes(
    bounding_boxes: Tensor,
    canvas_size: Any,
    size: Any,
    max_size: int | None = None,
    format: Any = "XYXY",
    clamping_mode: _Mode = "soft",
) -> _OnCanvas:
    """Scales with the canvas. Only rotated boxes can cross its edge by that, and so only they are clamped."""
    motion = _motions.resize(canvas_size, size, max_size)
    if motion.canvas_size == tuple(canvas_size):
        return bounding_boxes, canvas_size
    if bounding_boxes.shape[-1] == 4:  # whatever the format, its numbers are x and y by turns
        return motion.points(bounding_boxes.unflatten(-1, (2, 2)))[0].flatten(-2), motion.canvas_size
    return motion.boxes(bounding_boxes, format, clamping_mode)


def pad_keypoints(keypoints: Tensor, canvas_size: Any, padding: Any, padding_mode: str = "constant") -> _OnCanvas:
    """Adds borders."""
    return _motions.pad(canvas_size, padding, padding_mode).points(keypoints)


def pad_bounding_boxes(
    bounding_boxes: Tensor,
    format: Any,
    canvas_size: Any,
    padding: Any,
    padding_mode: str = "constant",
    clamping_mode: _Mode = "soft",
) -> _OnCanvas:
    """Adds borders."""
    return _motions.pad(canvas_size, padding, padding_mode).boxes(bounding_boxes, format, clamping_mode)


def crop_keypoints(keypoints: Tensor, top: int, left: int, height: int, width: int) -> _OnCanvas:
    """Cuts out a rectangle."""
    return _motions.crop(top, left, height, width).points(keypoints)


def crop_bounding_boxes(
    bounding_boxes: Tensor, format: Any, top: int, left: int, height: int, width: int, clamping_mode: _Mode = "soft"
) -> _OnCanvas:
    """Cuts out a rectangle."""
    return _motions.crop(top, left, height, width).boxes(bounding_boxes, format, clamping_mode)


def center_crop_keypoints(inpt: Tensor, canvas_size: Any, output_size: Any) -> _OnCanvas:
    """Cuts out the middle."""
    return crop_keypoints(inpt, *middle(canvas_size, output_size))


def center_crop_bounding_boxes(
    bounding_boxes: Tensor, format: Any, canvas_size: Any, output_size: Any, clamping_mode: _Mode = "soft"
) -> _OnCanvas:
    """Cuts out the middle."""
    return crop_bounding_boxes(bounding_boxes, format, *middle(canvas_size, output_size), clamping_mode)


def resized_crop_keypoints(keypoints: Tensor, top: int, left: int, height: int, width: int, size: Any) -> _OnCanvas:
    """Cuts out a rectangle and resizes it."""
    return resize_keypoints(crop_keypoints(keypoints, top, left, height, width)[0], size, (height, width))


def resized_crop_bounding_boxes(
    bounding_boxes: Tensor,
    format: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    clamping_mode: _Mode = "soft",
) -> _OnCanvas:
    """Cuts out a rectangle and resizes it."""
    cropped = crop_bounding_boxes(bounding_boxes, format, top, left, height, width, clamping_mode)
    return resize_bounding_boxes(*cropped, size, None, format, clamping_mode)


def affine_keypoints(
    keypoints: Tensor, canvas_size: Any, angle: float, translate: Any, scale: float, shear: Any, center: Any = None
) -> _OnCanvas:
    """Shears, turns clockwise, scales and shifts."""
    return _motions.affine(canvas_size, angle, translate, scale, shear, center).points(keypoints)


def affine_bounding_boxes(
    bounding_boxes: Tensor,
    format: Any,
    canvas_size: Any,
    angle: float,
    translate: Any,
    scale: float,
    shear: Any,
    center: Any = None,
    clamping_mode: _Mode = "soft",
) -> Tensor:
    """Shears, turns clockwise, scales and shifts."""
    motion = _motions.affine(canvas_size, angle, translate, scale, shear, center)
    return motion.boxes(bounding_boxes, format, clamping_mode)[0]


def rotate_keypoints(
    keypoints: Tensor, canvas_size: Any, angle: float, expand: bool = False, center: Any = None
) -> _OnCanvas:
    """Turns anticlockwise."""
    return _motions.rotate(canvas_size, angle, expand, center).points(keypoints)


def rotate_bounding_boxes(
    bounding_boxes: Tensor,
    format: Any,
    canvas_size: Any,
    angle: float,
    expand: bool = False,
    center: Any = None,
    clamping_mode: _Mode = "soft",
) -> _OnCanvas:
    """Turns anticlockwise."""
    return _motions.rotate(canvas_size, angle, expand, center).boxes(bounding_boxes, format, clamping_mode)


def perspective_keypoints(
    keypoints: Tensor, canvas_size: Any, startpoints: Any, endpoints: Any, coefficients: Any = None
) -> Tensor:
    """Projects."""
    return _motions.perspective(canvas_size, startpoints, endpoints, coefficients).points(keypoints)[0]


def perspective_bounding_boxes(
    bounding_boxes: Tensor,
    format: Any,
    canvas_size: Any,
    startpoints: Any,
    endpoints: Any,
    coefficients: Any = None,
    clamping_mode: _Mode = "soft",
) -> Tensor:
    """Projects."""
    motion = _motions.perspective(canvas_size, startpoints, endpoints, coefficients)
    return motion.boxes(bounding_boxes, format, clamping_mode)[0]


def elastic_keypoints(keypoints: Tensor, canvas_size: Any, displacement: Tensor) -> Tensor:
    """Follows a field of displacements."""
    return _motions.elastic(canvas_size, displacement, Tensor.floor).points(keypoints)[0]


def elastic_bounding_boxes(
    bounding_boxes: Tensor, format: Any, canvas_size: Any, displacement: Tensor, clamping_mode: _Mode = "soft"
) -> Tensor:
    """Follows a field of displacements."""
    return _motions.elastic(canvas_size, displacement, Tensor.ceil).boxes(bounding_boxes, format, clamping_mode)[0]
