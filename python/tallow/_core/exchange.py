"""Tensors over the memory of other libraries' arrays."""

from __future__ import annotations

import math
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation, gpu_arrays, storage

__all__ = ["asarray", "from_dlpack"]


_ON_CPU, _ON_GPU = 1, 2
_VERSION = (1, 1)
_NULL_STREAM = 1  # as both protocols name it


def from_dlpack(ext_tensor: Any, *, device: creation.DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a DLPack capsule, or of an array that can make one."""
    capsule = ext_tensor
    if hasattr(ext_tensor, "__dlpack__"):
        kind, index = ext_tensor.__dlpack_device__()
        stream = {"stream": _C._stream_native(_C._current_stream(index)) or _NULL_STREAM} if kind == _ON_GPU else {}
        try:
            capsule = ext_tensor.__dlpack__(**stream, max_version=_VERSION)
        except TypeError:  # the protocol's way to meet a lender from before version 1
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
    elif isinstance(obj, Tensor) or creation._is_numpy(obj) or hasattr(obj, "__cuda_array_interface__"):
        shared = creation.as_tensor(obj)
    elif copy is False:
        raise ValueError(f"asarray(): a {type(obj).__name__} needs a copy, which copy=False forbids")
    else:
        shared = creation.as_tensor(obj, dtype)
    result = _as_asked(shared, dtype, device, copy)
    keeps = requires_grad in (None, result.requires_grad)
    return result if keeps else result.detach().requires_grad_(bool(requires_grad))


def dlpack_device(tensor: Tensor) -> tuple[int, int]:
    if tensor.is_meta:
        raise ValueError("DLPack has no meta device")
    return (_ON_GPU, tensor.get_device()) if tensor.is_cuda else (_ON_CPU, 0)


def export(
    tensor: Tensor,
    stream: int | None = -1,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule over the tensor's memory. The taker's stream, unless it is -1, is made to wait for the values."""
    if _C._takes_grad(tensor):
        raise BufferError("a tensor that requires grad cannot be exported; use tensor.detach()")
    if stream is not None and not isinstance(stream, int):
        raise TypeError(f"the stream must be an int or None, not {type(stream).__name__}")
    lent = tensor
    if dl_device is not None and tuple(dl_device) != dlpack_device(tensor):
        kind, index = dl_device
        if copy is False or kind not in (_ON_CPU, _ON_GPU):
            raise BufferError(f"a tensor on {tensor.device} cannot be lent on DLPack's device {dl_device} with {copy=}")
        lent = tensor.to(index if kind == _ON_GPU else "cpu")
    elif copy:
        lent = tensor.clone()
    capsule = _C._to_dlpack(lent, max_version is not None and max_version[0] >= _VERSION[0], lent is not tensor)
    if lent.is_cuda and stream != -1:
        gpu_arrays.order_streams(_C._current_stream(lent.device), _C._stream_adopt(lent.device, stream or 0))
    return capsule
