"""Storages, the flat memory that tensors view."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any, Self

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation, dtypes
from tallow._core.shared_memory import attach, filename_of

__all__ = [
    "BFloat16Storage", "BoolStorage", "ByteStorage", "CharStorage", "ComplexDoubleStorage", "ComplexFloatStorage",
    "DoubleStorage", "FloatStorage", "HalfStorage", "IntStorage", "LongStorage", "ShortStorage", "Storage",
    "TypedStorage", "UntypedStorage", "is_storage",
]  # fmt: skip


def _memory(tensor: Tensor) -> memoryview:
    """Returns the bytes of a dense CPU tensor, writable and not copied. The result keeps the tensor alive."""
    import ctypes

    size = tensor.numel() * tensor.element_size()
    if size == 0:
        return memoryview(bytearray())
    array: Any = (ctypes.c_ubyte * size).from_address(tensor.data_ptr())
    array.owner = tensor
    return memoryview(array).cast("B")


def _blank_bytes(count: int, device: Any = "cpu") -> Tensor:
    return _C.empty(count, dtype=dtypes.uint8, device=device)


def _copy_of_buffer(buffer: Any) -> Tensor:
    source = memoryview(buffer).cast("B")
    tensor = _blank_bytes(len(source))
    _memory(tensor)[:] = source
    return tensor


class _Storage:
    """A whole storage, seen as elements of one dtype.

    It holds on to whichever tensor it was made from, and looks at the raw bytes only when it must, since that would
    cost a convolution's weight its hidden order for good.
    """

    _tensor: Tensor
    _dtype: _types.dtype = dtypes.uint8
    is_sparse = False

    def __init__(self, source: Any = 0, *, device: Any = None) -> None:
        if isinstance(source, int):
            self._tensor = _C.empty(source, dtype=self._dtype, device=device or "cpu")
        else:
            self._tensor = creation.tensor(source, dtype=self._dtype, device=device or "cpu")

    @classmethod
    def _of(cls, tensor: Tensor, dtype: _types.dtype | None = None) -> Self:
        if tensor.layout is not _types.strided:
            raise NotImplementedError("a sparse tensor has no storage; its indices and values each have one")
        storage = object.__new__(cls)
        storage._tensor = tensor.data
        if dtype is not None:
            storage._dtype = dtype
        return storage

    def _similar(self, tensor: Tensor) -> Self:
        return self._of(tensor, self._dtype)

    def _whole(self) -> Tensor:
        """Returns a contiguous tensor, of any shape and dtype, that covers the storage."""
        held = self._tensor
        if held.is_contiguous() and held.numel() * held.element_size() == self.nbytes():
            return held
        return held._storage_bytes()

    def _view(self, dtype: _types.dtype, offset: int, size: Any, stride: Any) -> Tensor:
        """Returns a new tensor over the storage, with no history."""
        base = self._tensor
        if base.dtype != dtype:
            base = base._storage_bytes()[: self.nbytes() // dtype.itemsize * dtype.itemsize].view(dtype)
        return base.as_strided(size, stride, offset).data

    def _as_tensor(self, dtype: _types.dtype) -> Tensor:
        return self._view(dtype, 0, (self.nbytes() // dtype.itemsize,), (1,))

    def _elements(self) -> Tensor:
        return self._view(self._dtype, 0, (len(self),), (1,))

    def _host_memory(self) -> memoryview:
        """Returns a copy of the bytes, made so that the storage itself is not exported."""
        return _memory(self._whole().to("cpu", copy=True))

    @classmethod
    def from_buffer(
        cls, buffer: Any, byte_order: str = "native", count: int = -1, offset: int = 0, dtype: Any = None
    ) -> Self:
        """Copies `count` elements, or all that there are, from `offset` bytes into a buffer."""
        width = (dtype or cls._dtype).itemsize
        data = memoryview(buffer).cast("B")[offset:]
        if (count < 0 and len(data) % width) or count * width > len(data):
            raise ValueError(f"from_buffer: {len(data)} bytes do not make the elements of {width} bytes asked for")
        tensor = _copy_of_buffer(data if count < 0 else data[: count * width])
        if byte_order not in ("native", sys.byteorder):
            tensor = tensor.view(-1, width).flip(1)
        return cls._of(tensor) if cls is UntypedStorage else cls._of(tensor, dtype)

    @classmethod
    def from_file(cls, filename: Any, shared: bool = False, nbytes: int = 0, *, size: int = 0) -> Self:
        """Maps the start of a file. If `shared`, writes reach the file, which is made or extended as need be."""
        import mmap

        length = (nbytes or size) * cls._dtype.itemsize
        descriptor = os.open(filename, os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY, 0o600)
        try:
            available = os.fstat(descriptor).st_size
            if available < length and not shared:
                raise RuntimeError(f"from_file: {filename} has {available} bytes, fewer than the {length} asked for")
            if length == 0:
                return cls._of(_blank_bytes(0))
            if not shared:
                mapping = mmap.mmap(descriptor, length, access=mmap.ACCESS_COPY)
                return cls._of(creation.frombuffer(mapping, dtype=dtypes.uint8))
            os.ftruncate(descriptor, max(length, available))
            return cls._of(attach(os.dup(descriptor), length, os.fsdecode(filename)))
        finally:
            os.close(descriptor)

    @property
    def device(self) -> _types.device:
        """Where the memory is."""
        return self._tensor.device

    @property
    def is_cuda(self) -> bool:
        """Whether the memory is a GPU's."""
        return self._tensor.is_cuda

    @property
    def filename(self) -> str | None:
        """The file that `from_file` mapped with `shared=True`, or else None."""
        return filename_of(self._tensor)

    def nbytes(self) -> int:
        """Returns the size in bytes."""
        return self._tensor._storage_nbytes()

    def element_size(self) -> int:
        """Returns the bytes in an element."""
        return self._dtype.itemsize

    def size(self) -> int:
        """Returns the number of elements."""
        return self.nbytes() // self.element_size()

    __len__ = size

    def data_ptr(self) -> int:
        """Returns the address of the first byte."""
        return self._whole().data_ptr()

    def untyped(self) -> UntypedStorage:
        """Returns the same memory as bytes."""
        return self if isinstance(self, UntypedStorage) else untyped_of(self._tensor)

    def tolist(self) -> Any:
        """Returns the elements."""
        return self._elements().tolist()

    def __iter__(self) -> Iterator[Any]:
        yield from self.tolist()

    def __getitem__(self, index: int | slice) -> Any:
        if self._tensor.is_meta:
            raise NotImplementedError("a storage on the meta device has no elements to read")
        part = self._elements()[index]
        if not isinstance(index, slice):
            return part.item()
        if index.step not in (None, 1) or not part.is_cpu:
            raise RuntimeError("a storage can be sliced only on the CPU, and only with a step of 1")
        return self._similar(creation.frombuffer(_memory(part), dtype=dtypes.uint8) if len(part) else _blank_bytes(0))

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._elements()[index] = value

    def fill_(self, value: Any) -> Self:
        """Sets every element."""
        self._elements().fill_(value)
        return self

    def resizable(self) -> bool:
        """Tells whether resize_() could change its size."""
        return self._tensor._is_resizable()

    def resize_(self, size: int) -> Self:
        """Gives the storage room for so many elements, for all its views, and keeps those that fit."""
        if size < 0:
            raise RuntimeError(f"resize_: a storage cannot have {size} elements")
        self._tensor._resize_storage(size * self.element_size())
        return self

    def copy_(self, source: _Storage, non_blocking: bool = False) -> Self:
        """Overwrites the bytes with those of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"copy_: a storage of {self.nbytes()} bytes cannot take one of {source.nbytes()}")
        self._tensor._storage_bytes().copy_(source._tensor._storage_bytes(), non_blocking)
        return self

    def clone(self) -> Self:
        """Returns a copy."""
        return self._similar(self._whole().clone())

    def to(self, *, device: Any, non_blocking: bool = False) -> Self:
        """Returns the storage if it is on that device, and otherwise a copy there."""
        whole = self._whole()
        moved = whole.to(device, non_blocking=non_blocking)
        return self if moved is whole else self._similar(moved)

    def cpu(self) -> Self:
        """Returns the storage on the CPU."""
        return self.to(device="cpu")

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Self:
        """Returns the storage on a GPU."""
        return self.to(device="cuda" if device is None else device, non_blocking=non_blocking)

    def pin_memory(self) -> Self:
        """Returns the storage in page-locked memory."""
        return self._similar(self._whole().pin_memory())

    def is_pinned(self) -> bool:
        """Tells whether the memory is page-locked."""
        return self._tensor.is_pinned()

    def share_memory_(self) -> Self:
        """Moves the storage, for all its views, into memory that other processes can map."""
        self._tensor.share_memory_()
        return self

    def is_shared(self) -> bool:
        """Tells whether other processes can map the memory."""
        return self._tensor.is_shared()

    def __copy__(self) -> Self:
        return self.clone()

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """Within one deep copy, all that shared a storage share its copy."""
        key = ("storage", self._tensor._storage_id())
        if key not in memo:
            memo[key] = (self.clone(), self)  # the original is kept so that no other can take its identity
        return self._similar(memo[key][0]._tensor)

    def __repr__(self) -> str:
        return f"[torch.storage.{type(self).__name__}(dtype={self._dtype}, device={self.device}) of size {len(self)}]"


class UntypedStorage(_Storage):
    """A storage as bytes; made from a count of them, or from their values."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild_untyped, (self._host_memory().tobytes(), str(self.device))


