"""Tensors over the memory of other libraries' arrays."""

from __future__ import annotations

import math
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation, storage

__all__ = ["asarray", "from_dlpack"]


def _current_stream(gpu: int) -> int:
    return _C._stream_native(_C._current_stream(gpu))


def from_dlpack(ext_tensor: Any, *, device: creation.DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a DLPack capsule, or of an array that can make one."""
    capsule = ext_tensor
    if hasattr(ext_tensor, "__dlpack__"):
        kind, index = ext_tensor.__dlpack_device__()
        stream = {"stream": _current_stream(index) or 1} if kind == 2 else {}
        capsule = ext_tensor.__dlpack__(**stream)
    return _as_asked(_C._from_dlpack(capsule), None, device, copy)


def _as_asked(shared: Tensor, dtype: _types.dtype | None, device: creation.DeviceLike, copy: bool | None) -> Tensor:
    result = shared.to(device, dtype, copy=bool(copy))
    if copy is False and result is not shared:
        raise ValueError("another dtype or device needs a copy, which copy=False forbids")
    return result


def _is_buffer(obj: Any) -> bool:
    try:
        return not creation._is_numpy(obj) and memoryview(obj) is not None
    except TypeError:
        return False


def asarray(
    obj: Any,
    *,
    dtype: _types.dtype | None = None,
    device: creation.DeviceLike = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """as_tensor() that also takes DLPack capsules, and the bytes of buffers and storages."""
    if storage.is_storage(obj):
        if copy is None and obj.data_ptr() % math.gcd(obj.nbytes(), 8):  # as in old safetensors files
            obj = obj.clone()  # so that it can be viewed as wider elements, which must be aligned
        shared = obj._as_tensor(dtype or _C.get_default_dtype())
    elif _is_buffer(obj):
        shared = creation.frombuffer(obj, dtype=dtype or _C.get_default_dtype())
    elif type(obj).__name__ == "PyCapsule":
        shared = from_dlpack(obj)
    elif isinstance(obj, Tensor) or creation._is_numpy(obj):
        shared = creation.as_tensor(obj)
    elif copy is False:
        raise ValueError(f"asarray(): a {type(obj).__name__} needs a copy, which copy=False forbids")
    else:
        shared = creation.as_tensor(obj, dtype)
    result = _as_asked(shared, dtype, device, copy)
    keeps = requires_grad in (None, result.requires_grad)
    return result if keeps else result.detach().requires_grad_(bool(requires_grad))


def export(tensor: Tensor, stream: int | None) -> Any:
    """A capsule over the tensor's memory, after making the taker's stream wait for the tensor's values."""
    if tensor.requires_grad:
        raise BufferError("a tensor that requires grad cannot be exported; use tensor.detach()")
    capsule = _C._to_dlpack(tensor)
    if tensor.is_cuda and stream not in (-1, _current_stream(tensor.get_device())):
        _C._synchronize(tensor.device)
    return capsule
