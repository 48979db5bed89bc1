"""The base of the tensors that have a kind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from PIL import Image

from tallow import _core, overrides
from tallow._C import Tensor
from tallow.utils._pytree import tree_leaves
from tallow.vision.transforms.functional import pil_to_tensor
from tallow.vision.tv_tensors._torch_function_helpers import ops

_KEEP_KIND = ("clone", "detach", "pin_memory", "requires_grad_", "to")


class TVTensor(Tensor):
    """A tensor with a meaning, which `clone`, `detach` and `to` keep."""

    _described_by: tuple[str, ...] = ()  # the attributes that go with the numbers

    def __new__(cls, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool | None = None) -> Self:
        if isinstance(data, Image.Image):
            data = pil_to_tensor(data)
        elif isinstance(data, np.ndarray):
            data = np.ascontiguousarray(data)
        tensor = _core.as_tensor(plain(data), dtype=dtype, device=device)
        result = cls._shaped(tensor).as_subclass(cls)
        return result if requires_grad is None else result.requires_grad_(requires_grad)  # type: ignore[return-value]

    def __init__(self, data: Any, **options: Any) -> None:
        pass

    @classmethod
    def _shaped(cls, tensor: Tensor) -> Tensor:
        """Adds the dimensions that may be left out, and refuses a shape that this kind cannot have."""
        return tensor

    @classmethod
    def __torch_function__(cls, func: Any, types: Iterable[type], args: Any = (), kwargs: Any = None) -> Any:
        if not all(issubclass(cls, other) or issubclass(other, TVTensor) for other in types):
            return NotImplemented
        with overrides.DisableTorchFunctionSubclass():
            result = func(*args, **kwargs or {})
        name = getattr(func, "__name__", "")
        if name in _KEEP_KIND and args and isinstance(args[0], TVTensor):
            return result if result is args[0] else wrap(result, like=args[0])
        if not ops.keep_kind:
            return result if name == "as_subclass" else plain(result)
        like = next(item for item in tree_leaves((args, kwargs)) if isinstance(item, TVTensor))
        if type(result) in (tuple, list):
            return type(result)(wrap(part, like=like) if type(part) is Tensor else part for part in result)
        return wrap(result, like=like) if type(result) is Tensor and name != "as_subclass" else result

    def __deepcopy__(self, memo: Any) -> Self:
        copy: Self = self.detach().clone()  # type: ignore[assignment]
        return copy.requires_grad_(self.requires_grad)  # type: ignore[return-value]

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        name = type(self).__name__
        numbers = repr(plain(self)).removeprefix("tensor").replace("\n" + " " * len("tensor"), "\n" + " " * len(name))
        return name + numbers[:-1] + "".join(f", {key}={getattr(self, key)}" for key in self._described_by) + ")"


def plain(value: Any) -> Any:
    """Returns the same numbers without their kind, and anything that has none as it is."""
    if not isinstance(value, TVTensor):
        return value
    with overrides.DisableTorchFunctionSubclass():
        return value.as_subclass(Tensor)


def wrap(wrappee: Tensor, *, like: TVTensor, **kwargs: Any) -> Any:
    """Returns a tensor as the same kind as another, with its format and canvas unless keywords give others."""
    result = plain(wrappee).as_subclass(type(like))
    vars(result).update({key: kwargs[key] if key in kwargs else getattr(like, key) for key in like._described_by})
    return result
