"""The sums behind weight and spectral norm, and the search for the hook that keeps a derived weight fresh."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.nn import functional as F
from tallow.nn.modules.conv import _ConvTransposeNd
from tallow.nn.modules.module import Module


def find_hook(module: Module, kind: type, name: str) -> int | None:
    """The id of the forward pre-hook of this kind that recomputes the tensor `name`."""
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and name in (getattr(hook, "name", None), getattr(hook, "_tensor_name", None)):
            return int(key)
    return None


def take_hook(module: Module, kind: type, name: str) -> Any:
    """Removes that hook, and returns it."""
    key = find_hook(module, kind, name)
    if key is None:
        raise ValueError(f"'{name}' of {type(module).__name__} has no {kind.__name__} to remove")
    return module._forward_pre_hooks.pop(key)


def slice_norms(weight: Tensor, dim: int) -> Tensor:
    """The length of each slice along `dim`, shaped to broadcast; -1 stands for the whole tensor as one slice."""
    if dim == -1:
        return weight.norm()
    others = [at for at in range(weight.dim()) if at != dim % weight.dim()]
    return weight.norm(2, others, keepdim=True) if others else weight.abs()


def with_lengths(direction: Tensor, lengths: Tensor, dim: int) -> Tensor:
    """`direction` with each slice scaled to the given length."""
    return direction * (lengths / slice_norms(direction, dim))


def output_dim(module: Module) -> int:
    """The dimension of a layer's weight that counts its outputs."""
    return int(isinstance(module, _ConvTransposeNd))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """A row for each slice along `dim`."""
    return weight.movedim(dim, 0).reshape(weight.shape[dim], -1)


def random_directions(matrix: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    """First guesses at the left and right singular vectors."""
    left, right = (F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape)
    return left, right


def refine(target: Tensor, matrix: Tensor, source: Tensor, eps: float) -> None:
    """Half a step of the power method: `target` becomes the direction of `matrix @ source`."""
    with no_grad():
        target.copy_(F.normalize(matrix.mv(source), dim=0, eps=eps))


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """The vectors are copied, because a second forward refines them before the first one's backward runs."""
    return left.clone().vdot(matrix.mv(right.clone()))
