"""The collectives on Python objects. They are pickled, so ranks must trust each other."""

from __future__ import annotations

import pickle
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.distributed import _collectives
from tallow.distributed._call import Call
from tallow.distributed._collectives import Group, _members_only, _place
from tallow.distributed._group import _own, get_rank


def _pickled(value: object, device: _core.device) -> Tensor:
    return _core.frombuffer(bytearray(pickle.dumps(value)), dtype=_core.uint8).to(device)


def _unpickled(data: Tensor) -> Any:
    return pickle.loads(data.numpy(force=True))


def _deliver(
    signature: str, group: Group, sent: dict[int, Tensor], sources: range | list[int], device: _core.device
) -> list[Any]:
    """Sends bytes to some ranks, after their lengths, and returns the objects that come from `sources`."""
    lengths = _core.zeros(len(sources), 1, dtype=_core.int64, device=device)
    own = [_core.tensor([len(data)], device=device) for data in sent.values()]
    _own(group)._start(Call("exchange", signature, list(lengths), own, to=list(sent), sources=sources), False)
    received = [_core.empty(length, dtype=_core.uint8, device=device) for [length] in lengths.tolist()]
    _own(group)._start(Call("exchange", signature, received, [*sent.values()], to=list(sent), sources=sources), False)
    return [_unpickled(data) for data in received]


def _check_room(name: str, objects: list[Any] | None, count: int) -> list[Any]:
    if not isinstance(objects, list) or len(objects) != count:
        got = f"one of {len(objects)}" if isinstance(objects, list) else type(objects).__name__
        raise ValueError(f"{name}: expected a list of {count} items, but got {got}")
    return objects


@_members_only
def all_gather_object(object_list: list[Any], obj: object, group: Group = None) -> None:
    """Fills the list, on every rank, with each rank's object."""
    ranks, device = range(_own(group).size()), _own(group)._device()
    _check_room("all_gather_object", object_list, len(ranks))
    object_list[:] = _deliver("all_gather_object()", group, dict.fromkeys(ranks, _pickled(obj, device)), ranks, device)


@_members_only
def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Group = None,
    group_dst: int | None = None,
) -> None:
    """Fills the list on rank `dst` with each rank's object."""
    root, device = _place("gather_object", group, dst, group_dst, default=0), _own(group)._device()
    into = _check_room("gather_object", object_gather_list, _own(group).size()) if get_rank(group) == root else []
    into[:] = _deliver(f"gather_object(to {root})", group, {root: _pickled(obj, device)}, range(len(into)), device)


@_members_only
def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Group = None,
    group_src: int | None = None,
) -> None:
    """Sets the first item of each rank's output list from its place in the input list on rank `src`."""
    name = "scatter_object_list"
    root, device = _place(name, group, src, group_src, default=0), _own(group)._device()
    objects = _check_room(name, scatter_object_input_list, _own(group).size()) if get_rank(group) == root else []
    sent = {rank: _pickled(value, device) for rank, value in enumerate(objects)}
    scatter_object_output_list[:1] = _deliver(f"{name}(from {root})", group, sent, [root], device)


@_members_only
def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: _core.device | str | None = None,
    group_src: int | None = None,
) -> None:
    """Fills every other rank's list with the objects in that of rank `src`."""
    root = _place("broadcast_object_list", group, src, group_src, default=0)
    where, is_root = _core.device(device) if device else _own(group)._device(), get_rank(group) == root
    signature = f"broadcast_object_list({len(object_list)} objects, from {root})"
    data = _pickled(object_list if is_root else None, where)
    length = _core.tensor([len(data)], device=where)
    _own(group)._start(Call("broadcast", signature, [length], root=root), False)
    data = data if is_root else data.new_empty(int(length))
    _own(group)._start(Call("broadcast", signature, [data], root=root), False)
    if not is_root:
        object_list[:] = _unpickled(data)


@_members_only
def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group = None,
    device: _core.device | str | None = None,
    group_dst: int | None = None,
) -> None:
    """Sends a list of objects to one rank."""
    data = _pickled(object_list, _core.device(device) if device else _own(group)._device())
    for tensor in (_core.tensor([len(data)], device=data.device), data):
        _collectives.send(tensor, dst, group, group_dst=group_dst)


@_members_only
def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: _core.device | str | None = None,
    group_src: int | None = None,
) -> int | None:
    """Fills a list with the objects that one rank sends, and returns that rank."""
    length = _core.zeros(1, dtype=_core.int64, device=device or _own(group)._device())
    sender = _collectives.recv(length, src, group, group_src=group_src)
    _collectives.recv(data := length.new_empty(int(length), dtype=_core.uint8), sender, group)
    object_list[:] = _check_room("recv_object_list", _unpickled(data), len(object_list))
    return sender
