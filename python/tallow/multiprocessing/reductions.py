"""Has multiprocessing send a tensor as a handle to shared memory, so that both processes see each other's writes."""

from __future__ import annotations

from multiprocessing import reduction
from multiprocessing.reduction import ForkingPickler as ForkingPickler
from typing import Any

from tallow._C import Tensor
from tallow._core import pickling, shared_memory
from tallow._core.shared_memory import Segment
from tallow._core.storage import TypedStorage, UntypedStorage


def _rebuild_segment(handle: Any, size: int) -> UntypedStorage:
    return UntypedStorage._of(shared_memory.attach(handle.detach(), size))


def _reduce_segment(segment: Segment) -> tuple[Any, ...]:
    return _rebuild_segment, (reduction.DupFd(segment.descriptor), len(segment))


def _identity(value: Any) -> Any:
    return value


def _reduce_storage(storage: UntypedStorage) -> Any:
    """All storages over one segment name the same object, so that in one message they arrive as one storage."""
    if storage.is_cuda:
        raise NotImplementedError("sharing GPU memory between processes is not built; send tensor.cpu() instead")
    segment = shared_memory.share(storage._tensor)
    return storage.__reduce__() if segment is None else (_identity, (segment,))


def _reduce_tensor(tensor: Tensor) -> Any:
    if tensor.requires_grad and not tensor.is_leaf:
        raise RuntimeError("a non-leaf tensor that requires grad cannot cross to another process; detach() it first")
    return pickling._reduce_tensor(tensor)


ForkingPickler.register(Segment, _reduce_segment)
ForkingPickler.register(UntypedStorage, _reduce_storage)
_TYPED: list[type] = [TypedStorage, *TypedStorage.__subclasses__()]
for _kind in _TYPED:
    ForkingPickler.register(_kind, TypedStorage.__reduce__)  # by way of its untyped storage
ForkingPickler.register(Tensor, _reduce_tensor)
