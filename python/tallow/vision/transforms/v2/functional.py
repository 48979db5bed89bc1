"""The transforms as functions: the classic ones, and those that v2 adds or renames."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from tallow import _core
from tallow._C import Tensor
from tallow.vision import tv_tensors
from tallow.vision.transforms import _color, _convert, _geometry, _warp
from tallow.vision.transforms import functional as classic
from tallow.vision.transforms.functional import *  # noqa: F403
from tallow.vision.transforms.v2._sample import apply


def _for_kinds(name: str) -> Callable[..., Any]:
    function = getattr(classic, name)
    signature, moves_pixels = inspect.signature(function), function.__module__ != _color.__name__ and name != "erase"

    @functools.wraps(function)
    def call(inpt: Any, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(inpt, *args, **kwargs)
        bound.apply_defaults()
        return apply(function, bound.arguments.pop("img"), bound.arguments, moves_pixels)

    call.__module__, call.__qualname__ = __name__, name
    return call


for _name in classic.__all__:
    _value = getattr(classic, _name)
    if inspect.isfunction(_value) and inspect.getmodule(_value) in (_color, _geometry, _warp):
        globals()[_name] = _for_kinds(_name)
horizontal_flip, vertical_flip = globals()["hflip"], globals()["vflip"]
get_num_channels = _convert.get_image_num_channels


def get_size(inpt: Any) -> list[int]:
    """Returns [height, width]."""
    return _convert.get_dimensions(inpt)[1:]


def to_image(inpt: Any) -> tv_tensors.Image:
    """Turns a Pillow image, an (H, W, C) array or a tensor into a `tv_tensors.Image` of the same values."""
    return tv_tensors.Image(_convert.planes(inpt) if isinstance(inpt, np.ndarray) else inpt)


def to_dtype(inpt: Tensor, dtype: _core.dtype = _core.float32, scale: bool = False) -> Any:
    """Changes the type, and with `scale` the range of an image's values too."""
    result = (
        _convert.convert_image_dtype(inpt, dtype) if scale and not isinstance(inpt, tv_tensors.Mask) else inpt.to(dtype)
    )
    return tv_tensors.wrap(result, like=inpt) if isinstance(inpt, tv_tensors.TVTensor) else result


def gaussian_noise(inpt: Tensor, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> Tensor:
    """Adds normal noise to an image of floats from 0 to 1."""
    if not isinstance(inpt, Tensor) or not inpt.is_floating_point() or sigma < 0:
        raise ValueError("gaussian_noise takes a floating-point tensor, and a sigma that is not negative")
    noisy = inpt + (mean + _core.randn_like(inpt) * sigma)
    return noisy.clamp(0, 1) if clip else noisy


def grayscale_to_rgb(inpt: Any) -> Any:
    """Repeats a single channel three times."""
    if _convert.is_pillow(inpt):
        return inpt.convert("RGB")
    return inpt if get_num_channels(inpt) >= 3 else inpt.repeat(*[1] * (inpt.ndim - 3), 3, 1, 1)
