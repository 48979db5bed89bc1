"""The collectives on tensors. Each checks its arguments, and describes itself to the group's engine as a `Call`."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.distributed._call import Call, ReduceOp, Work
from tallow.distributed._group import ProcessGroup, _member, _own, get_global_rank, get_group_rank, get_rank

Group = ProcessGroup | None
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _members_only(function: Callable[_P, _R]) -> Callable[_P, _R | None]:
    """A rank outside the group gets a warning in place of the call."""
    position = list(inspect.signature(function).parameters).index("group")

    @functools.wraps(function)
    def checked(*args: _P.args, **keywords: _P.kwargs) -> _R | None:
        group: Any = args[position] if len(args) > position else keywords.get("group")
        if _member(group):
            return function(*args, **keywords)
        warn(f"{function.__name__} does nothing on rank {get_rank()}, which is not in the group")
        return None

    return checked


def _check(name: str, tensors: Sequence[Tensor], count: int | None = None) -> str:
    """Checks that the tensors have one dtype and device, and `count` elements each if given. Describes the first."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: expected a Tensor, but got {type(tensor).__name__}")
        if (tensor.dtype, tensor.device) != (tensors[0].dtype, tensors[0].device):
            raise ValueError(
                f"{name}: the tensors must be alike, but there is {tensors[0].dtype} on {tensors[0].device} "
                f"and {tensor.dtype} on {tensor.device}"
            )
        if count is not None and tensor.numel() != count:
            raise ValueError(f"{name}: expected {count} elements, but a tensor has shape {tuple(tensor.shape)}")
    return f"{tensors[0].numel()} x {str(tensors[0].dtype).removeprefix('torch.')}"


def _one_each(name: str, tensors: Sequence[Tensor] | None, group: Group) -> list[Tensor]:
    if not isinstance(tensors, (list, tuple)) or len(tensors) != _own(group).size():
        got = f"one of {len(tensors)}" if isinstance(tensors, (list, tuple)) else type(tensors).__name__
        raise ValueError(f"{name}: expected a list of {_own(group).size()} tensors, one for each rank, but got {got}")
    return list(tensors)


def _check_op(name: str, op: ReduceOp, dtype: _core.dtype) -> str:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"{name}: op must be a ReduceOp, not {type(op).__name__}")
    if (
        (op.name.startswith("B") and (dtype.is_floating_point or dtype.is_complex))
        or (dtype.is_complex and op in (ReduceOp.MAX, ReduceOp.MIN))
        or (dtype == _core.bool and op is ReduceOp.AVG)
    ):
        raise TypeError(f"{name}: ReduceOp.{op.name} is not defined for {dtype}")
    return op.name


def _place(name: str, group: Group, rank: int | None, group_rank: int | None, default: int | None = None) -> int:
    """A rank's number in the group, from its number in the job or in the group."""
    if rank is not None and group_rank is not None:
        raise ValueError(f"{name}: give the rank's number in the job or in the group, not both")
    if group_rank is not None:
        rank = get_global_rank(_own(group), group_rank)
    if (rank := default if rank is None else rank) is None:
        raise ValueError(f"{name}: a rank must be given")
    return get_group_rank(_own(group), rank)


def _run(group: Group, call: Call, async_op: bool) -> Work | None:
    work = _own(group)._start(call, async_op)
    return work if async_op else None


@_members_only
def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False) -> Work | None:
    """Replaces the tensor, on every rank, with the reduction of all ranks' tensors."""
    signature = f"all_reduce({_check('all_reduce', [tensor])}, {_check_op('all_reduce', op, tensor.dtype)})"
    return _run(group, Call("all_reduce", signature, [tensor], op=op), async_op)


@_members_only
def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Replaces the tensor on rank `dst` with the reduction of all ranks' tensors."""
    root = _place("reduce", group, dst, group_dst)
    signature = f"reduce({_check('reduce', [tensor])}, {_check_op('reduce', op, tensor.dtype)}, to {root})"
    return _run(group, Call("reduce", signature, [tensor], op=op, root=root), async_op)


@_members_only
def broadcast(
    tensor: Tensor, src: int | None = None, group: Group = None, async_op: bool = False, group_src: int | None = None
) -> Work | None:
    """Copies the tensor of rank `src` into that of every other rank."""
    root = _place("broadcast", group, src, group_src)
    signature = f"broadcast({_check('broadcast', [tensor])}, from {root})"
    return _run(group, Call("broadcast", signature, [tensor], root=root), async_op)


