"""Tensors from Python's data, from NumPy's arrays and from buffers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._caller import warn
from tallow._core import entrance, gpu_arrays
from tallow._types import DTYPES

__all__ = ["as_tensor", "from_numpy", "frombuffer", "is_tensor", "tensor"]

DeviceLike = _types.device | str | int | None


def _is_numpy(data: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, (numpy.ndarray, numpy.generic))


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor that shares the memory of a NumPy array."""
    if not _is_numpy(ndarray) or sys.modules["numpy"].isscalar(ndarray):
        raise TypeError(f"from_numpy(): expected np.ndarray, got {type(ndarray).__name__}")
    return _C._from_buffer(ndarray, _dtype_for(ndarray.dtype))


@functools.cache
def _dtype_for(numpy_dtype: Any) -> _types.dtype:
    if numpy_dtype.name not in DTYPES:
        raise TypeError(f"can't convert np.ndarray of type {numpy_dtype}; the types that work are {', '.join(DTYPES)}")
    if not numpy_dtype.isnative:
        raise ValueError(f"the array's byte order ({numpy_dtype}) is not this machine's; convert it with astype()")
    return DTYPES[numpy_dtype.name]


def frombuffer(
    buffer: Any, *, dtype: _types.dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector that shares the memory of a buffer, from an offset in bytes on; a copy if that is not aligned."""
    memory = memoryview(buffer).cast("B")
    room = len(memory) - offset
    size = room if count < 0 else count * dtype.itemsize
    if offset < 0 or not 0 < size <= room or size % dtype.itemsize:
        raise ValueError(f"frombuffer(): {len(memory)} bytes do not hold count={count} of {dtype} at offset {offset}")
    raw = _C._from_buffer(memory[offset : offset + size], DTYPES["uint8"])
    if memory.readonly:
        warn("frombuffer(): the buffer is not writable, so the tensor must not be written; copy it with bytearray()")
    if raw.data_ptr() % min(dtype.itemsize, 8):
        if not memory.readonly:
            warn(f"frombuffer(): offset {offset} is not aligned for {dtype}, so the tensor is a copy")
        raw = raw.clone()
    return raw.view(dtype).detach().requires_grad_(requires_grad)


def _from_array(array: Any) -> Tensor:
    """Shares an array's memory if that is aligned."""
    numpy = sys.modules["numpy"]
    array = numpy.asarray(array)
    return from_numpy(array if array.flags.aligned else array.copy())


def _are_like_arrays(items: list[Any]) -> bool:
    return all(map(_is_numpy, items)) and len({(item.dtype, item.shape) for item in items}) == 1


def _from_items(data: Any, dtype: _types.dtype | None) -> Tensor:
    """For a sequence that holds more than Python's own numbers."""
    is_sequence = isinstance(data, Sequence) or (hasattr(data, "__len__") and hasattr(data, "__getitem__"))
    if isinstance(data, (str, bytes)):
        raise TypeError(f"tensor(): invalid data type {type(data).__name__!r}")
    if isinstance(data, float | complex):
        return tensor(float(data) if isinstance(data, float) else complex(data), dtype=dtype, device="cpu")
    if dtype is not None and not is_sequence and hasattr(data, "__index__"):
        return tensor(data.__index__(), dtype=dtype, device="cpu")
    if (
        dtype is not None
        and not is_sequence
        and hasattr(data, "__float__")
        and (dtype.is_floating_point or dtype.is_complex)
    ):
        return tensor(float(data), dtype=dtype, device="cpu")
    if not is_sequence or isinstance(data, dict):
        raise RuntimeError(f"tensor(): Could not infer dtype of {type(data).__name__}")
    items = list(data)
    if type(data) not in (list, tuple) and (plain := _C._from_nest(items, dtype)) is not None:
        return plain
    if _are_like_arrays(items):
        return _from_array(sys.modules["numpy"].array(items)).to(dtype, copy=True)
    parts = [_converted(item, dtype)[0].detach().cpu() for item in items]
    parts = [
        part.reshape(()) if isinstance(item, Tensor) and part.numel() == 1 else part for item, part in zip(items, parts)
    ]
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError(f"tensor(): the items are ragged: their shapes are {sorted({tuple(p.shape) for p in parts})}")
    return _C.stack([part.to(dtype) for part in parts])


def _converted(data: Any, dtype: _types.dtype | None) -> tuple[Tensor, bool]:
    """A tensor with the data, and whether its memory is the data's own. Its dtype may still have to change."""
    if isinstance(data, Tensor):
        return data, True
    if (made := _C._from_nest(data, dtype)) is not None:
        return made, False
    if _is_numpy(data):
        return _from_array(data), True
    if hasattr(data, "_as_tensor") and (stored := getattr(data, "dtype", dtype)):  # a storage, typed or not
        return data._as_tensor(stored), True
    if hasattr(data, "__cuda_array_interface__"):
        return gpu_arrays.borrow(data), True
    if hasattr(data, "__array__") and (array := data.__array__()).dtype.name in DTYPES:  # such as a pandas Series
        return _from_array(array.copy()), False
    return _from_items(data, dtype), False


def _place(data: Any, device: DeviceLike) -> DeviceLike:
    stays = device is not None or isinstance(data, Tensor) or hasattr(data, "__cuda_array_interface__")
    return device if stays else _C._default_device()


def tensor(
    data: Any,
    dtype: _types.dtype | None = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new tensor with a copy of numbers, nested sequences, an array or a tensor."""
    made, shared = _converted(data, dtype)
    made = (made.detach() if shared else made).to(_place(data, device), dtype, copy=shared)
    if pin_memory:
        made = made.pin_memory()
    return made.requires_grad_() if requires_grad else made


def as_tensor(data: Any, dtype: _types.dtype | None = None, device: DeviceLike = None) -> Tensor:
    """The data as a tensor, with its memory and its history where that needs no conversion."""
    return _converted(data, dtype)[0].to(_place(data, device), dtype)


def is_tensor(obj: object) -> bool:
    """Whether an object is a tensor."""
    return isinstance(obj, Tensor)


def construct(dtype: _types.dtype, *args: Any, device: DeviceLike = None, size: Sequence[int] | None = None) -> Tensor:
    """The old constructors, such as Tensor(2, 3) and Tensor([1.0]): integers are a shape, and all else is data."""
    if size is None and len(args) == 1 and isinstance(args[0], Tensor):
        return args[0].view(args[0].shape)
    if size is None and len(args) == 1 and hasattr(args[0], "_as_tensor"):  # a storage, whose memory it shares
        return args[0]._as_tensor(dtype)  # type: ignore[no-any-return]
    if size is None and len(args) == 1 and isinstance(args[0], _types.Size):
        size = args[0]
    if size is None and len(args) == 1 and hasattr(args[0], "__len__"):
        return as_tensor(args[0], dtype, device)
    if size is None and any(isinstance(arg, float) for arg in args):
        raise TypeError("Tensor(): data must be a sequence, not a float; tensor() takes a single number")
    return _C.empty((args or (0,)) if size is None else size, dtype=dtype, device=device)


entrance.make_entries(globals(), ["as_tensor", "tensor"])