_untyped: weakref.WeakValueDictionary[int, UntypedStorage] = weakref.WeakValueDictionary()  # by the storage's identity


def untyped_of(tensor: Tensor) -> UntypedStorage:
    """The same object for all views of a storage while anything holds it, since programs compare them with `is`."""
    fresh = UntypedStorage._of(tensor)
    return _untyped.setdefault(tensor._storage_id(), fresh)


class TypedStorage(_Storage):
    """A storage as elements of one dtype; made from a count of them, from their values, or around an untyped one."""

    def __init__(self, source: Any = 0, *, wrap_storage: Any = None, dtype: Any = None, device: Any = None) -> None:
        self._dtype = dtype or (_C.get_default_dtype() if type(self) is TypedStorage else self._dtype)
        if wrap_storage is None:
            super().__init__(source, device=device)
        else:
            self._tensor = wrap_storage._tensor

    @property
    def dtype(self) -> _types.dtype:
        """The type of the elements."""
        return self._dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild_typed, (self.untyped(), self._dtype)


class _LegacyType(type):
    dtype: _types.dtype

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TypedStorage) and instance.dtype == cls.dtype


_LEGACY_TYPES: dict[_types.dtype, Any] = {}


def _legacy_type(name: str, dtype: _types.dtype) -> Any:
    """Makes one of the classes by which checkpoints name a dtype."""
    members = {"dtype": dtype, "_dtype": dtype, "__module__": "tallow", "__doc__": f"A storage of {dtype}."}
    return _LEGACY_TYPES.setdefault(dtype, _LegacyType(name, (TypedStorage,), members))


