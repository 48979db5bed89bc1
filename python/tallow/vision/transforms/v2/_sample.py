"""How a v2 transform finds the images in a sample, which may be any nest of tuples, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.transforms._base import ImageTransform
from tallow.vision.transforms._geometry import NEAREST, InterpolationMode
from tallow.vision.tv_tensors import Mask, TVTensor, wrap


def one_sample(inputs: tuple[Any, ...]) -> Any:
    """Several arguments count as one tuple."""
    return inputs[0] if len(inputs) == 1 else inputs


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """Returns a nest of the same shape, holding the function's results."""
    if isinstance(nest, dict):
        return type(nest)({key: map_leaves(function, value) for key, value in nest.items()})
    if isinstance(nest, list | tuple):
        return getattr(nest, "_make", type(nest))([map_leaves(function, value) for value in nest])
    return function(nest)


def leaves(nest: Any) -> list[Any]:
    """Lists what a nest holds."""
    found: list[Any] = []
    map_leaves(found.append, nest)
    return found


def by_kind(setting: Any, item: Any) -> Any:
    """Returns a setting, or if it is a dict by type, its entry for this item."""
    if not isinstance(setting, dict):
        return setting
    if type(item) not in setting and "others" not in setting:
        raise ValueError(f"{setting} has no entry for {type(item).__name__}, and none for 'others'")
    return setting.get(type(item), setting.get("others"))


def _resampled_bytes(function: Callable[..., Any], image: Tensor, **arguments: Any) -> Tensor:
    """On the CPU v2 resizes bytes as Pillow does, rounding after each axis."""
    planes = image.reshape(-1, *image.shape[-2:]).numpy()
    result = _core.from_numpy(np.stack([function(Image.fromarray(plane), **arguments) for plane in planes]))
    return result.view(*image.shape[:-2], *result.shape[1:])


def apply(function: Callable[..., Any], item: Any, arguments: dict[str, Any], moves_pixels: bool) -> Any:
    """Calls a classic function. The result keeps the item's kind, and a mask is only moved, never blended."""
    smooth = arguments.get("antialias") and "nearest" not in InterpolationMode(arguments["interpolation"]).value
    if smooth and isinstance(item, Tensor) and not isinstance(item, Mask) and item.dtype == _core.uint8 and item.is_cpu:
        function = partial(_resampled_bytes, function)
    if not isinstance(item, TVTensor):
        return function(item, **arguments)
    if isinstance(item, Mask):
        if not moves_pixels:
            return item
        arguments = arguments | {"interpolation": NEAREST} if "interpolation" in arguments else arguments
    return map_leaves(lambda part: wrap(part, like=item), function(item.as_subclass(Tensor), **arguments))


class Transform(nn.Module):
    """The base of v2: `make_params` draws once for a sample, and `transform` changes each of its images and masks.

    A plain tensor counts as an image only if it is the first, and no Pillow image or `tv_tensors.Image` is there.
    """

    _transformed_types: tuple[type, ...] = (Tensor, Image.Image)

    def make_params(self, flat_inputs: list[Any]) -> Any:
        """Returns what `transform` needs; None leaves the sample as it is."""
        return {}

    def transform(self, inpt: Any, params: Any) -> Any:
        """Returns one changed item."""
        raise NotImplementedError(f"{type(self).__name__} does not define transform")

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(inputs)
        items = leaves(sample)
        plain = [
            place for place, item in enumerate(items) if isinstance(item, Tensor) and not isinstance(item, TVTensor)
        ]
        has_image = any(isinstance(item, Image.Image | TVTensor) and not isinstance(item, Mask) for item in items)
        passed = plain if has_image else plain[1:]
        chosen = [isinstance(item, self._transformed_types) and place not in passed for place, item in enumerate(items)]
        params = self.make_params([item for item, wanted in zip(items, chosen) if wanted])
        if params is None:
            return sample
        turns = iter(chosen)
        return map_leaves(lambda item: self.transform(item, params) if next(turns) else item, sample)


class FromClassic(Transform, ImageTransform):
    """Makes a classic transform work on samples: masks go through it only if it moves pixels."""

    def make_params(self, flat_inputs: list[Any]) -> Any:
        if not flat_inputs:
            raise TypeError(f"{type(self).__name__} found no image in the sample; ToImage converts arrays")
        return self._arguments(next((item for item in flat_inputs if not isinstance(item, Mask)), flat_inputs[0]))

    def transform(self, inpt: Any, params: Any) -> Any:
        if "fill" in params:
            known = not isinstance(params["fill"], dict) or type(inpt) in params["fill"] or "others" in params["fill"]
            params = params | {"fill": by_kind(params["fill"], inpt) if known else 0}
        return apply(type(self)._function, inpt, params, self._moves_pixels)
