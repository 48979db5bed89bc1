"""`__cuda_array_interface__`, by which CuPy, Numba and others share a GPU's memory."""

from __future__ import annotations

import math
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._types import DTYPES

_TYPE_CODES = {
    "bool": "|b1",
    "int8": "|i1",
    "uint8": "|u1",
    **{f"{kind}{8 * size}": f"<{kind[0]}{size}" for kind in ("int", "uint", "float") for size in (2, 4, 8)},
    **{f"complex{8 * size}": f"<c{size}" for size in (8, 16)},
    "bfloat16": "<V2",
}
_CODE_OF = {DTYPES[name]: code for name, code in _TYPE_CODES.items()}
_DTYPE_OF = {code[1:]: dtype for dtype, code in _CODE_OF.items()}


def order_streams(earlier: object, later: object) -> None:
    """Makes a stream's later work wait for what another has been given so far."""
    if _C._stream_native(earlier) != _C._stream_native(later):
        event = _C._event_new(_C._stream_device(earlier), False)
        _C._event_record(event, earlier)
        _C._event_wait(event, later)


def describe(tensor: Tensor) -> dict[str, Any]:
    """The interface of a tensor. Version 2 names no stream, so the taker must use the current one, or wait for it."""
    if not tensor.is_cuda:
        raise AttributeError(f"a tensor on {tensor.device} has no __cuda_array_interface__; move it with cuda()")
    if _C._takes_grad(tensor):
        raise RuntimeError("a tensor that requires grad has no __cuda_array_interface__; use tensor.detach()")
    if tensor.dtype not in _CODE_OF:
        raise TypeError(f"__cuda_array_interface__ has no name for {tensor.dtype}")
    return {
        "typestr": _CODE_OF[tensor.dtype],
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else tuple(step * tensor.element_size() for step in tensor.stride()),
        "data": (tensor.data_ptr() if tensor.numel() else 0, False),
        "version": 2,
    }


def borrow(array: Any) -> Tensor:
    """A tensor over the memory of an array that has the interface."""
    interface = array.__cuda_array_interface__
    code, shape = interface["typestr"], tuple(interface["shape"])
    if code[0] == ">" or code[1:] not in _DTYPE_OF:
        raise TypeError(f"no dtype holds a GPU array's elements of type {code!r}")
    if interface.get("mask") is not None:
        raise NotImplementedError("a GPU array with a mask cannot be a tensor")
    dtype = _DTYPE_OF[code[1:]]
    steps = interface.get("strides") or [math.prod(shape[i + 1 :]) * dtype.itemsize for i in range(len(shape))]
    if any(step < 0 or step % dtype.itemsize for step in steps):
        raise ValueError(f"the GPU array's strides {tuple(steps)} are negative or cut its elements; copy it first")
    strides = tuple(step // dtype.itemsize for step in steps)
    tensor = _C._from_gpu_address(array, interface["data"][0] or 0, shape, strides, dtype)
    if interface.get("stream"):
        order_streams(_C._stream_adopt(tensor.device, interface["stream"]), _C._current_stream(tensor.device))
    return tensor