BoolStorage = _legacy_type("BoolStorage", dtypes.bool)
ByteStorage = _legacy_type("ByteStorage", dtypes.uint8)
CharStorage = _legacy_type("CharStorage", dtypes.int8)
ShortStorage = _legacy_type("ShortStorage", dtypes.int16)
IntStorage = _legacy_type("IntStorage", dtypes.int32)
LongStorage = _legacy_type("LongStorage", dtypes.int64)
HalfStorage = _legacy_type("HalfStorage", dtypes.float16)
BFloat16Storage = _legacy_type("BFloat16Storage", dtypes.bfloat16)
FloatStorage = Storage = _legacy_type("FloatStorage", dtypes.float32)
DoubleStorage = _legacy_type("DoubleStorage", dtypes.float64)
ComplexFloatStorage = _legacy_type("ComplexFloatStorage", dtypes.complex64)
ComplexDoubleStorage = _legacy_type("ComplexDoubleStorage", dtypes.complex128)


def is_storage(obj: object, /) -> bool:
    """Tells whether an object is a storage."""
    return isinstance(obj, _Storage)


# Pickles name the next two functions, so their names and arguments are fixed.


def _rebuild_untyped(data: bytes, device: str) -> UntypedStorage:
    return UntypedStorage._of(_copy_of_buffer(data).to(device))


def _rebuild_typed(storage: UntypedStorage, dtype: _types.dtype) -> TypedStorage:
    return TypedStorage._of(storage._tensor, dtype)


for _named in (TypedStorage, UntypedStorage, _rebuild_untyped, _rebuild_typed):
    _named.__module__ = "tallow.storage"
