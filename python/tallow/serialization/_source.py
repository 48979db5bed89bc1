"""The file being loaded. All that is read from it is first checked against its size, since sizes inside it may lie."""

from __future__ import annotations

import contextlib
import io
import mmap
import os
from collections.abc import Iterator
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.storage import _blank_bytes, _memory
from tallow.serialization._options import maps_shared

_HEAD_BYTES = 512
_STAGING_BYTES = 1 << 20

# What files that are mistaken for checkpoints start with, in lower case.
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer; `git lfs pull` fetches the file that it stands for",
    b"<": "an HTML or XML page, probably what a server sent in place of the download",
    b"{": "JSON text, probably what a server sent in place of the download",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x89hdf": "an HDF5 file",
    b"\x93numpy": "a NumPy array; numpy.load reads it",
    b"gguf": "a GGUF file",
    bytes(16): "zeros at its start, as a download that was given its space but never finished is",
}


class Source:
    """A seekable binary stream, from the place where the checkpoint starts. Offsets are the stream's own."""

    def __init__(self, file: Any, name: str, mapped: bool = False) -> None:
        self.file, self.name, self.mapped = file, name, mapped
        self.start: int = file.tell()
        file.seek(0, os.SEEK_END)
        self.end: int = file.tell()
        file.seek(self.start)
        self._mapping: mmap.mmap | None = None
        self._claimed = 0
        self._staging = _blank_bytes(max(1, min(_STAGING_BYTES, self.end - self.start)))
        self._staged = _memory(self._staging)

    def damaged(self, problem: str) -> RuntimeError:
        return RuntimeError(f"cannot load {self.name}: {problem}")

    def _cut_short(self, what: str) -> RuntimeError:
        size = self.end - self.start
        return self.damaged(
            f"its {size} bytes cannot hold {what}; it is cut short, as by a broken download, or damaged"
        )

    def head(self) -> bytes:
        head = self.read(_HEAD_BYTES)
        self.file.seek(self.start)
        return head

    def read(self, count: int) -> bytes:
        """Reads on from the present position, setting aside no more memory than there is data."""
        data: bytes = self.file.read(min(count, self.end - self.start))
        return data

    def read_at(self, offset: int, count: int, what: str) -> bytes:
        self._check_range(offset, count, what)
        self.file.seek(offset)
        return self.read(count)

    def _check_range(self, offset: int, count: int, what: str) -> None:
        if not self.start <= offset <= offset + count <= self.end:
            raise self._cut_short(what)

    def claim(self, count: int, what: str) -> None:
        """Accounts for data that is about to get memory. Together, such data cannot exceed the file."""
        self._claimed += count
        if count < 0 or self._claimed > self.end - self.start:
            raise self._cut_short(f"{what} ({count} bytes)")

    def fill(self, target: Tensor, stream: Any, what: str) -> None:
        """Fills a tensor of bytes from the present position of the file, or of a stream that unpacks part of it.

        Python is not shown the tensor's memory, as that would end its fusion and hidden order for good.
        """
        done, size = 0, len(target)
        if target.is_cpu and type(stream) is io.BufferedReader and type(stream.raw) is io.FileIO:
            self._check_range(offset := stream.tell(), size, what)
            _C._fill_from_file(target, stream.fileno(), offset)
            stream.seek(offset + size)
            return
        while done < size:
            count = stream.readinto(self._staged[: size - done])
            if not count:
                raise self._cut_short(what)
            target[done : done + count].copy_(self._staging[:count])
            done += count

    def bytes_at(self, offset: int, count: int, alignment: int, what: str) -> Tensor:
        """Returns part of the file as a storage of its own: mapped if that is wanted and it is aligned, else read."""
        self._check_range(offset, count, what)
        self.claim(count, what)
        if self.mapped and count and offset % alignment == 0:
            access = mmap.ACCESS_WRITE if self.file.writable() else mmap.ACCESS_COPY
            self._mapping = self._mapping or mmap.mmap(self.file.fileno(), 0, access=access)
            return _core.frombuffer(self._mapping, dtype=_core.uint8, count=count, offset=offset)
        tensor = _blank_bytes(count)
        self.file.seek(offset)
        self.fill(tensor, self.file, what)
        return tensor


@contextlib.contextmanager
def opened(f: Any, mapped: bool) -> Iterator[Source]:
    if isinstance(f, str | os.PathLike):
        with open(f, "r+b" if mapped and maps_shared() else "rb") as file:
            yield Source(file, os.fspath(f), mapped) if file.seekable() else Source(io.BytesIO(file.read()), str(f))
        return
    if mapped:
        raise ValueError("load: mmap=True needs a path, not a stream")
    if not hasattr(f, "read") or isinstance(f, io.TextIOBase):
        raise AttributeError(f"load: expected a path or a binary stream, got {type(f).__name__}")
    capable = all(hasattr(f, method) for method in ("readinto", "readline", "seekable")) and f.seekable()
    yield Source(f if capable else io.BytesIO(f.read()), str(getattr(f, "name", "the stream")))


def not_a_checkpoint(source: Source) -> Exception:
    """Returns an error that says what the file is instead."""
    head = source.head()
    if not head:
        return EOFError(f"cannot load {source.name}: it is empty" + (" from here on; seek(0)?" if source.start else ""))
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for start, description in _IMPOSTORS.items():
        if text.startswith(start):
            return source.damaged(f"it is not a checkpoint but {description}")
    if head[257:262] == b"ustar":
        return source.damaged("it is a tar archive; unpack it first (the tar format of PyTorch 0.1 is not read)")
    return source.damaged(f"it is not a checkpoint; it starts with {head[:24]!r}")
