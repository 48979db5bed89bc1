"""Transformers that attend within windows, shifted in every second block (Liu et al. 2021; V2, 2022)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from tallow import _core, fx, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models import _windows
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.ops.misc import MLP, Permute
from tallow.vision.ops.stochastic_depth import StochasticDepth

__all__ = [
    "SwinTransformer",
    "Swin_B_Weights",
    "Swin_S_Weights",
    "Swin_T_Weights",
    "Swin_V2_B_Weights",
    "Swin_V2_S_Weights",
    "Swin_V2_T_Weights",
    "swin_b",
    "swin_s",
    "swin_t",
    "swin_v2_b",
    "swin_v2_s",
    "swin_v2_t",
]

_APART = -100.0  # added to the scores of places that only the shift has brought together


@fx.wrap
def _joined(x: Tensor) -> Tensor:
    """Puts the channels of each 2 by 2 patch side by side."""
    x = F.pad(x, (0, 0, 0, x.shape[-2] % 2, 0, x.shape[-3] % 2))
    return _core.cat([x[..., row::2, column::2, :] for column in (0, 1) for row in (0, 1)], -1)


class PatchMerging(nn.Module):
    """Halves the size of (N, H, W, C) and doubles the channels."""

    _norm_width = 4

    def __init__(self, dim: int, norm_layer: Layer = nn.LayerNorm) -> None:
        super().__init__()
        self.dim, self.reduction = dim, nn.Linear(4 * dim, 2 * dim, bias=False)
        self.norm = norm_layer(self._norm_width * dim)

    def forward(self, x: Tensor) -> Any:
        return self.reduction(self.norm(_joined(x)))


class PatchMergingV2(PatchMerging):
    """PatchMerging with its norm last."""

    _norm_width = 2

    def forward(self, x: Tensor) -> Any:
        return self.norm(self.reduction(_joined(x)))


def _seams(size: Sequence[int], window: Sequence[int], shift: Sequence[int], like: Tensor) -> Tensor:
    """Returns (windows, 1, places, places): what keeps apart the places that came round the image's edge."""
    rows, columns = (_core.arange(length, device=like.device) >= length - by for length, by in zip(size, shift))
    part = _windows.partition((2 * rows[:, None] + columns)[None, :, :, None], window)[0]
    return ((part != part.transpose(1, 2)).to(like.dtype) * _APART)[:, None]