@_members_only
def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group = None, async_op: bool = False) -> Work | None:
    """Fills the list, on every rank, with each rank's tensor. Their sizes may differ."""
    outputs, size = _one_each("all_gather", tensor_list, group), _own(group).size()
    _check("all_gather", [tensor, *outputs])
    signature = f"all_gather({_check('all_gather', [outputs[get_rank(group)]], tensor.numel())})"
    if len(counts := {output.numel() for output in outputs}) == 1:
        return _run(group, Call("all_gather", signature, outputs, [tensor]), async_op)
    signature = f"all_gather({tensor.dtype} of {min(counts)} to {max(counts)} elements)"
    return _run(
        group, Call("exchange", signature, outputs, [tensor] * size, to=range(size), sources=range(size)), async_op
    )


@_members_only
def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Group = None, async_op: bool = False
) -> Work | None:
    """Fills the output, on every rank, with each rank's input in turn."""
    signature = f"all_gather({_check('all_gather_into_tensor', [input_tensor, output_tensor])})"
    _check("all_gather_into_tensor", [output_tensor], input_tensor.numel() * _own(group).size())
    return _run(group, Call("all_gather", signature, [output_tensor], [input_tensor]), async_op)


@_members_only
def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Work | None:
    """Reduces all ranks' inputs, and gives each rank its equal share of the result."""
    name = "reduce_scatter"
    signature = f"{name}({_check(name, [output, input])}, {_check_op(name, op, input.dtype)})"
    _check(name, [input], output.numel() * _own(group).size())
    return _run(group, Call("reduce_scatter", signature, [output], [input], op), async_op)


