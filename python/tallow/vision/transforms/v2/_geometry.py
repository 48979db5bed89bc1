"""The transforms that move pixels, and with them masks, boxes and points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow.vision import ops
from tallow.vision import transforms as classic
from tallow.vision.transforms import _warp
from tallow.vision.transforms._base import Arguments, Sometimes, below
from tallow.vision.transforms._geometry import BILINEAR, borders
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction, Transform
from tallow.vision.tv_tensors import BoundingBoxes, KeyPoints, wrap
from tallow.vision.tv_tensors._tv_tensor import plain

__all__ = [
    "CenterCrop",
    "ElasticTransform",
    "FiveCrop",
    "Pad",
    "RandomAffine",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomIoUCrop",
    "RandomPerspective",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
    "TenCrop",
]


def _between(bounds: Sequence[float]) -> Any:
    return bounds[0] + _core.rand(1, device="cpu") * (bounds[1] - bounds[0])


class RandomHorizontalFlip(ByFunction, classic.RandomHorizontalFlip):
    """Swaps left and right, with the probability p."""

    _function = F.horizontal_flip


class RandomVerticalFlip(ByFunction, classic.RandomVerticalFlip):
    """Swaps top and bottom, with the probability p."""

    _function = F.vertical_flip


class Resize(ByFunction, classic.Resize):
    """Resamples to (height, width), or so that the shorter side has one given length."""

    _function = F.resize

    def __init__(
        self, size: Any, interpolation: Any = BILINEAR, max_size: int | None = None, antialias: bool | None = True
    ) -> None:
        if size is None and not isinstance(max_size, int):
            raise ValueError(f"without a size, max_size must be a whole number, not {max_size}")
        super().__init__([size] if isinstance(size, int) else size, interpolation, max_size, antialias)


class CenterCrop(ByFunction, classic.CenterCrop):
    """Cuts out the middle, padding with zeros an image that is too small."""

    _function = F.center_crop


class RandomResizedCrop(ByFunction, classic.RandomResizedCrop):
    """Cuts out a rectangle of random area and shape, and resizes it."""

    _function, _looks_at = F.resized_crop, "size"


class _ManyCrops(ByFunction):
    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if _utils.has_any(flat_inputs, BoundingBoxes, KeyPoints):
            raise TypeError(f"{type(self).__name__} cannot share out boxes or key points among its crops")


class FiveCrop(_ManyCrops, classic.FiveCrop):
    """Cuts out the four corners and the middle."""

    _function = F.five_crop


class TenCrop(_ManyCrops, classic.TenCrop):
    """Cuts out the four corners and the middle, of the image and of its mirror image."""

    _function = F.ten_crop


class Pad(ByFunction, classic.Pad):
    """Adds borders: one width, (horizontal, vertical) or (left, top, right, bottom)."""

    _function = F.pad


class RandomZoomOut(ByFunction, Sometimes):
    """Puts the image at a random place on a canvas whose sides are longer by a random factor."""

    _function, _passed, _looks_at = F.pad, ("fill",), "size"

    def __init__(self, fill: Any = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5) -> None:
        if len(side_range) != 2 or not 1 <= side_range[0] <= side_range[1]:
            raise ValueError(f"side_range must be a pair (low, high) from 1 up, not {side_range}")
        super().__init__(p)
        self.fill, self.side_range = fill, side_range

    def _draw(self, img: Any) -> Arguments:
        factor = _between(self.side_range)
        spare = [int(length * factor) - length for length in img.shape[::-1]]
        left, top = (int(room * share) for room, share in zip(spare, _core.rand(2, device="cpu")))
        return {"padding": [left, top, spare[0] - left, spare[1] - top]}


class RandomRotation(ByFunction, classic.RandomRotation):
    """Turns by a random angle, in degrees."""

    _function = F.rotate


class RandomAffine(ByFunction, classic.RandomAffine):
    """Turns, shifts by fractions of the size, scales and shears, each by a random amount."""

    _function, _looks_at = F.affine, "size"


class RandomCrop(ByFunction, classic.RandomCrop):
    """Cuts out a rectangle of a given size at a random place, after padding if that is asked for."""

    _looks_at = "size"
    padding: Any

    @staticmethod
    def _corner(spare_rows: int, spare_columns: int) -> tuple[int, int]:
        return below(spare_rows + 1) if spare_rows else 0, below(spare_columns + 1) if spare_columns else 0

    def _draw(self, img: Any) -> Arguments:
        drawn = super()._draw(img)
        padding = [sum(widths) for widths in zip((0, 0, 0, 0), *map(borders, drawn["borders"]))]
        rectangle = dict(zip(("top", "left", "height", "width"), drawn["rectangle"]))
        return {"needs_crop": True, **rectangle, "needs_pad": any(padding), "padding": padding}

    def transform(self, inpt: Any, params: Any) -> Any:
        if params["needs_pad"]:
            inpt = self._call_kernel(F.pad, inpt, params["padding"], **self._settings(inpt))
        return self._call_kernel(F.crop, inpt, params["top"], params["left"], params["height"], params["width"])

    def __getstate__(self) -> dict[str, Any]:
        """torchvision's class holds its padding as (left, right, top, bottom)."""
        left, top, right, bottom = borders(self.padding or 0)
        return super().__getstate__() | {"padding": [left, right, top, bottom] if self.padding else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_fill" in state and self.padding:  # Tallow 0.1.0 saved no `_fill`, and the padding as it was given
            left, right, top, bottom = self.padding
            self.padding = [left, top, right, bottom]


class RandomPerspective(ByFunction, classic.RandomPerspective):
    """Pulls each corner inwards by a random amount, with the probability p."""

    _looks_at = "size"

    def _draw(self, img: Any) -> Arguments:
        return {"coefficients": _warp.projection(**super()._draw(img))}

    def transform(self, inpt: Any, params: Any) -> Any:
        return self._call_kernel(F.perspective, inpt, None, None, **self._settings(inpt), **params)


class ElasticTransform(ByFunction, classic.ElasticTransform):
    """Moves pixels by smooth noise: alpha sets how far, and sigma how smooth."""

    _function, _looks_at = F.elastic, "size"


class RandomIoUCrop(Transform):
    """Cuts out a rectangle that overlaps a box by a share drawn from `sampler_options` (Liu et al. 2016).

    Boxes whose centres it misses become zeros, which SanitizeBoundingBoxes then removes.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: list[float] | None = None,
        trials: int = 40,
    ) -> None:
        super().__init__()
        self.min_scale, self.max_scale, self.trials = min_scale, max_scale, trials
        self.min_aspect_ratio, self.max_aspect_ratio = min_aspect_ratio, max_aspect_ratio
        self.options = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0] if sampler_options is None else sampler_options

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if not (_utils.has_any(flat_inputs, BoundingBoxes) and _utils.has_any(flat_inputs, *_utils.IMAGES)):
            raise TypeError("RandomIoUCrop needs a sample with an image and BoundingBoxes")

    def _try(self, boxes: Any, height: int, width: int, least_overlap: float) -> Arguments:
        shares = self.min_scale + (self.max_scale - self.min_scale) * _core.rand(2, device="cpu")
        columns, rows = int(width * shares[0]), int(height * shares[1])
        if not rows or not self.min_aspect_ratio <= columns / rows <= self.max_aspect_ratio:
            return {}
        left, top = (
            int(room * share) for room, share in zip((width - columns, height - rows), _core.rand(2, device="cpu"))
        )
        crop, centres = boxes.new_tensor([[left, top, left + columns, top + rows]]), (boxes[:, :2] + boxes[:, 2:]) / 2
        within = ((crop[:, :2] < centres) & (centres < crop[:, 2:])).all(1)
        if not within.any() or ops.box_iou(boxes[within], crop).max() < least_overlap:
            return {}
        return {"top": top, "left": left, "height": rows, "width": columns, "is_within_crop_area": within}

    def make_params(self, flat_inputs: list[Any]) -> Any:
        height, width = _utils.query_size(flat_inputs)
        boxes = plain(F.convert_bounding_box_format(_utils.get_bounding_boxes(flat_inputs), new_format="XYXY"))
        while (least_overlap := self.options[below(len(self.options))]) < 1 and len(boxes):
            for _ in range(self.trials):
                if params := self._try(boxes, height, width, least_overlap):
                    return params
        return {}

    def transform(self, inpt: Any, params: Any) -> Any:
        if not params:
            return inpt
        result = self._call_kernel(F.crop, inpt, params["top"], params["left"], params["height"], params["width"])
        if isinstance(result, BoundingBoxes):
            return wrap(plain(result).masked_fill(~params["is_within_crop_area"][:, None], 0), like=result)
        return result


class _RandomSize(ByFunction):
    _function, _passed, _looks_at = F.resize, ("interpolation", "antialias"), "size"


class ScaleJitter(_RandomSize):
    """Resizes to fit into `target_size`, (width, height), times a random factor (Ghiasi et al. 2021)."""

    def __init__(
        self,
        target_size: tuple[int, int],
        scale_range: tuple[float, float] = (0.1, 2.0),
        interpolation: Any = BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__(target_size=target_size, scale_range=scale_range, interpolation=interpolation)
        self.antialias = antialias

    def _draw(self, img: Any) -> Arguments:
        height, width = img.shape
        factor = min(self.target_size[1] / height, self.target_size[0] / width) * _between(self.scale_range)
        return {"size": (int(height * factor), int(width * factor))}


class RandomShortestSize(_RandomSize):
    """Resizes so that the shorter side has one of some lengths, unless the longer would then exceed `max_size`."""

    def __init__(
        self, min_size: Any, max_size: int | None = None, interpolation: Any = BILINEAR, antialias: bool | None = True
    ) -> None:
        lengths = [min_size] if isinstance(min_size, int) else list(min_size)
        super().__init__(min_size=lengths, max_size=max_size, interpolation=interpolation, antialias=antialias)

    def _draw(self, img: Any) -> Arguments:
        factor = self.min_size[below(len(self.min_size))] / min(img.shape)
        factor = factor if self.max_size is None else min(factor, self.max_size / max(img.shape))
        return {"size": tuple(int(length * factor) for length in img.shape)}


class RandomResize(_RandomSize):
    """Resizes so that the shorter side has a random length from `min_size` up to, but without, `max_size`."""

    _looks_at = ""

    def __init__(
        self, min_size: int, max_size: int, interpolation: Any = BILINEAR, antialias: bool | None = True
    ) -> None:
        super().__init__(min_size=min_size, max_size=max_size, interpolation=interpolation, antialias=antialias)

    def _draw(self, img: Any) -> Arguments:
        return {"size": [self.min_size + below(self.max_size - self.min_size)]}
