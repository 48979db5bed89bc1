"""How a batch gets from a worker to the main process: through a file in shared memory.

The worker writes the tensors' bytes and a pickle of the rest into a slot, and sends only the pickle's place down its
pipe, so it never waits for the reader. The reader copies the tensors into ordinary or pinned memory, which frees the
slot. Thus pages are reused from batch to batch, and a batch that is kept holds no descriptor and no shared memory.
"""

from __future__ import annotations

import copyreg
import io
import pickle
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from tallow import _core
from tallow._C import Tensor, _memory_file
from tallow._core.storage import _memory
from tallow._files import read_at, write_at

_SLOT_BYTES = 1 << 40  # the file is sparse, so only what is written takes memory

Place = tuple[int, int]  # an offset and a length


def _tensor_here(*description: Any) -> None:
    """Marks a tensor in the pickle. The reader puts its own function in this one's place."""
    raise pickle.UnpicklingError("this pickle belongs to a mailbox")


def _read_tensor(descriptor: int, pin: bool, offset: int, dtype: _core.dtype, shape: Any, stride: Any) -> Tensor:
    tensor = _core.empty_strided(shape, stride, dtype=dtype, device="cpu", pin_memory=pin)
    read_at(descriptor, _memory(tensor), offset)
    return tensor


class _Reader(pickle.Unpickler):
    read_tensor: Callable[..., Tensor]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.read_tensor if found is _tensor_here else found


class Mailbox:
    """One worker's slots. It reaches the worker as an argument of its process, by any start method."""

    def __init__(self) -> None:
        self.file = Connection(_memory_file("tallow-batches"))  # as a Connection, multiprocessing passes it on

    def put(self, slot: int, batch: Any) -> Place:
        descriptor, end = self.file.fileno(), slot * _SLOT_BYTES

        def write_tensor(tensor: Tensor) -> Any:
            nonlocal end
            if not tensor.is_cpu or tensor.requires_grad or vars(tensor) or tensor.layout is not _core.strided:
                return tensor.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
            dense = tensor if tensor.is_contiguous() else tensor.clone()  # which keeps an order such as channels-last
            start, end = end, end + write_at(descriptor, _memory(dense), end)
            return _tensor_here, (start, dense.dtype, tuple(dense.shape), dense.stride())

        rest = io.BytesIO()
        pickler = pickle.Pickler(rest, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = {**copyreg.dispatch_table, Tensor: write_tensor}
        pickler.dump(batch)
        return end, write_at(descriptor, rest.getbuffer(), end)

    def take(self, place: Place, pin: bool) -> Any:
        rest = bytearray(place[1])
        read_at(self.file.fileno(), memoryview(rest), place[0])
        reader = _Reader(io.BytesIO(rest))
        reader.read_tensor = partial(_read_tensor, self.file.fileno(), pin)
        return reader.load()