@_members_only
def reduce_scatter(
    output: Tensor, input_list: list[Tensor], op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Work | None:
    """Gives rank i the reduction of tensor i of all ranks' lists."""
    _check("reduce_scatter", [output, *(inputs := _one_each("reduce_scatter", input_list, group))], output.numel())
    whole = _core.stack([tensor.detach().reshape(inputs[0].shape) for tensor in inputs])
    return reduce_scatter_tensor(output, whole, op, group, async_op)


def _spread(name: str, tensor: Tensor, many: list[Tensor] | None, root: int, group: Group) -> tuple[str, list[Tensor]]:
    """The signature of a gather or scatter, and its list, which is empty except on the root."""
    if get_rank(group) != root and many:
        raise ValueError(f"{name}: only the rank that it goes {'to' if name == 'gather' else 'from'} may give a list")
    tensors = _one_each(name, many, group) if get_rank(group) == root else []
    _check(name, [tensor])
    return f"{name}({_check(name, [tensor, *tensors], tensor.numel())}, root {root})", tensors


@_members_only
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Fills the list on rank `dst` with each rank's tensor."""
    root = _place("gather", group, dst, group_dst, default=0)
    signature, outputs = _spread("gather", tensor, gather_list, root, group)
    return _run(group, Call("exchange", signature, outputs, [tensor], to=[root], sources=range(len(outputs))), async_op)


@_members_only
def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Fills each rank's tensor from its place in the list on rank `src`."""
    root = _place("scatter", group, src, group_src, default=0)
    signature, inputs = _spread("scatter", tensor, scatter_list, root, group)
    return _run(group, Call("exchange", signature, [tensor], inputs, to=range(len(inputs)), sources=[root]), async_op)


@_members_only
def all_to_all(
    output_tensor_list: list[Tensor], input_tensor_list: list[Tensor], group: Group = None, async_op: bool = False
) -> Work | None:
    """Sends input i to rank i, and fills output i from rank i."""
    outputs, inputs = (_one_each("all_to_all", tensors, group) for tensors in (output_tensor_list, input_tensor_list))
    _check("all_to_all", outputs + inputs)
    _check("all_to_all", [outputs[get_rank(group)]], inputs[get_rank(group)].numel())
    ranks, signature = range(len(inputs)), f"all_to_all({inputs[0].dtype})"
    return _run(group, Call("exchange", signature, outputs, inputs, to=ranks, sources=ranks), async_op)


@_members_only
def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: list[int] | None = None,
    input_split_sizes: list[int] | None = None,
    group: Group = None,
    async_op: bool = False,
) -> Work | None:
    """`all_to_all` on the pieces of two tensors along their first dimension, which are equal unless sizes are given."""
    size = _own(group).size()
    outputs, inputs = (
        list(tensor.detach().split(sizes or [len(tensor) // size] * size))
        for tensor, sizes in ((output, output_split_sizes), (input, input_split_sizes))
    )
    return all_to_all(outputs, inputs, group, async_op)


def _barrier(group: ProcessGroup, device: _core.device, async_op: bool) -> tuple[Tensor, Work]:
    token = _core.zeros(1, dtype=_core.int32, device=device)
    return token, group._start(Call("all_reduce", "barrier()", [token]), async_op)


@_members_only
def barrier(group: Group = None, async_op: bool = False, device_ids: list[int] | None = None) -> Work | None:
    """Waits until every rank has come here. Under NCCL it uses the GPU in `device_ids`, or else the current one."""
    device = _own(group)._device()
    if device_ids and device.type == "cuda":
        device = _core.device("cuda", device_ids[0])
    token, work = _barrier(_own(group), device, async_op)
    if async_op:
        return work
    token.item()
    return None


@_members_only
def monitored_barrier(
    group: Group = None, timeout: datetime.timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """A barrier with a timeout of its own. Its error names all the ranks that are missing."""
    token, work = _barrier(_own(group), _own(group)._device(), True)
    work.wait(timeout)
    token.item()


def _send_call(tensor: Tensor, group: Group, dst: int | None, group_dst: int | None, tag: int) -> Call:
    place = _place("send", group, dst, group_dst)
    return Call("exchange", f"send({_check('send', [tensor])}, to {place})", [], [tensor], to=[place], tag=tag)


def _receive_call(tensor: Tensor, group: Group, src: int | None, group_src: int | None, tag: int) -> Call:
    place = None if src is None and group_src is None else _place("recv", group, src, group_src)
    signature = f"recv({_check('recv', [tensor])}, from {'any rank' if place is None else place})"
    return Call("exchange", signature, [tensor], sources=[place], tag=tag)


def _message(group: Group, call: Call, async_op: bool) -> Work:
    if get_rank(group) in (*call.to, *call.sources) or _own(group).size() == 1:
        raise ValueError(f"{call.signature}: a rank cannot send to itself")
    if call.tag is None or call.tag < 0:
        raise ValueError(f"{call.signature}: a tag cannot be {call.tag}")
    return _own(group)._start(call, async_op)


@_members_only
def isend(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> Work:
    """Starts sending a tensor to one rank."""
    return _message(group, _send_call(tensor, group, dst, group_dst, tag), True)


@_members_only
def irecv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> Work:
    """Starts filling a tensor from one rank, or without `src` from whichever sends first."""
    return _message(group, _receive_call(tensor, group, src, group_src, tag), True)


@_members_only
def send(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> None:
    """Sends a tensor to one rank."""
    _message(group, _send_call(tensor, group, dst, group_dst, tag), False)


@_members_only
def recv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> int:
    """Fills a tensor from one rank, or without `src` from whichever sends first, and returns the sender."""
    call = _receive_call(tensor, group, src, group_src, tag)
    sender = _message(group, call, False)._sender
    return get_global_rank(_own(group), call.sources[0] or 0) if sender is None else sender


@dataclasses.dataclass
class P2POp:
    """One send or receive for `batch_isend_irecv`; `op` is `isend` or `irecv`."""

    op: Callable[..., Work | None]
    tensor: Tensor
    peer: int | None = None
    group: Group = None
    tag: int = 0
    group_peer: int | None = None


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Work]:
    """Starts sends and receives together, so that their order cannot make ranks wait for each other."""
    if not p2p_op_list or any(each.op not in (isend, irecv) for each in p2p_op_list):
        raise ValueError("batch_isend_irecv: expected a list of P2POp, each of isend or irecv")
    if len({_own(each.group) for each in p2p_op_list}) > 1:
        raise ValueError("batch_isend_irecv: all the operations must be in one group")
    batches: dict[int, Call] = {}
    for each in p2p_op_list:
        make = _send_call if each.op is isend else _receive_call
        call = make(each.tensor, each.group, each.peer, each.group_peer, each.tag)
        batch = batches.setdefault(each.tag, Call("exchange", "batch_isend_irecv()", [], tag=each.tag, batched=True))
        batch.outputs, batch.inputs = [*batch.outputs, *call.outputs], [*batch.inputs, *call.inputs]
        batch.to, batch.sources = [*batch.to, *call.to], [*batch.sources, *call.sources]
    return [_message(p2p_op_list[0].group, batch, True) for batch in batches.values()]