@fx.wrap
def shifted_window_attention(
    input: Tensor,
    qkv_weight: Tensor,
    proj_weight: Tensor,
    relative_position_bias: Tensor,
    window_size: Sequence[int],
    num_heads: int,
    shift_size: Sequence[int],
    attention_dropout: float = 0.0,
    dropout: float = 0.0,
    qkv_bias: Tensor | None = None,
    proj_bias: Tensor | None = None,
    logit_scale: Tensor | None = None,
    training: bool = True,
) -> Tensor:
    """Self-attention in the windows of (N, H, W, C). With `logit_scale`, scores are cosines and keys have no bias."""
    batch, height, width, channels = input.shape
    x = F.pad(input, (0, 0, 0, -width % window_size[1], 0, -height % window_size[0]))
    size, bias, scale = x.shape[1:3], relative_position_bias, None
    shift = [by if length > side else 0 for by, length, side in zip(shift_size, size, window_size)]
    if any(shift):
        x = x.roll([-by for by in shift], (1, 2))
        bias = (bias + _seams(size, window_size, shift, bias)).repeat(batch, 1, 1, 1)
    if logit_scale is not None and qkv_bias is not None:
        qkv_bias = qkv_bias * (_core.arange(3 * channels, device=x.device) // channels != 1)
    x = _windows.partition(x, window_size)
    query, key, value = _windows.split_heads(F.linear(x, qkv_weight, qkv_bias), num_heads)
    if logit_scale is not None:
        query = (F.normalize(query, dim=-1) * logit_scale.clamp(max=math.log(100)).exp()).to(value.dtype)
        key, scale = F.normalize(key, dim=-1).to(value.dtype), 1.0
    attended = F.scaled_dot_product_attention(
        query, key, value, bias.to(value.dtype), attention_dropout * training, scale=scale
    )
    x = F.dropout(F.linear(_windows.join_heads(attended, x), proj_weight, proj_bias), dropout, training)
    x = _windows.departition(x, window_size, size[1] // window_size[1])
    return (x.roll(shift, (1, 2)) if any(shift) else x)[:, :height, :width].contiguous()


class ShiftedWindowAttention(nn.Module):
    """Holds the weights of `shifted_window_attention`, with a learned bias for each offset."""

    def __init__(
        self,
        dim: int,
        window_size: list[int],
        shift_size: list[int],
        num_heads: int,
        qkv_bias: bool = True,
        proj_bias: bool = True,
        attention_dropout: float = 0.0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.window_size, self.shift_size, self.num_heads = window_size, shift_size, num_heads
        self.attention_dropout, self.dropout = attention_dropout, dropout
        self.qkv, self.proj = nn.Linear(dim, 3 * dim, qkv_bias), nn.Linear(dim, dim, proj_bias)
        self._define_bias()
        self.register_buffer("relative_position_index", _windows.relative_positions(window_size).flatten())

    def _define_bias(self) -> None:
        self.relative_position_bias_table = _windows.bias_table(self.window_size, self.num_heads)

    def _table(self) -> Any:
        return self.relative_position_bias_table

    def get_relative_position_bias(self) -> Any:
        """Returns (1, heads, places, places)."""
        places = math.prod(self.window_size)
        return self._table()[self.relative_position_index].t().reshape(1, self.num_heads, places, places)

    def forward(self, x: Tensor) -> Tensor:
        weights: Any = self.qkv.weight, self.proj.weight, self.get_relative_position_bias()
        settings: Any = self.window_size, self.num_heads, self.shift_size, self.attention_dropout, self.dropout
        rest: Any = self.qkv.bias, self.proj.bias, getattr(self, "logit_scale", None), self.training
        return shifted_window_attention(x, *weights, *settings, *rest)


class ShiftedWindowAttentionV2(ShiftedWindowAttention):
    """Attends by cosines, with a bias that a perceptron computes from the logarithm of the offset."""

    def _define_bias(self) -> None:
        rows, columns = (_core.arange(1.0 - side, side) / (side - 1) * 8 for side in self.window_size)
        offsets = _core.stack([rows[:, None].expand(-1, len(columns)), columns.expand(len(rows), -1)], -1)[None]
        self.register_buffer("relative_coords_table", offsets.sign() * (offsets.abs() + 1).log2() / 3)
        self.logit_scale = nn.Parameter(_core.full((self.num_heads, 1, 1), math.log(10)))
        self.cpb_mlp = nn.Sequential(nn.Linear(2, 512), nn.ReLU(inplace=True), nn.Linear(512, self.num_heads, False))

    def _table(self) -> Any:
        return 16 * self.cpb_mlp(self.relative_coords_table).view(-1, self.num_heads).sigmoid()


class SwinTransformerBlock(nn.Module):
    """Attention and a perceptron, each after a norm and added to its input."""

    _attention: Layer = ShiftedWindowAttention

    def __init__(
        self,
        dim: int,
        num_heads: int,
        window_size: list[int],
        shift_size: list[int],
        mlp_ratio: float = 4.0,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        stochastic_depth_prob: float = 0.0,
        norm_layer: Layer = nn.LayerNorm,
        attn_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        attention = partial(attn_layer or type(self)._attention, attention_dropout=attention_dropout, dropout=dropout)
        self.norm1, self.attn = norm_layer(dim), attention(dim, window_size, shift_size, num_heads)
        self.stochastic_depth, self.norm2 = StochasticDepth(stochastic_depth_prob, "row"), norm_layer(dim)
        self.mlp = MLP(dim, [int(dim * mlp_ratio), dim], activation_layer=nn.GELU, dropout=dropout)
        for linear in (self.mlp[0], self.mlp[3]):
            nn.init.xavier_uniform_(linear.weight)
            nn.init.normal_(linear.bias, std=1e-6)

    def forward(self, x: Tensor) -> Any:
        x = x + self.stochastic_depth(self.attn(self.norm1(x)))
        return x + self.stochastic_depth(self.mlp(self.norm2(x)))


class SwinTransformerBlockV2(SwinTransformerBlock):
    """The block with its norms after the branches."""

    _attention = ShiftedWindowAttentionV2

    def forward(self, x: Tensor) -> Any:
        x = x + self.stochastic_depth(self.norm1(self.attn(x)))
        return x + self.stochastic_depth(self.norm2(self.mlp(x)))


class SwinTransformer(nn.Module):
    """Stages of blocks on (N, H, W, C), each half as large and twice as wide as the one before."""

    def __init__(
        self,
        patch_size: list[int],
        embed_dim: int,
        depths: list[int],
        num_heads: list[int],
        window_size: list[int],
        mlp_ratio: float = 4.0,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        stochastic_depth_prob: float = 0.1,
        num_classes: int = 1000,
        norm_layer: Layer | None = None,
        block: Layer | None = None,
        downsample_layer: Layer = PatchMerging,
    ) -> None:
        super().__init__()
        self.num_classes, norm, patch = num_classes, norm_layer or nn.LayerNorm, (patch_size[0], patch_size[1])
        make = partial(block or SwinTransformerBlock, window_size=window_size, mlp_ratio=mlp_ratio, norm_layer=norm)
        make = partial(make, dropout=dropout, attention_dropout=attention_dropout)
        chances = (stochastic_depth_prob * depth / max(sum(depths) - 1, 1) for depth in range(sum(depths)))
        stem = nn.Conv2d(3, embed_dim, patch, patch), Permute([0, 2, 3, 1]), norm(embed_dim)
        self.features = nn.Sequential(nn.Sequential(*stem))
        for stage, (depth, heads) in enumerate(zip(depths, num_heads)):
            width = embed_dim << stage
            if stage:
                self.features.append(downsample_layer(width // 2, norm))
            shifts = ([place % 2 * (side // 2) for side in window_size] for place in range(depth))
            blocks = (make(width, heads, shift_size=shift, stochastic_depth_prob=next(chances)) for shift in shifts)
            self.features.append(nn.Sequential(*blocks))
        self.norm, self.permute, self.avgpool = norm(width), Permute([0, 3, 1, 2]), nn.AdaptiveAvgPool2d(1)
        self.flatten, self.head = nn.Flatten(1), nn.Linear(width, num_classes)
        initialize(self, None, partial(nn.init.trunc_normal_, std=0.02))

    def forward(self, x: Tensor) -> Any:
        return self.head(self.flatten(self.avgpool(self.permute(self.norm(self.features(x))))))


def _define(size: str, width: int, third_depth: int, dropped: float, checksum: str, resize_size: int) -> Any:
    second = size.startswith("V2")
    shape = (
        [4, 4],
        width,
        [2, 2, third_depth, 2],
        [width // 32 << stage for stage in range(4)],
        [8, 8] if second else [7, 7],
    )
    layers: dict[str, Any] = {"block": SwinTransformerBlockV2, "downsample_layer": PatchMergingV2} if second else {}
    weights = published(
        f"swin_{size.lower()}-{checksum}.pth", resize_size, 256 if second else 224, interpolation="bicubic"
    )
    return define(f"Swin_{size}", partial(SwinTransformer, *shape, stochastic_depth_prob=dropped, **layers), weights)


swin_t, Swin_T_Weights = _define("T", 96, 6, 0.2, "704ceda3", 232)
swin_s, Swin_S_Weights = _define("S", 96, 18, 0.3, "5e29d889", 246)
swin_b, Swin_B_Weights = _define("B", 128, 18, 0.5, "68c6b09e", 238)
swin_v2_t, Swin_V2_T_Weights = _define("V2_T", 96, 6, 0.2, "b137f0e2", 260)
swin_v2_s, Swin_V2_S_Weights = _define("V2_S", 96, 18, 0.3, "637d8ceb", 260)
swin_v2_b, Swin_V2_B_Weights = _define("V2_B", 128, 18, 0.5, "781e5279", 272)
