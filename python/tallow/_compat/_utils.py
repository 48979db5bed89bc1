"""Functions that checkpoints name, and small helpers that programs import from here."""

# ruff: noqa: F401
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tallow import _core, compiler, cuda
from tallow._C import Tensor
from tallow._core.pickling import (
    _rebuild_meta_tensor_no_storage,
    _rebuild_sparse_tensor,
    _rebuild_tensor,
    _rebuild_tensor_v2,
    _rebuild_tensor_v3,
    _set_obj_state,
)
from tallow._exceptions import ExceptionWrapper
from tallow._types import dtype
from tallow.nn.parameter import _rebuild_parameter, _rebuild_parameter_with_state


def _element_size(dtype: dtype) -> int:
    return dtype.itemsize


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    place = _core.device("cuda" if device is None else device)
    if place.type == "cpu" and allow_cpu:
        return -1
    if place.type == "cpu" or (place.index is None and not optional):
        raise ValueError(f"expected a GPU{'' if optional else ' with an index'}, got {device}")
    return cuda.current_device() if place.index is None else place.index


def _flatten_dense_tensors(tensors: Iterable[Tensor]) -> Tensor:
    return _core.cat([tensor.reshape(-1) for tensor in tensors])


def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(part.view(like.shape) for part, like in zip(flat.split([t.numel() for t in tensors]), tensors))


_accumulate = itertools.accumulate
is_compiling = compiler.is_compiling


def _take_tensors(tensors: Iterable[Tensor], size_limit: int) -> Iterator[list[Tensor]]:
    """Yields lists of one type each, of at most this many bytes unless one tensor alone has more."""
    open_lists: dict[str, list[Tensor]] = {}
    for tensor in tensors:
        kept = open_lists.setdefault(tensor.type(), [])
        if kept and sum(each.nbytes for each in (*kept, tensor)) > size_limit:
            yield kept.copy()
            kept.clear()
        kept.append(tensor)
    yield from open_lists.values()


def _get_available_device_type() -> str | None:
    return "cuda" if cuda.is_available() else None


def _get_all_device_indices() -> list[int]:
    return list(range(cuda.device_count()))
