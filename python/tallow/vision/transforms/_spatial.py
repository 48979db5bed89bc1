"""The transforms that move pixels."""

from __future__ import annotations

import math
import numbers
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._base import Arguments, ImageTransform, Sometimes, below, interval, log_uniform, uniform
from tallow.vision.transforms._geometry import BILINEAR, NEAREST, pair

_TRIES = 10  # at a random rectangle that fits
_RECTANGLE = ("top", "left", "height", "width")


def _size(size: Any) -> tuple[int, int]:
    height, width = pair(size, "size")
    return int(height), int(width)


def _center(center: Any) -> Any:
    if center is not None and len(center) != 2:
        raise ValueError(f"center must be a point (x, y), not {center}")
    return center


class Resize(ImageTransform):
    """Resamples to (height, width), or so that the shorter side has one given length."""

    _function, _passed = F.resize, ("size", "interpolation", "max_size", "antialias")

    def __init__(
        self, size: Any, interpolation: Any = BILINEAR, max_size: int | None = None, antialias: bool | None = True
    ) -> None:
        super().__init__(size=size, interpolation=interpolation, max_size=max_size, antialias=antialias)


class CenterCrop(ImageTransform):
    """Cuts out the middle, padding with zeros an image that is too small."""

    _function = F.center_crop

    def __init__(self, size: Any) -> None:
        super().__init__(size=_size(size))

    def _draw(self, img: Any) -> Arguments:
        return {"output_size": self.size}


class FiveCrop(ImageTransform):
    """Cuts out the four corners and the middle."""

    _function, _passed = F.five_crop, ("size",)

    def __init__(self, size: Any) -> None:
        super().__init__(size=_size(size))


class TenCrop(ImageTransform):
    """Cuts out the four corners and the middle, of the image and of its mirror image."""

    _function, _passed = F.ten_crop, ("size", "vertical_flip")

    def __init__(self, size: Any, vertical_flip: bool = False) -> None:
        super().__init__(size=_size(size), vertical_flip=vertical_flip)


