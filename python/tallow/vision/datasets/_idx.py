"""Reads IDX, the format of the MNIST family.

A file is two zero bytes, a code for the element type, the number of dimensions, each size as 32 bits, and then the
elements. Everything is big-endian.
"""

from __future__ import annotations

import gzip
import io
import math
import os
import struct
import zlib
from typing import Any

import numpy as np

from tallow import _core
from tallow._C import Tensor

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_CHUNK_BYTES = 1 << 24


def _take(stream: io.BufferedIOBase, count: int, what: str) -> bytearray:
    """Reads in chunks, so that memory follows what the file holds and not what its header claims."""
    data = bytearray()
    while len(data) < count:
        chunk = stream.read(min(count - len(data), _CHUNK_BYTES))
        if not chunk:
            raise ValueError(f"it ends after {len(data)} of the {count} bytes of its {what}")
        data += chunk
    return data


def _parse(stream: io.BufferedIOBase) -> np.ndarray[Any, Any]:
    head = _take(stream, 4, "header")
    if head[:2] != b"\0\0" or head[2] not in _TYPES or head[3] == 0:
        raise ValueError(f"it starts with {bytes(head)!r}, which is no IDX header")
    dtype = np.dtype(_TYPES[head[2]])
    shape = struct.unpack(f">{head[3]}I", _take(stream, 4 * head[3], "sizes"))
    data = _take(stream, math.prod(shape) * dtype.itemsize, "elements")
    if stream.read(1):  # reaching the end also has a compressed stream verify its checksum
        raise ValueError(f"it holds more than the {shape} elements that its header gives")
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def read_idx(path: str | os.PathLike[str], ndim: int) -> Tensor:
    """Reads a file of `ndim` dimensions, plain or compressed with gzip or xz, whatever its name says."""
    with open(path, "rb") as file:
        stream: io.BufferedIOBase = file
        faults: list[type[Exception]] = [ValueError, EOFError, gzip.BadGzipFile, zlib.error]
        if file.peek(2).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        elif file.peek(6).startswith(b"\xfd7zXZ\0"):
            import lzma  # a Python that is built from source may lack it

            faults.append(lzma.LZMAError)
            stream = lzma.LZMAFile(file)  # noqa: SIM115 (closed with the file under it)
        try:
            array = _parse(stream)
            if array.ndim != ndim:
                raise ValueError(f"its shape is {array.shape}, where {ndim} dimensions were expected")
        except tuple(faults) as error:
            raise RuntimeError(f"{os.fspath(path)} is damaged: {error}") from None
    return _core.from_numpy(array)
