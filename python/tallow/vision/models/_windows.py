"""What the transformers that attend within windows of an image share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor


def partition(x: Tensor, window: Sequence[int]) -> Tensor:
    """Cuts (N, H, W, C) into (N, windows, places in a window, C)."""
    cut = x.unflatten(2, (-1, window[1])).unflatten(1, (-1, window[0]))
    return cut.transpose(2, 3).flatten(3, 4).flatten(1, 2)


def departition(x: Tensor, window: Sequence[int], across: int) -> Tensor:
    """Undoes `partition`, given how many windows there are in a row."""
    cut = x.unflatten(2, tuple(window)).unflatten(1, (-1, across))
    return cut.transpose(2, 3).flatten(3, 4).flatten(1, 2)


def relative_positions(window: Sequence[int]) -> Tensor:
    """Numbers the offset between each pair of a window's places."""
    places = (_core.arange(window[0])[:, None] * (2 * window[1] - 1) + _core.arange(window[1])).flatten()
    return places[:, None] - places + (2 * window[0] - 1) * (2 * window[1] - 1) // 2


def bias_table(window: Sequence[int], heads: int) -> nn.Parameter:
    """Returns what each head learns to add to its scores, for each offset."""
    table = _core.empty((2 * window[0] - 1) * (2 * window[1] - 1), heads)
    return nn.Parameter(nn.init.trunc_normal_(table, std=0.02))


def split_heads(qkv: Tensor, heads: int) -> Any:
    """Returns queries, keys and values (N * windows, heads, places, C / heads), given (N, windows, places, 3 * C)."""
    return qkv.flatten(0, 1).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind()


def join_heads(attended: Tensor, like: Tensor) -> Tensor:
    """Undoes `split_heads` for the result."""
    return attended.transpose(1, 2).reshape_as(like)
