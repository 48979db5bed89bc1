"""How a function of v2 finds the kernel for an image, a mask, boxes or points."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from PIL import Image

from tallow._C import Tensor
from tallow.vision import tv_tensors
from tallow.vision.tv_tensors import TVTensor
from tallow.vision.tv_tensors._tv_tensor import plain

Kernel = Callable[..., Any]
_KERNELS: dict[Kernel, dict[type, Kernel]] = {}
_BUILT_IN = (tv_tensors.Image, tv_tensors.Video, tv_tensors.Mask, tv_tensors.BoundingBoxes, tv_tensors.KeyPoints)


def is_pure_tensor(inpt: Any) -> bool:
    """Whether this is a tensor of no particular kind."""
    return isinstance(inpt, Tensor) and not isinstance(inpt, TVTensor)


def _get_kernel(functional: Kernel, input_type: type, *, allow_passthrough: bool = False) -> Kernel:
    """Returns the kernel of a type or of its nearest base; a new kind of tensor does not count as an image."""
    if functional not in _KERNELS:
        raise ValueError(f"{functional.__name__} is not a function of transforms.v2, and has no kernels")
    for base in input_type.__mro__:
        if base in _KERNELS[functional]:
            return _KERNELS[functional][base]
        if base is TVTensor:
            break
    if allow_passthrough:
        return _unchanged
    kinds = ", ".join(kind.__name__ for kind in _KERNELS[functional])
    raise TypeError(f"{functional.__name__} takes {kinds}, not {input_type.__name__}; to_image converts arrays")


def _unchanged(inpt: Any, *args: Any, **kwargs: Any) -> Any:
    return inpt


def register_kernel(functional: Kernel | str, tv_tensor_cls: type) -> Callable[[Kernel], Kernel]:
    """A decorator that teaches a function of v2, and so its transforms, to handle a subclass of TVTensor."""
    found = next((known for known in _KERNELS if functional in (known, known.__name__)), None)
    if found is None:
        raise ValueError(f"{functional!r} is not a function of transforms.v2")
    if not (isinstance(tv_tensor_cls, type) and issubclass(tv_tensor_cls, TVTensor)) or tv_tensor_cls in _BUILT_IN:
        raise ValueError(f"kernels are registered for subclasses of TVTensor of your own, not for {tv_tensor_cls}")

    def register(kernel: Kernel) -> Kernel:
        if tv_tensor_cls in _KERNELS[found]:
            raise ValueError(f"{found.__name__} already has a kernel for {tv_tensor_cls.__name__}")
        _KERNELS[found][tv_tensor_cls] = kernel
        return kernel

    return register


def _keeping_kind(kernel: Kernel) -> Kernel:
    def call(inpt: TVTensor, *args: Any, **kwargs: Any) -> Any:
        result = kernel(plain(inpt), *args, **kwargs)
        if isinstance(result, tuple):
            return tuple(tv_tensors.wrap(part, like=inpt) for part in result)
        return tv_tensors.wrap(result, like=inpt)

    return call


def _by_name(kernel: Kernel, signature: inspect.Signature) -> Kernel:
    """Gives a kernel those of the arguments, and of the tensor's own attributes, that it names.

    It may return a new canvas size after its tensor.
    """
    wanted = list(inspect.signature(kernel).parameters)[1:]

    def call(inpt: TVTensor, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(inpt, *args, **kwargs).arguments
        given |= {name: getattr(inpt, name) for name in inpt._described_by}
        result = kernel(plain(inpt), **{name: given[name] for name in wanted if name in given})
        if isinstance(result, tuple):
            return tv_tensors.wrap(result[0], like=inpt, canvas_size=result[1])
        return tv_tensors.wrap(result, like=inpt)

    return call


def for_kinds(
    name: str, image: Kernel, mask: Kernel | None = None, boxes: Kernel | None = None, points: Kernel | None = None
) -> Kernel:
    """Returns the function that picks a kernel by its input's type, and has the signature of the one for images.

    Without a kernel of their own, masks stay as they are. Given the images' kernel, they count as images.
    """
    signature = inspect.signature(image)
    first = next(iter(signature.parameters))

    @functools.wraps(image)
    def functional(*args: Any, **kwargs: Any) -> Any:
        inpt, *rest = args or [kwargs.pop("inpt" if "inpt" in kwargs else first, None)]
        return _get_kernel(functional, type(inpt))(inpt, *rest, **kwargs)

    functional.__name__ = functional.__qualname__ = name
    functional.__module__ = sys._getframe(1).f_globals["__name__"]
    kernels = {Tensor: image, Image.Image: image, tv_tensors.Image: _keeping_kind(image), tv_tensors.Mask: _unchanged}
    for kind, kernel in {tv_tensors.Mask: mask, tv_tensors.BoundingBoxes: boxes, tv_tensors.KeyPoints: points}.items():
        if kernel is not None:
            kernels[kind] = _keeping_kind(image) if kernel is image else _by_name(kernel, signature)
    _KERNELS[functional] = kernels
    return functional
