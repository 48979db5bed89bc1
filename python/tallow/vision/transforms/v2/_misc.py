"""Filters, changes of dtype and range, and the removal of boxes and points that are of no use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PIL import Image

from tallow._C import Tensor
from tallow._caller import warn
from tallow.vision import transforms as classic
from tallow.vision import tv_tensors
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction, Transform, leaves, map_leaves, one_sample
from tallow.vision.transforms.v2.functional._meta import like
from tallow.vision.tv_tensors import BoundingBoxes, KeyPoints, Mask
from tallow.vision.tv_tensors._tv_tensor import plain

__all__ = [
    "ConvertImageDtype",
    "GaussianBlur",
    "GaussianNoise",
    "Identity",
    "Lambda",
    "LinearTransformation",
    "Normalize",
    "SanitizeBoundingBoxes",
    "SanitizeKeyPoints",
    "ToDtype",
]


class Identity(Transform):
    """Changes nothing."""

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt


class Lambda(Transform):
    """Applies a function to the items of some types, or to all."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt


class _OfTensorImages(ByFunction):
    """Applies the classic function to the sample's images, which must be tensors."""

    def transform(self, inpt: Any, params: Any) -> Any:
        if isinstance(inpt, Image.Image):
            raise TypeError(f"{type(self).__name__} takes tensors, not Pillow images; apply ToImage first")
        if not _utils.check_type(inpt, _utils.IMAGES):
            return inpt
        return like(type(self)._function(plain(inpt), **self._settings(inpt)), inpt)


class LinearTransformation(_OfTensorImages, classic.LinearTransformation):
    """Subtracts a vector from the flattened image and multiplies it by a square matrix, as whitening does."""


class ConvertImageDtype(_OfTensorImages, classic.ConvertImageDtype):
    """Changes an image's type and scales its values with it."""


class Normalize(ByFunction, classic.Normalize):
    """Subtracts a mean from each channel and divides it by a standard deviation."""

    _function = F.normalize


class GaussianBlur(ByFunction, classic.GaussianBlur):
    """Blurs with a Gaussian whose deviation is drawn from a range."""

    _function = F.gaussian_blur


class GaussianNoise(ByFunction):
    """Adds normal noise to images of bytes, or of floats from 0 to 1."""

    _function, _passed = F.gaussian_noise, ("mean", "sigma", "clip")

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        super().__init__(mean=mean, sigma=sigma, clip=clip)


class ToDtype(Transform):
    """Changes the type of images, or of each kind of tensor as a dict says; `scale` changes an image's range too."""

    _transformed_types = (Tensor,)

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        super().__init__()
        if isinstance(dtype, dict) and Tensor in dtype and (tv_tensors.Image in dtype or tv_tensors.Video in dtype):
            warn("beside an Image or a Video, a plain tensor counts as a label and keeps its dtype")
        self.dtype, self.scale = dtype, scale

    def transform(self, inpt: Any, params: Any) -> Any:
        if not isinstance(self.dtype, dict):
            dtype = self.dtype if _utils.check_type(inpt, _utils.IMAGES) else None
        elif type(inpt) in self.dtype or "others" in self.dtype:
            dtype = self.dtype.get(type(inpt), self.dtype.get("others"))
        else:
            raise ValueError(f"{self.dtype} has no entry for {type(inpt).__name__}, and none for 'others'")
        if dtype is None and self.scale and _utils.check_type(inpt, _utils.IMAGES):
            warn(f"scale=True has no effect on {type(inpt).__name__}, for which ToDtype has no dtype")
        return inpt if dtype is None else self._call_kernel(F.to_dtype, inpt, dtype, self.scale)


class _Sanitize(Transform):
    """Drops the objects that `_valid` rejects: their rows of coordinates, their masks and their labels."""

    _kind: type
    _with_rows: tuple[type[Tensor], ...] = ()  # kinds that may have a row for each object

    def __init__(self, labels_getter: Any) -> None:
        super().__init__()
        self.labels_getter, self._labels_getter = labels_getter, _utils._parse_labels_getter(labels_getter)

    def _valid(self, flat_inputs: list[Any]) -> Tensor:
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(inputs)
        found = self._labels_getter(sample)
        labels = [] if found is None else found if isinstance(found, list | tuple) else [found]
        if not all(isinstance(part, Tensor) for part in labels):
            raise ValueError(f"labels must be a tensor, several tensors or None, not {type(found).__name__}")
        valid = self._valid(leaves(sample))
        if any(len(part) != len(valid) for part in labels):
            raise ValueError(f"there are {len(valid)} objects, but {[len(part) for part in labels]} labels")

        def kept(item: Any) -> Any:
            has_mask_each = isinstance(item, self._with_rows) and item.ndim > 2 and len(item) == len(valid)
            is_per_object = isinstance(item, self._kind) or has_mask_each or any(item is part for part in labels)
            return like(plain(item)[valid], item) if is_per_object else item

        return map_leaves(kept, sample)


class SanitizeBoundingBoxes(_Sanitize):
    """Drops the boxes that are too small or off the canvas, with their labels and masks."""

    _kind, _with_rows = BoundingBoxes, (Mask,)

    def __init__(self, min_size: float = 1.0, min_area: float = 1.0, labels_getter: Any = "default") -> None:
        if min(min_size, min_area) < 1:
            raise ValueError(f"min_size and min_area must be 1 or more, not {min_size} and {min_area}")
        super().__init__(labels_getter)
        self.min_size, self.min_area = min_size, min_area

    def _valid(self, flat_inputs: list[Any]) -> Tensor:
        boxes = _utils.get_bounding_boxes(flat_inputs)
        return F.sanitize_bounding_boxes(boxes, min_size=self.min_size, min_area=self.min_area)[1]


class SanitizeKeyPoints(_Sanitize):
    """Drops the rows of key points that do not lie wholly on the canvas, with their labels."""

    _kind = KeyPoints

    def __init__(self, labels_getter: Any = None) -> None:
        super().__init__(labels_getter)

    def _valid(self, flat_inputs: list[Any]) -> Tensor:
        return F.sanitize_keypoints(_utils.get_keypoints(flat_inputs))[1]
