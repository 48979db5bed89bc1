"""Layers that merge or split dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from tallow._C import Tensor
from tallow.nn.modules.module import Module


class Flatten(Module):
    """Merges a range of dimensions, by default all but the first.

    Args:
        start_dim, end_dim: the first and the last dimension to merge.

    Shapes:
        By default (N, A, B, ...) gives (N, A * B * ...).

    Example:
        >>> nn.Flatten()(torch.randn(8, 3, 4, 4)).shape
        torch.Size([8, 48])
    """

    _repr_fields = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Module):
    """Splits one dimension into several."""

    _repr_fields = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        if not isinstance(unflattened_size, (tuple, list)) or not all(isinstance(n, int) for n in unflattened_size):
            raise TypeError(f"Unflatten: unflattened_size must be a tuple of ints, got {unflattened_size!r}")
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)
