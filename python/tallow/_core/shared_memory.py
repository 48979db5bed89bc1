"""Storages that other processes can map. Each lies in an anonymous file, which vanishes with its last user."""

from __future__ import annotations

import errno
import mmap
import os
import weakref

from tallow._C import Tensor, _memory_file
from tallow._core import creation, dtypes


class Segment(mmap.mmap):
    """A shared mapping of the start of a file, whose descriptor it owns. The storage over it keeps it alive."""

    descriptor: int
    filename: str | None = None

    def __new__(cls, descriptor: int, size: int) -> Segment:
        try:
            segment = super().__new__(cls, descriptor, size)
        except BaseException:
            os.close(descriptor)
            raise
        segment.descriptor = descriptor
        weakref.finalize(segment, os.close, descriptor).atexit = False  # a queue may still send it during exit
        return segment


_segments: weakref.WeakValueDictionary[int, Segment] = weakref.WeakValueDictionary()  # by the storage's identity


def attach(descriptor: int, size: int, filename: str | None = None) -> Tensor:
    """Returns the first bytes of a file as a tensor that shares them, and takes over the descriptor."""
    segment = Segment(descriptor, size)
    segment.filename = filename
    tensor = creation.frombuffer(segment, dtype=dtypes.uint8)
    _segments[tensor._storage_id()] = segment
    return tensor


def filename_of(tensor: Tensor) -> str | None:
    """The named file that writes to the tensor reach, if there is one."""
    segment = _segments.get(tensor._storage_id())
    return None if segment is None else segment.filename


def is_shared(tensor: Tensor) -> bool:
    """A GPU's memory counts as shared, as it does in PyTorch."""
    return tensor.is_cuda or tensor._storage_id() in _segments


def share(tensor: Tensor) -> Segment | None:
    """Moves a tensor's storage into shared memory, once. Returns None if it has no bytes on the CPU."""
    segment = _segments.get(tensor._storage_id())
    if segment is None and tensor.is_cpu and (size := tensor._storage_nbytes()):
        try:
            descriptor = _memory_file("tallow-storage")
            os.ftruncate(descriptor, size)
            segment = Segment(descriptor, size)
        except OSError as error:
            if error.errno == errno.EMFILE:
                error.add_note("Each shared storage holds two descriptors; `ulimit -n` raises their limit")
            raise
        tensor._move_storage(segment)
        _segments[tensor._storage_id()] = segment
    return segment
