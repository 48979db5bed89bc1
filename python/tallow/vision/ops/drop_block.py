"""Dropout of whole squares or cubes of a feature map (Ghiasi et al. 2018)."""

from __future__ import annotations

import math

from tallow import fx, nn
from tallow._C import Tensor
from tallow.vision.ops._utils import listed


@fx.wrap
def _drop_blocks(
    input: Tensor, p: float, block_size: int, inplace: bool, eps: float, training: bool, dims: int
) -> Tensor:
    if not 0 <= p <= 1 or input.ndim != 2 + dims:
        raise ValueError(f"drop_block{dims}d needs p from 0 to 1 and {2 + dims} dimensions, not {p} and {input.ndim}")
    if not training or p == 0:
        return input
    side = min(block_size, *input.shape[2:])
    if side % 2 == 0:
        raise ValueError(f"a block has an odd side, but block_size={block_size} and {tuple(input.shape)} give {side}")
    room = [length - side + 1 for length in input.shape[2:]]
    chance = p * input.shape[2:].numel() / (side**dims * math.prod(room))
    centres = nn.functional.pad(input.new_empty(*input.shape[:2], *room).bernoulli_(chance), [side // 2] * 2 * dims)
    kept = 1 - getattr(nn.functional, f"max_pool{dims}d")(centres, side, 1, side // 2)
    scale = kept.numel() / (eps + kept.sum())
    return input.mul_(kept).mul_(scale) if inplace else input * kept * scale


def drop_block2d(
    input: Tensor, p: float, block_size: int, inplace: bool = False, eps: float = 1e-6, training: bool = True
) -> Tensor:
    """Zeroes squares that cover about the share p of (N, C, H, W), and scales up what stays."""
    return _drop_blocks(input, p, block_size, inplace, eps, training, 2)


def drop_block3d(
    input: Tensor, p: float, block_size: int, inplace: bool = False, eps: float = 1e-6, training: bool = True
) -> Tensor:
    """Zeroes cubes that cover about the share p of (N, C, D, H, W), and scales up what stays."""
    return _drop_blocks(input, p, block_size, inplace, eps, training, 3)


class DropBlock2d(nn.Module):
    """Applies `drop_block2d` while training."""

    _dims = 2

    def __init__(self, p: float, block_size: int, inplace: bool = False, eps: float = 1e-6) -> None:
        super().__init__()
        self.p, self.block_size, self.inplace, self.eps = p, block_size, inplace, eps

    def forward(self, input: Tensor) -> Tensor:
        return _drop_blocks(input, self.p, self.block_size, self.inplace, self.eps, self.training, self._dims)

    def extra_repr(self) -> str:
        return listed(self, "p", "block_size", "inplace")


class DropBlock3d(DropBlock2d):
    """Applies `drop_block3d` while training."""

    _dims = 3
