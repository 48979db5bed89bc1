"""Functions that checkpoints name, and small helpers that programs import from here."""

from __future__ import annotations

import sys
from typing import Any, NoReturn, TypeVar

import tallow
from tallow import Tensor
from tallow.storage import TypedStorage, _Storage

_Object = TypeVar("_Object")


def _element_size(dtype: tallow.dtype) -> int:
    return dtype.itemsize


def _set_obj_state(obj: _Object, state: Any) -> _Object:
    """Applies what `__getstate__` gave, as unpickling would."""
    if hasattr(obj, "__setstate__") and state:
        obj.__setstate__(state)
        return obj
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    vars(obj).update(attributes or {})
    for name, value in (slots or {}).items():
        setattr(obj, name, value)
    return obj


# Hooks have never been saved: `backward_hooks` is always empty.


def _rebuild_tensor_v3(
    storage: Any,
    storage_offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    backward_hooks: Any,
    dtype: tallow.dtype,
    metadata: Any = None,
) -> Tensor:
    if not isinstance(storage, _Storage) or not isinstance(dtype, tallow.dtype):
        raise TypeError(
            f"a tensor needs a storage and a dtype, not {type(storage).__name__} and {type(dtype).__name__}"
        )
    tensor = storage._view(dtype, storage_offset, size, stride)
    if metadata and metadata.get("conj"):
        tensor = tensor.conj()
    if metadata and metadata.get("neg"):
        tensor = tensor.neg()
    return tensor.requires_grad_(requires_grad)


def _rebuild_tensor_v2(
    storage: TypedStorage,
    storage_offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    backward_hooks: Any,
    metadata: Any = None,
) -> Tensor:
    return _rebuild_tensor_v3(storage, storage_offset, size, stride, requires_grad, None, storage._dtype, metadata)


def _rebuild_tensor(storage: TypedStorage, storage_offset: int, size: Any, stride: Any) -> Tensor:
    return _rebuild_tensor_v2(storage, storage_offset, size, stride, False, None)


def _rebuild_meta_tensor_no_storage(dtype: tallow.dtype, size: Any, stride: Any, requires_grad: bool) -> Tensor:
    return tallow.empty_strided(size, stride, dtype=dtype, device="meta", requires_grad=requires_grad)


def _rebuild_parameter(data: Tensor, requires_grad: bool, backward_hooks: Any) -> Tensor:
    parameter: Tensor = tallow.nn.Parameter(data, requires_grad)
    return parameter


def _rebuild_parameter_with_state(data: Tensor, requires_grad: bool, backward_hooks: Any, state: Any) -> Tensor:
    return _set_obj_state(_rebuild_parameter(data, requires_grad, backward_hooks), state)


class _Verbatim(str):
    """KeyError shows the repr of its message, which would put a whole traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


class ExceptionWrapper:
    """The exception being handled, in a form that can cross to another process and be raised there."""

    def __init__(self, exc_info: Any = None, where: str = "in background") -> None:
        import pickle
        import traceback

        kind: Any
        kind, error, trace = exc_info or sys.exc_info()
        self.exc_msg = "".join(traceback.format_exception(kind, error, trace))
        self.name, self.where = kind.__name__, where
        try:
            pickle.dumps(kind)
        except (pickle.PicklingError, AttributeError):
            kind = RuntimeError
        self.exc_type = RuntimeError if issubclass(kind, StopIteration) else kind  # it would end a loop unnoticed

    def _exception(self) -> BaseException:
        message = f"Caught {self.name} {self.where}.\nOriginal {self.exc_msg}"
        try:
            error: BaseException = self.exc_type(_Verbatim(message) if self.exc_type is KeyError else message)
        except Exception:  # its constructor wants other arguments
            error = RuntimeError(message)
        return error

    def reraise(self) -> NoReturn:
        """Raises an exception of the same class if it can, with the first one's traceback in its message."""
        raise self._exception()