class Pad(ImageTransform):
    """Adds borders: one width, (horizontal, vertical) or (left, top, right, bottom)."""

    _function, _passed = F.pad, ("padding", "fill", "padding_mode")

    def __init__(self, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> None:
        super().__init__(padding=padding, fill=fill, padding_mode=padding_mode)


class RandomHorizontalFlip(Sometimes):
    """Swaps left and right, with the probability p."""

    _function = F.hflip


class RandomVerticalFlip(Sometimes):
    """Swaps top and bottom, with the probability p."""

    _function = F.vflip


def _pad_and_crop(img: Any, borders: list[Any], rectangle: Any, fill: Any, padding_mode: str) -> Any:
    for border in borders:
        img = F.pad(img, border, fill, padding_mode)
    return F.crop(img, *rectangle)


class RandomCrop(ImageTransform):
    """Cuts out a rectangle of a given size at a random place, after padding if that is asked for."""

    _function, _passed = _pad_and_crop, ("fill", "padding_mode")

    def __init__(
        self, size: Any, padding: Any = None, pad_if_needed: bool = False, fill: Any = 0, padding_mode: str = "constant"
    ) -> None:
        super().__init__(size=_size(size), padding=padding, pad_if_needed=pad_if_needed, fill=fill)
        self.padding_mode = padding_mode

    @staticmethod
    def _corner(spare_rows: int, spare_columns: int) -> tuple[int, int]:
        return (below(spare_rows + 1), below(spare_columns + 1)) if spare_rows or spare_columns else (0, 0)

    @classmethod
    def _place(cls, height: int, width: int, size: Any) -> tuple[int, int, int, int]:
        rows, columns = size
        if rows > height or columns > width:
            raise ValueError(f"a crop of {(rows, columns)} does not fit into an image of {(height, width)}")
        return *cls._corner(height - rows, width - columns), rows, columns

    @classmethod
    def get_params(cls, img: Any, output_size: Any) -> tuple[int, int, int, int]:
        """Draws (top, left, height, width)."""
        _, height, width = F.get_dimensions(img)
        return cls._place(height, width, output_size)

    def _draw(self, img: Any) -> Arguments:
        _, height, width = F.get_dimensions(img)
        borders = []
        if self.padding is not None:
            widths: list[Any] = [self.padding] if isinstance(self.padding, numbers.Number) else list(self.padding)
            left, top, right, bottom = (widths * 4)[:4]
            height, width, borders = height + top + bottom, width + left + right, [self.padding]
        rows, columns = max(self.size[0] - height, 0), max(self.size[1] - width, 0)
        if self.pad_if_needed and (rows or columns):
            height, width, borders = height + 2 * rows, width + 2 * columns, [*borders, (columns, rows)]
        return {"borders": borders, "rectangle": self._place(height, width, self.size)}


class RandomResizedCrop(ImageTransform):
    """Cuts out a rectangle of random area and shape, and resizes it."""

    _function, _passed = F.resized_crop, ("size", "interpolation", "antialias")

    def __init__(
        self,
        size: Any,
        scale: Any = (0.08, 1.0),
        ratio: Any = (3 / 4, 4 / 3),
        interpolation: Any = BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__(size=_size(size), scale=scale, ratio=ratio, interpolation=interpolation, antialias=antialias)

    @staticmethod
    def get_params(img: Any, scale: Any, ratio: Any) -> tuple[int, int, int, int]:
        """Draws (top, left, height, width); if nothing fits, takes the middle."""
        _, height, width = F.get_dimensions(img)
        for _ in range(_TRIES):
            area, aspect = height * width * uniform(*scale), log_uniform(ratio)
            rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
            if 0 < rows <= height and 0 < columns <= width:
                return below(height - rows + 1), below(width - columns + 1), rows, columns
        rows, columns = min(height, round(width / min(ratio))), min(width, round(height * max(ratio)))
        return (height - rows) // 2, (width - columns) // 2, rows, columns

    def _draw(self, img: Any) -> Arguments:
        return dict(zip(_RECTANGLE, self.get_params(img, self.scale, self.ratio)))


class RandomRotation(ImageTransform):
    """Turns by a random angle, in degrees."""

    _function, _passed = F.rotate, ("interpolation", "expand", "center", "fill")

    def __init__(
        self, degrees: Any, interpolation: Any = NEAREST, expand: bool = False, center: Any = None, fill: Any = 0
    ) -> None:
        super().__init__(degrees=list(interval("degrees", degrees)), interpolation=interpolation, expand=expand)
        self.center, self.fill = _center(center), self._given(fill)

    @staticmethod
    def get_params(degrees: Any) -> float:
        """Draws the angle."""
        return uniform(*degrees)

    def _draw(self, img: Any) -> Arguments:
        return {"angle": self.get_params(self.degrees)}


class RandomAffine(ImageTransform):
    """Turns, shifts by fractions of the size, scales and shears, each by a random amount."""

    _function, _passed = F.affine, ("interpolation", "fill", "center")

    def __init__(
        self,
        degrees: Any,
        translate: Any = None,
        scale: Any = None,
        shear: Any = None,
        interpolation: Any = NEAREST,
        fill: Any = 0,
        center: Any = None,
    ) -> None:
        if not isinstance(translate, list | tuple | None) or not isinstance(scale, list | tuple | None):
            raise TypeError(f"translate and scale must be pairs or None, not {translate!r} and {scale!r}")
        if scale is not None and (len(scale) != 2 or min(scale) <= 0):
            raise ValueError(f"scale must be two positive numbers, not {scale}")
        if translate is not None and (len(translate) != 2 or not all(0 <= part <= 1 for part in translate)):
            raise ValueError(f"translate must be two fractions from 0 to 1, not {translate}")
        if shear is not None and not (isinstance(shear, list | tuple) and len(shear) == 4):
            shear = list(interval("shear", shear))
        super().__init__(degrees=list(interval("degrees", degrees)), translate=translate, scale=scale, shear=shear)
        self.interpolation, self.fill, self.center = interpolation, self._given(fill), _center(center)

    @staticmethod
    def get_params(degrees: Any, translate: Any, scale_ranges: Any, shears: Any, img_size: Any) -> tuple[Any, ...]:
        """Draws (angle, shifts, scale, shears) for an image of (width, height)."""
        angle = uniform(*degrees)
        reaches = [part * length for part, length in zip(translate or (), img_size)]
        shifts = tuple(round(uniform(-reach, reach)) for reach in reaches) or (0, 0)
        scale = uniform(*scale_ranges) if scale_ranges else 1.0
        return angle, shifts, scale, tuple(uniform(*shears[i : i + 2]) if (shears or [])[i:] else 0.0 for i in (0, 2))

    def _draw(self, img: Any) -> Arguments:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        return dict(zip(("angle", "translate", "scale", "shear"), drawn))


class RandomPerspective(Sometimes):
    """Pulls each corner inwards by a random amount, with the probability p."""

    _function, _passed = F.perspective, ("interpolation", "fill")

    def __init__(
        self, distortion_scale: float = 0.5, p: float = 0.5, interpolation: Any = BILINEAR, fill: Any = 0
    ) -> None:
        if not 0 <= distortion_scale <= 1:
            raise ValueError(f"distortion_scale must be from 0 to 1, not {distortion_scale}")
        super().__init__(p)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, self._given(fill)

    @staticmethod
    def get_params(width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """Returns the corners, clockwise from the top left, and draws where they go."""

        def inwards(far: int, length: int) -> int:
            choices = int(distortion_scale * (length // 2)) + 1
            return far * (length - choices) + below(choices)

        corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
        moved = [[inwards(x, width), inwards(y, height)] for x, y in corners]
        return [[x * (width - 1), y * (height - 1)] for x, y in corners], moved

    def _draw(self, img: Any) -> Arguments:
        _, height, width = F.get_dimensions(img)
        return dict(zip(("startpoints", "endpoints"), self.get_params(width, height, self.distortion_scale)))


class ElasticTransform(ImageTransform):
    """Moves pixels by smooth noise: alpha sets how far, and sigma how smooth."""

    _function, _passed = F.elastic_transform, ("interpolation", "fill")

    def __init__(self, alpha: Any = 50.0, sigma: Any = 5.0, interpolation: Any = BILINEAR, fill: Any = 0) -> None:
        super().__init__(alpha=pair(alpha, "alpha"), sigma=pair(sigma, "sigma"), interpolation=interpolation, fill=fill)

    @staticmethod
    def get_params(alpha: Any, sigma: Any, size: Any) -> Tensor:
        """Draws a (1, H, W, 2) field of displacements."""
        fields = []
        for reach, spread, length in zip(alpha, sigma, size[::-1]):
            noise = _core.rand(1, *size) * 2 - 1
            noise = F.gaussian_blur(noise, int(8 * spread + 1) | 1, sigma) if spread > 0 else noise
            fields.append(noise * reach / length)
        return _core.stack(fields, -1)

    def _draw(self, img: Any) -> Arguments:
        return {"displacement": self.get_params(self.alpha, self.sigma, F.get_dimensions(img)[1:])}


class RandomErasing(Sometimes):
    """Covers a random rectangle of a tensor with a value, or with noise if that is "random"."""

    _function, _passed = F.erase, ("inplace",)

    def __init__(
        self, p: float = 0.5, scale: Any = (0.02, 0.33), ratio: Any = (0.3, 3.3), value: Any = 0, inplace: bool = False
    ) -> None:
        if not isinstance(value, numbers.Number | str | list | tuple):
            raise TypeError(f"value must be a number, one for each channel, or 'random', not {value!r}")
        if not isinstance(scale, list | tuple) or not isinstance(ratio, list | tuple):
            raise TypeError(f"scale and ratio must be pairs (low, high), not {scale!r} and {ratio!r}")
        if scale[0] < 0 or scale[1] > 1:
            raise ValueError(f"scale must be fractions of the area, from 0 to 1, not {scale}")
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value must be a number, one for each channel, or 'random', not {value!r}")
        super().__init__(p)
        self.scale, self.ratio, self.value, self.inplace = scale, ratio, value, inplace

    @staticmethod
    def get_params(img: Any, scale: Any, ratio: Any, value: Any = None) -> tuple[int, int, int, int, Tensor]:
        """Draws (top, left, height, width, cover); if nothing fits, the rectangle is empty."""
        channels, height, width = F.get_dimensions(img)
        for _ in range(_TRIES):
            area, aspect = height * width * uniform(*scale), log_uniform(ratio)
            rows, columns = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
            if rows < height and columns < width:
                cover = _core.randn(channels, rows, columns) if value is None else _core.tensor(value).view(-1, 1, 1)
                return below(height - rows + 1), below(width - columns + 1), rows, columns, cover
        return 0, 0, 0, 0, _core.zeros(())

    def _draw(self, img: Any) -> Arguments:
        value = None if isinstance(self.value, str) else self.value
        if isinstance(value, list | tuple) and len(value) not in (1, channels := F.get_image_num_channels(img)):
            raise ValueError(f"value has {len(value)} numbers, but the image has {channels} channels")
        return dict(zip("ijhwv", self.get_params(img, self.scale, self.ratio, value)))
