"""Rotations and other warps. Each finds, for every pixel of the result, the point of the input that it shows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from PIL import Image

from tallow import _core
from tallow._C import Tensor
from tallow.functional import broadcast_tensors
from tallow.nn import functional
from tallow.vision.transforms._convert import (
    as_batch,
    from_floats,
    get_image_size,
    is_pillow,
    pil_to_tensor,
    to_pil_image,
)
from tallow.vision.transforms._geometry import (
    BILINEAR,
    NEAREST,
    InterpolationMode,
    pair,
    pil_modes_mapping,
    pillow_fill,
    tensor_fill,
)


def _sample(img: Tensor, grid: Tensor, interpolation: Any, fill: Any) -> Tensor:
    """Reads the image at a (H, W, 2) grid of points from -1 to 1; beyond that range lies `fill`."""
    mode = InterpolationMode(interpolation).value
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"tensors are warped with nearest or bilinear interpolation, not {mode}")

    def read(batch: Tensor) -> Any:
        return functional.grid_sample(batch, grid.to(batch).expand(len(batch), -1, -1, -1), mode, align_corners=False)

    batch = as_batch(img)
    if batch.numel() == 0:
        return img.new_empty(*img.shape[:-2], *grid.shape[:2])
    result = read(batch)
    if fill is not None:
        covered = read(_core.ones_like(batch[:1, :1]))
        result = result * covered + (1 - covered) * tensor_fill(fill, batch)
    return from_floats(result, img.dtype).reshape(*img.shape[:-2], *grid.shape[:2])


def _project(img: Tensor, matrix: Any, size: Any, origin: Any) -> Tensor:
    """Maps the centres of the pixels of a (width, height) result by a 2x3 matrix, in halves of the image's size."""
    x, y = (_core.arange(length, dtype=_core.float32) + (0.5 - start) for length, start in zip(size, origin))
    points = _core.stack(broadcast_tensors(x, y[:, None], x.new_ones(())), -1)
    halves = x.new_tensor(get_image_size(img)) / 2
    return points.matmul(x.new_tensor(np.asarray(matrix).tolist()).T / halves)


def inverse(center: Any, angle: float, translate: Any = (0, 0), scale: float = 1, shear: Any = (0, 0)) -> Any:
    """The 2x3 matrix that undoes shearing, rotating and scaling about `center`, followed by a translation."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    shear = pair(shear, "shear") if isinstance(shear, list | tuple) else (shear, 0)
    along_x, along_y = (math.tan(math.radians(degrees)) for degrees in shear)
    linear = np.array([[1, along_x], [0, 1]]) @ [[1, 0], [along_y, 1]] @ [[cos, sin], [-sin, cos]] / scale
    return np.column_stack([linear, (linear * -np.add(center, translate)).sum(1) + center])


def _from_middle(img: Tensor, center: Any) -> Any:
    return (0, 0) if center is None else np.subtract(center, np.divide(get_image_size(img), 2))


def _pillow_warp(img: Image.Image, method: Image.Transform, numbers: Any, interpolation: Any, fill: Any) -> Any:
    resample = pil_modes_mapping[InterpolationMode(interpolation)]
    return img.transform(img.size, method, numbers.ravel().tolist(), resample, fillcolor=pillow_fill(fill, img))


def affine(
    img: Any,
    angle: float,
    translate: Any,
    scale: float,
    shear: Any,
    interpolation: Any = NEAREST,
    fill: Any = None,
    center: Any = None,
) -> Any:
    """Shears, turns clockwise and scales about a centre, then shifts; angles are in degrees."""
    if scale <= 0 or len(translate) != 2:
        raise ValueError(f"affine needs a positive scale and two shifts, not {scale} and {translate}")
    size = get_image_size(img)
    middle = [length / 2 for length in size]
    if is_pillow(img):
        matrix = inverse(middle if center is None else center, angle, translate, scale, shear)
        return _pillow_warp(img, Image.Transform.AFFINE, matrix, interpolation, fill)
    matrix = inverse(_from_middle(img, center), angle, translate, scale, shear)
    return _sample(img, _project(img, matrix, size, middle), interpolation, fill)


def expanded(matrix: Any, size: Any) -> Any:
    """Returns the (width, height) that holds all of an image, given a matrix about its middle."""
    half = np.divide(size, 2)
    reach, middle = np.abs(matrix[:, :2]) @ half, matrix[:, 2] + half
    return (np.ceil((middle + reach).round(4)) - np.floor((middle - reach).round(4))).astype(int).tolist()


def rotate(
    img: Any, angle: float, interpolation: Any = NEAREST, expand: bool = False, center: Any = None, fill: Any = None
) -> Any:
    """Turns anticlockwise by degrees; `expand` makes the result large enough to hold all of it."""
    if is_pillow(img):
        resample = pil_modes_mapping[InterpolationMode(interpolation)]
        return img.rotate(angle, resample, expand, center, fillcolor=pillow_fill(fill, img))
    matrix, size = inverse(_from_middle(img, center), -angle), get_image_size(img)
    size = expanded(matrix, size) if expand else size
    return _sample(img, _project(img, matrix, size, [length / 2 for length in size]), interpolation, fill)


def projection(startpoints: Any, endpoints: Any) -> list[float]:
    """Returns the first eight numbers of the 3x3 matrix that takes four (x, y) end points back to their start."""
    if len(startpoints) != 4 or len(endpoints) != 4:
        raise ValueError(f"perspective needs four points and four more, not {len(startpoints)} and {len(endpoints)}")
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(equations, float), np.ravel(startpoints), rcond=None)[0]
    return [float(number) for number in solution.astype(np.float32)]


def perspective(img: Any, startpoints: Any, endpoints: Any, interpolation: Any = BILINEAR, fill: Any = None) -> Any:
    """Applies the projection that takes four (x, y) points to four others."""
    return project(img, projection(startpoints, endpoints), interpolation, fill)


def project(img: Any, coefficients: Any, interpolation: Any, fill: Any) -> Any:
    """Applies a projection, given as `projection` gives it."""
    solution = np.array(coefficients)
    if is_pillow(img):
        return _pillow_warp(img, Image.Transform.PERSPECTIVE, solution, interpolation, fill)
    size = get_image_size(img)
    depth = np.outer(np.divide(size, 2), [*solution[6:], 1])
    grid = _project(img, solution[:6].reshape(2, 3), size, (0, 0)) / _project(img, depth, size, (0, 0)) - 1
    return _sample(img, grid, interpolation, fill)


def elastic_transform(img: Any, displacement: Tensor, interpolation: Any = BILINEAR, fill: Any = None) -> Any:
    """Moves each pixel by a (1, H, W, 2) field, in which 2 is the image's whole width or height."""
    if is_pillow(img):
        return to_pil_image(elastic_transform(pil_to_tensor(img), displacement, interpolation, fill), img.mode)
    width, height = size = get_image_size(img)
    if not isinstance(displacement, Tensor):
        raise TypeError(f"displacement must be a tensor, not {type(displacement).__name__}")
    if displacement.shape != (1, height, width, 2):
        raise ValueError(f"displacement must have the shape {(1, height, width, 2)}, not {tuple(displacement.shape)}")
    grid = _project(img, np.eye(2, 3), size, (width / 2, height / 2))
    return _sample(img, grid.to(displacement.device) + displacement[0], interpolation, fill)
