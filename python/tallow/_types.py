"""The small value types: dtypes, devices, sizes and memory formats. The extension imports this module as it loads."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex, overload

__all__ = [
    "OutOfMemoryError", "Size", "channels_last", "channels_last_3d", "contiguous_format", "device", "dtype", "jagged",
    "layout", "memory_format", "preserve_format", "sparse_bsc", "sparse_bsr", "sparse_coo",
    "sparse_csc", "sparse_csr", "strided",
]  # fmt: skip

inf = math.inf


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for a tensor."""

    __module__ = "tallow"


class LinAlgError(RuntimeError):
    """A matrix is singular, indefinite or not finite where that matters."""

    __module__ = "tallow.linalg"


class _Named:
    """A constant that prints and pickles as its name in the package."""

    __module__ = "tallow"

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class dtype(_Named):
    """The type of a tensor's elements."""

    __module__ = "tallow"

    def __init__(self, name: str, itemsize: int) -> None:
        super().__init__(name)
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self.is_complex = name.startswith("complex")
        self.is_signed = name != "bool" and not name.startswith("uint")


class memory_format(_Named):
    """An order in which a tensor's elements can lie."""

    __module__ = "tallow"


class layout(_Named):
    """How a tensor is stored."""

    __module__ = "tallow"

    def __reduce__(self) -> Any:
        return _get_layout, (repr(self),)


def _get_layout(name: str) -> layout:
    return {repr(value): value for value in globals().values() if isinstance(value, layout)}[name]


_get_layout.__module__ = "tallow.serialization"


_SIZES = {
    1: "bool uint8 int8 float8_e4m3fn float8_e5m2",
    2: "int16 uint16 float16 bfloat16",
    4: "int32 uint32 float32 complex32",
    8: "int64 uint64 float64 complex64",
    16: "complex128",
}
DTYPES = {name: dtype(name, size) for size, names in _SIZES.items() for name in names.split()}

preserve_format = memory_format("preserve_format")
contiguous_format = memory_format("contiguous_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
strided = layout("strided")
sparse_coo, sparse_csr, sparse_csc = map(layout, ("sparse_coo", "sparse_csr", "sparse_csc"))
jagged, sparse_bsr, sparse_bsc = map(layout, ("jagged", "sparse_bsr", "sparse_bsc"))  # can be named, but not made


class device:
    """Where a tensor lives, such as 'cpu' or 'cuda:0'. As a context manager, where new tensors are made."""

    __module__ = "tallow"
    __slots__ = ("_key", "index", "type")

    # The library's numbers for them. The others can be named, as programs do to ask whether they are there.
    _TYPES = {"cpu": 1, "cuda": 2, "meta": 3} | dict.fromkeys(["mps", "xpu", "xla", "hpu", "mtia"], 0)
    _known = dict[object, Any]()

    if TYPE_CHECKING:  # or they would be evaluated in the package, where `int` is a dtype
        type: str
        index: int | None
        _key: int

    def __new__(cls, type: str | int | device, index: int | None = None) -> device:
        if isinstance(type, device):
            return type
        known = cls._known.get((type, index))
        if known is None:
            name, number = cls._parse(type, index)
            known = cls._known.get((name, number)) or object.__new__(cls)
            known.type, known.index = name, number
            known._key = cls._TYPES[name] + 4 * (0 if number is None else number + 1)
            cls._known[type, index] = cls._known[name, number] = known
        return known

    @classmethod
    def _parse(cls, text: str | int, index: int | None) -> tuple[str, int | None]:
        name, colon, number = text.partition(":") if isinstance(text, str) else ("cuda", ":", str(operator.index(text)))
        if name not in cls._TYPES or (colon and not (number.isascii() and number.isdigit() and index is None)):
            raise RuntimeError(f"Invalid device string {text!r}: expected cpu, cuda or meta, with an optional :index")
        index = int(number) if colon else None if index is None else operator.index(index)
        if index is not None and not 0 <= index < 128:
            raise RuntimeError(f"a device's index must be from 0 to 127, not {index}")
        return name, index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}{'' if self.index is None else f', index={self.index}'})"

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self.type,) if self.index is None else (self.type, self.index)

    if TYPE_CHECKING:  # _core.defaults adds these

        def __enter__(self) -> Self: ...
        def __exit__(self, *exception: object) -> None: ...


class Size(tuple[int, ...]):
    """A tensor's shape."""

    __module__ = "tallow"
    __slots__ = ()

    def __new__(cls, sizes: Iterable[SupportsIndex] = (), /) -> Self:
        return tuple.__new__(cls, (size if hasattr(size, "_is_symbolic") else operator.index(size) for size in sizes))

    def numel(self) -> int:
        """The product of the sizes."""
        return math.prod(self)

    @overload
    def __getitem__(self, key: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> Size: ...
    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return tuple.__new__(Size, item) if type(key) is slice else item

    def __add__(self, other: tuple[int, ...]) -> Size:  # type: ignore[override]
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[int, ...]) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: SupportsIndex) -> Size:
        return Size(tuple.__mul__(self, count))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (tuple(self),)


class _Result(tuple[Any, ...]):
    """Several results of one op, which have names too."""

    __slots__ = ()
    _fields: ClassVar[list[str]]

    def __new__(cls, items: Iterable[Any], hidden: object = None) -> Self:  # PyTorch's pickles give both
        return tuple.__new__(cls, items)

    def __repr__(self) -> str:
        fields = ",\n".join(f"{name}={item!r}" for name, item in zip(self._fields, self))
        return f"torch.return_types.{type(self).__name__}(\n{fields})"


RESULT_TYPES: dict[str, type[_Result]] = {}


def result_type(name: str, fields: str) -> type[_Result]:
    """The named tuple that an op returns."""
    members = {field: property(operator.itemgetter(i)) for i, field in enumerate(fields.split())}
    module = __name__.replace("_types", "return_types")
    namespace = {"__slots__": (), "__module__": module, "_fields": fields.split(), **members}
    return RESULT_TYPES.setdefault(name, type(name, (_Result,), namespace))


def evaluate_default(source: str) -> object:
    """The value of a default in the binding's table of signatures."""
    return eval(source, {**globals(), **DTYPES})
