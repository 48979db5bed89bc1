"""Reads safetensors: the 64-bit length of a JSON header, the header, and then the tensors' bytes with no gaps."""

from __future__ import annotations

import json
import math
from typing import Any, NamedTuple

from tallow import _core
from tallow._C import Tensor
from tallow._core.storage import UntypedStorage
from tallow.serialization._location import Relocate
from tallow.serialization._source import Source

_LENGTH_BYTES = 8
_MOST_HEADER_BYTES = 100_000_000  # the format's own limit
_DTYPES = {
    "BOOL": "bool", "U8": "uint8", "U16": "uint16", "U32": "uint32", "U64": "uint64", "I8": "int8", "I16": "int16",
    "I32": "int32", "I64": "int64", "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F16": "float16",
    "BF16": "bfloat16", "F32": "float32", "F64": "float64", "C64": "complex64",
}  # fmt: skip


class _Entry(NamedTuple):
    start: int
    stop: int
    name: str
    dtype: _core.dtype
    shape: list[int]


def _header_length(head: bytes) -> int:
    return int.from_bytes(head[:_LENGTH_BYTES], "little")


def recognises(head: bytes) -> bool:
    return head[_LENGTH_BYTES:].startswith(b"{") and _header_length(head) <= _MOST_HEADER_BYTES


def _entry(source: Source, name: str, fields: Any) -> _Entry:
    match fields:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [int(start), int(stop)]}:
            if code not in _DTYPES:
                raise source.damaged(f"{name} has the dtype {code}, which is not built")
            dtype = getattr(_core, _DTYPES[code])
            is_shape = len(shape) <= 64 and all(type(size) is int and 0 <= size < 1 << 63 for size in shape)
            if is_shape and math.prod(shape) * dtype.itemsize == stop - start:
                return _Entry(start, stop, name, dtype, shape)
    raise source.damaged(f"the header's shape, dtype and offsets for {name} are missing or do not agree")


def read(source: Source, decoder: object, relocate: Relocate) -> dict[str, Tensor]:
    length = _header_length(source.head())
    try:
        header = json.loads(source.read_at(source.start + _LENGTH_BYTES, length, "its header"))
    except (ValueError, RecursionError) as error:
        raise source.damaged(f"its header is not JSON ({error})") from None
    entries = [_entry(source, name, fields) for name, fields in header.items() if name != "__metadata__"]
    entries.sort(key=lambda entry: entry[:2])
    data = source.start + _LENGTH_BYTES + length
    if [0, *(entry.stop for entry in entries)] != [*(entry.start for entry in entries), source.end - data]:
        raise source.damaged("its tensors do not fill it exactly; it is cut short, as by a broken download, or damaged")

    tensors = {}
    for start, stop, name, dtype, shape in entries:
        storage = UntypedStorage._of(source.bytes_at(data + start, stop - start, dtype.itemsize, name))
        elements = relocate(storage, "cpu")._view(dtype, 0, [math.prod(shape)], [1])
        tensors[name] = elements.view(shape).data
    return tensors
