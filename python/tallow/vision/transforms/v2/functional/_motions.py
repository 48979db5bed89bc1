"""What each geometric transform does to coordinates. Boxes and key points both follow from that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tallow import _core
from tallow._C import Tensor
from tallow.vision.transforms import _geometry, _warp
from tallow.vision.transforms.v2.functional import _outlines
from tallow.vision.tv_tensors import is_rotated_bounding_format


class Motion(NamedTuple):
    """A map of points (..., 2), and the (height, width) of the canvas that they end on."""

    move: Callable[[Tensor], Tensor]
    canvas_size: tuple[int, int]

    def points(self, keypoints: Tensor) -> tuple[Tensor, tuple[int, int]]:
        """Returns key points where they end, on the canvas or off it, and the canvas's size."""
        moved = self.move(keypoints.to(_core.promote_types(keypoints.dtype, _core.float32)))
        return moved.to(keypoints.dtype), self.canvas_size

    def boxes(self, boxes: Tensor, format: Any, clamping_mode: str | None) -> tuple[Tensor, tuple[int, int]]:
        """Returns the boxes around where their corners end, and the canvas's size."""
        if boxes.numel() == 0:
            return boxes, self.canvas_size
        outline = self.move(_outlines.corners(boxes, format))
        outline = _outlines.squared(outline) if is_rotated_bounding_format(format) else outline
        return _outlines.boxes_around(outline, format, self.canvas_size, clamping_mode).to(
            boxes.dtype
        ), self.canvas_size


def mirrored(boxes: Tensor, format: Any, canvas_size: Any, axis: int) -> Tensor:
    """Flips boxes along x (0) or y (1). Their edges lie between pixels."""
    if boxes.numel() == 0:
        return boxes
    outline = _outlines.corners(boxes, format)[..., [1, 0, 3, 2], :]
    outline[..., axis] = canvas_size[1 - axis] - outline[..., axis]
    return _outlines.boxes_around(outline, format, canvas_size, None).to(boxes.dtype)


def mirrored_points(keypoints: Tensor, canvas_size: Any, axis: int) -> Tensor:
    """Flips points along x (0) or y (1). They name pixels."""
    result = keypoints.clone()
    result[..., axis] = canvas_size[1 - axis] - 1 - keypoints[..., axis]
    return result


def crop(top: int, left: int, height: int, width: int) -> Motion:
    """Moves the origin to a rectangle's corner."""
    return Motion(lambda points: points - points.new_tensor([left, top]), (height, width))


def pad(canvas_size: Any, padding: Any, padding_mode: str) -> Motion:
    """Moves the origin outwards."""
    if padding_mode != "constant":
        raise ValueError(
            f"padding_mode={padding_mode!r} repeats parts of the image, which boxes and points cannot follow"
        )
    left, top, right, bottom = _geometry.borders(padding)
    return crop(-top, -left, canvas_size[0] + top + bottom, canvas_size[1] + left + right)


def resize(canvas_size: Any, size: Any, max_size: int | None = None) -> Motion:
    """Scales each axis."""
    height, width = _geometry.resized(canvas_size[0], canvas_size[1], size, max_size)
    factors = [width / canvas_size[1], height / canvas_size[0]]
    return Motion(lambda points: points * points.new_tensor(factors), (height, width))


def _projective(inverse: Any, canvas_size: Any) -> Motion:
    """Takes the first six or eight numbers of the 3x3 matrix that leads from the result back to the input."""
    numbers = np.eye(3).ravel()
    numbers[: np.size(inverse)] = np.ravel(inverse)
    scaled = np.linalg.inv(numbers.reshape(3, 3)).T
    forward = (scaled / (scaled[2, 2] or 1)).tolist()  # so that the origin's place is rounded only once

    def move(points: Tensor) -> Tensor:
        matrix = points.new_tensor(forward)
        moved = points[..., :1] * matrix[0] + points[..., 1:] * matrix[1] + matrix[2]
        return moved[..., :2] / moved[..., 2:]

    return Motion(move, tuple(canvas_size))


def affine(canvas_size: Any, angle: float, translate: Any, scale: float, shear: Any, center: Any) -> Motion:
    """Shears, turns clockwise and scales about a centre, then shifts."""
    center = np.divide(canvas_size[::-1], 2) if center is None else center
    return _projective(_warp.inverse(center, angle, translate, scale, shear), canvas_size)


def rotate(canvas_size: Any, angle: float, expand: bool, center: Any) -> Motion:
    """Turns anticlockwise; with `expand`, the turned canvas is pushed against the new one's upper and left edges."""
    turn = affine(canvas_size, -angle, (0, 0), 1, 0, center)
    if not expand:
        return turn
    height, width = canvas_size
    origin = turn.move(_core.tensor([[0, 0], [0, height], [width, height], [width, 0]], device="cpu").float()).amin(0)
    offset = (0, 0) if center is None else np.subtract(center, (width / 2, height / 2))
    columns, rows = _warp.expanded(_warp.inverse(offset, -angle), (width, height))
    if center is None and angle % 180 == 90:
        rows, columns = width, height
    return Motion(lambda points: turn.move(points) - origin.to(points), (rows, columns))


def coefficients_of(startpoints: Any, endpoints: Any, coefficients: Any) -> Any:
    """Returns a projection's eight numbers, given those or four points and their ends."""
    if [startpoints is None, endpoints is None] != [coefficients is not None] * 2:
        raise ValueError("perspective takes either startpoints and endpoints, or coefficients")
    if coefficients is not None and len(coefficients) != 8:
        raise ValueError(f"perspective takes 8 coefficients, not {len(coefficients)}")
    return _warp.projection(startpoints, endpoints) if coefficients is None else coefficients


def perspective(canvas_size: Any, startpoints: Any, endpoints: Any, coefficients: Any) -> Motion:
    """Projects."""
    return _projective(coefficients_of(startpoints, endpoints, coefficients), canvas_size)


def elastic(canvas_size: Any, displacement: Tensor, rounded: Callable[[Tensor], Tensor]) -> Motion:
    """Rounds each point to a pixel and moves it against the field there, which nearly undoes a smooth field."""
    height, width = canvas_size
    if displacement.shape != (1, height, width, 2):
        raise ValueError(f"displacement must have the shape {(1, height, width, 2)}, not {tuple(displacement.shape)}")

    def move(points: Tensor) -> Tensor:
        size = points.new_tensor([width, height])
        pixels = rounded(points).clamp(min=0).minimum(size - 1)
        return pixels - displacement.to(points)[0, pixels[..., 1].long(), pixels[..., 0].long()] * size / 2

    return Motion(move, (height, width))
