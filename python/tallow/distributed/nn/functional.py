"""Collectives that return new tensors and have gradients. Every rank must run the backward pass."""

from __future__ import annotations

from typing import Any

from tallow import _core, distributed
from tallow._C import Tensor
from tallow.autograd import Function
from tallow.distributed import ProcessGroup, ReduceOp


class _AllReduce(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, op: ReduceOp, group: ProcessGroup | None) -> Tensor:
        ctx.op, ctx.group = op, group
        distributed.all_reduce(total := tensor.clone(), op, group)
        return total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        if ctx.op not in (ReduceOp.SUM, ReduceOp.AVG):
            raise NotImplementedError(f"all_reduce: the gradient of ReduceOp.{ctx.op.name} is not built")
        return all_reduce(grads[0], ctx.op, ctx.group), None, None


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None) -> Tensor:
    """Returns the reduction of all ranks' tensors."""
    total: Tensor = _AllReduce.apply(tensor, op, group)
    return total


def _only_if(condition: Tensor, tensor: Tensor) -> Tensor:
    return _core.where(condition, tensor, tensor.new_zeros(()))


def all_gather(tensor: Tensor, group: ProcessGroup | None = None) -> tuple[Tensor, ...]:
    """Returns each rank's tensor."""
    ranks = _core.arange(distributed.get_world_size(group), device=tensor.device).view(-1, *[1] * tensor.ndim)
    return all_reduce(_only_if(ranks == distributed.get_rank(group), tensor), group=group).unbind(0)


def broadcast(tensor: Tensor, src: int, group: ProcessGroup | None = None) -> Tensor:
    """Returns the tensor of rank `src`."""
    return all_reduce(_only_if(_core.tensor(distributed.get_rank() == src, device=tensor.device), tensor), group=group)
