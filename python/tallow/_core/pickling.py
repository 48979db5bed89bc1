"""Pickling and copying tensors, in the terms of PyTorch's checkpoints."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import sparse
from tallow._core.storage import _LEGACY_TYPES, TypedStorage, UntypedStorage, _Storage

_Object = TypeVar("_Object")


def pickled_in(module: str) -> Callable[[_Object], _Object]:
    """Says under which module's name files know a function or a class."""

    def rename(obj: _Object) -> _Object:
        obj.__module__ = module
        return obj

    return rename


def _set_obj_state(obj: _Object, state: Any) -> _Object:
    """Applies what `__getstate__` gave, as unpickling would."""
    if hasattr(obj, "__setstate__") and state:
        obj.__setstate__(state)
        return obj
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    vars(obj).update(attributes or {})
    for name, value in (slots or {}).items():
        setattr(obj, name, value)
    return obj


# Hooks have never been saved: `backward_hooks` is always empty.


@pickled_in("tallow._utils")
def _rebuild_tensor_v3(
    storage: Any,
    storage_offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    backward_hooks: Any,
    dtype: _types.dtype,
    metadata: Any = None,
) -> Tensor:
    if not isinstance(storage, _Storage) or not isinstance(dtype, _types.dtype):
        raise TypeError(
            f"a tensor needs a storage and a dtype, not {type(storage).__name__} and {type(dtype).__name__}"
        )
    tensor = storage._view(dtype, storage_offset, size, stride)
    if metadata and metadata.get("conj"):
        tensor = tensor.conj()
    if metadata and metadata.get("neg"):
        tensor = tensor.neg()
    return tensor.requires_grad_(requires_grad)


@pickled_in("tallow._utils")
def _rebuild_tensor_v2(
    storage: TypedStorage,
    storage_offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    backward_hooks: Any,
    metadata: Any = None,
) -> Tensor:
    return _rebuild_tensor_v3(storage, storage_offset, size, stride, requires_grad, None, storage._dtype, metadata)


@pickled_in("tallow._utils")
def _rebuild_tensor(storage: TypedStorage, storage_offset: int, size: Any, stride: Any) -> Tensor:
    return _rebuild_tensor_v2(storage, storage_offset, size, stride, False, None)


@pickled_in("tallow._utils")
def _rebuild_meta_tensor_no_storage(dtype: _types.dtype, size: Any, stride: Any, requires_grad: bool) -> Tensor:
    return _C.empty_strided(size, stride, dtype=dtype, device="meta", requires_grad=requires_grad)


@pickled_in("tallow._utils")
def _rebuild_sparse_tensor(layout: _types.layout, data: Any) -> Tensor:
    if layout is not _types.sparse_coo:
        return sparse.sparse_compressed_tensor(*data, layout=layout)
    return sparse.sparse_coo_tensor(*data[:3], is_coalesced=len(data) > 3 and data[3])


@pickled_in("tallow._tensor")
def _rebuild_from_type_v2(function: Callable[..., Tensor], new_type: Any, args: Any, state: Any) -> Any:
    """Pickles of subclasses, and of tensors with attributes, name this."""
    plain = function(*args)
    return _set_obj_state(_C.Tensor._make_subclass(new_type, plain, plain.requires_grad), state)


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    """Says how to rebuild a tensor, in the terms of PyTorch's checkpoints."""
    size, stride, dtype = tuple(tensor.shape), tensor.stride(), tensor.dtype
    view: Any = (tensor.storage_offset(), size, stride, tensor.requires_grad, OrderedDict())
    call: tuple[Any, Any]
    if tensor.layout is not _types.strided:
        order = [tensor.is_coalesced()] if tensor.is_sparse else []
        call = _rebuild_sparse_tensor, (tensor.layout, (*sparse.parts_of(tensor).values(), tensor.shape, *order))
    elif tensor.is_meta:
        call = _rebuild_meta_tensor_no_storage, (dtype, size, stride, tensor.requires_grad)
    elif dtype in _LEGACY_TYPES:
        call = _rebuild_tensor_v2, (TypedStorage._of(tensor, dtype), *view)
    else:
        call = _rebuild_tensor_v3, (UntypedStorage._of(tensor), *view, dtype)
    state = tensor.__getstate__()
    if type(tensor) is Tensor and not state:
        return call
    return _rebuild_from_type_v2, (call[0], type(tensor), call[1], state or {})


def _deepcopy_tensor(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    """Copies a tensor with its gradient and attributes. Views of one storage become views of one copy."""
    if not tensor.is_leaf:
        raise RuntimeError(
            "deepcopy: only graph leaves can be copied, and this tensor has a history; detach() it first"
        )
    if tensor.layout is _types.strided:
        storage = UntypedStorage._of(tensor).__deepcopy__(memo)
        twin = storage._view(tensor.dtype, tensor.storage_offset(), tensor.shape, tensor.stride())
    else:
        twin = tensor.detach().clone()
    twin = memo[id(tensor)] = Tensor._make_subclass(type(tensor), twin, tensor.requires_grad)
    if tensor.grad is not None:
        twin.grad = copy.deepcopy(tensor.grad, memo)
    return _set_obj_state(twin, copy.deepcopy(tensor.__getstate__(), memo))
