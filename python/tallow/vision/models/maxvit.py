"""Convolution, attention within windows and attention across a sparse grid, by turns (Tu et al. 2022)."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models import _windows
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.ops.misc import Conv2dNormActivation, SqueezeExcitation
from tallow.vision.ops.stochastic_depth import StochasticDepth

__all__ = ["MaxVit", "MaxVit_T_Weights", "maxvit_t"]


class MBConv(nn.Module):
    """Norms, widens, filters each channel, gates and narrows; the input is added."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        expansion_ratio: float,
        squeeze_ratio: float,
        stride: int,
        activation_layer: Layer,
        norm_layer: Layer,
        p_stochastic_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        pool, reshapes = [nn.AvgPool2d(3, 2, 1)] if stride == 2 else [], stride != 1 or in_channels != out_channels
        self.proj = nn.Sequential(*pool, nn.Conv2d(in_channels, out_channels, 1)) if reshapes else nn.Identity()
        self.stochastic_depth = StochasticDepth(p_stochastic_dropout, "row") if p_stochastic_dropout else nn.Identity()
        conv = partial(Conv2dNormActivation, norm_layer=norm_layer, activation_layer=activation_layer, inplace=None)
        self.layers, width = nn.Sequential(), int(out_channels * expansion_ratio)
        self.layers.pre_norm, self.layers.conv_a = norm_layer(in_channels), conv(in_channels, width, 1)
        self.layers.conv_b = conv(width, width, 3, stride, groups=width)
        self.layers.squeeze_excitation = SqueezeExcitation(width, int(out_channels * squeeze_ratio), nn.SiLU)
        self.layers.conv_c = nn.Conv2d(width, out_channels, 1)

    def forward(self, x: Tensor) -> Any:
        return self.proj(x) + self.stochastic_depth(self.layers(x))


class RelativePositionalMultiHeadAttention(nn.Module):
    """Self-attention within each group of (N, groups, places, C), whose places form a square."""

    def __init__(self, feat_dim: int, head_dim: int, max_seq_len: int) -> None:
        super().__init__()
        if feat_dim % head_dim:
            raise ValueError(f"{feat_dim} channels cannot be divided into heads of {head_dim}")
        self.n_heads, self.head_dim, self.scale_factor = feat_dim // head_dim, head_dim, feat_dim**-0.5
        self.size, self.max_seq_len = math.isqrt(max_seq_len), max_seq_len
        self.to_qkv, self.merge = nn.Linear(feat_dim, 3 * feat_dim), nn.Linear(feat_dim, feat_dim)
        self.relative_position_bias_table = _windows.bias_table([self.size] * 2, self.n_heads)
        self.register_buffer("relative_position_index", _windows.relative_positions([self.size] * 2))

    def forward(self, x: Tensor) -> Any:
        query, key, value = _windows.split_heads(self.to_qkv(x), self.n_heads)
        bias = self.relative_position_bias_table[self.relative_position_index].permute(2, 0, 1).to(value.dtype)
        attended = F.scaled_dot_product_attention(query, key, value, bias, scale=self.scale_factor)
        return self.merge(_windows.join_heads(attended, x))


class SwapAxes(nn.Module):
    """Transposes two dimensions."""

    def __init__(self, a: int, b: int) -> None:
        super().__init__()
        self.a, self.b = a, b

    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(self.a, self.b)


class WindowPartition(nn.Module):
    """Cuts (N, C, H, W) into (N, windows, p * p, C)."""

    def forward(self, x: Tensor, p: int) -> Tensor:
        return _windows.partition(x.permute(0, 2, 3, 1), (p, p))


class WindowDepartition(nn.Module):
    """Undoes WindowPartition."""

    def forward(self, x: Tensor, p: int, h_partitions: int, w_partitions: int) -> Tensor:
        return _windows.departition(x, (p, p), w_partitions).permute(0, 3, 1, 2)


class PartitionAttentionLayer(nn.Module):
    """Attention and a perceptron, among the places of a "window" or among those of a "grid" over the image."""

    def __init__(
        self,
        in_channels: int,
        head_dim: int,
        partition_size: int,
        partition_type: str,
        grid_size: tuple[int, int],
        mlp_ratio: int,
        activation_layer: Layer,
        norm_layer: Layer,
        attention_dropout: float,
        mlp_dropout: float,
        p_stochastic_dropout: float,
    ) -> None:
        super().__init__()
        if partition_type not in ("window", "grid") or any(side % partition_size for side in grid_size):
            raise ValueError(f"features of {grid_size} cannot be cut into a {partition_type!r} of {partition_size}")
        self.partition_type, self.grid_size, is_grid = partition_type, grid_size, partition_type == "grid"
        self.p = grid_size[0] // partition_size if is_grid else partition_size
        self.partition_op, self.departition_op = WindowPartition(), WindowDepartition()
        self.partition_swap, self.departition_swap = (SwapAxes(-2, -3) if is_grid else nn.Identity() for _ in range(2))
        attention = RelativePositionalMultiHeadAttention(in_channels, head_dim, partition_size**2)
        self.attn_layer = nn.Sequential(norm_layer(in_channels), attention, nn.Dropout(attention_dropout))
        width = in_channels * mlp_ratio
        self.mlp_layer = nn.Sequential(nn.LayerNorm(in_channels), nn.Linear(in_channels, width), activation_layer())
        self.mlp_layer.extend([nn.Linear(width, in_channels), nn.Dropout(mlp_dropout)])
        self.stochastic_dropout = StochasticDepth(p_stochastic_dropout, "row")

    def forward(self, x: Tensor) -> Any:
        x = self.partition_swap(self.partition_op(x, self.p))
        x = x + self.stochastic_dropout(self.attn_layer(x))
        x = x + self.stochastic_dropout(self.mlp_layer(x))
        return self.departition_op(self.departition_swap(x), self.p, *(side // self.p for side in self.grid_size))


class MaxVitLayer(nn.Module):
    """Runs its layers in turn."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, x: Tensor) -> Any:
        for layer in self.layers.children():
            x = layer(x)
        return x


class MaxVitBlock(MaxVitLayer):
    """The layers of one size."""


class MaxVit(nn.Module):
    """A stem and blocks that each halve the size, for images of `input_size` alone."""

    def __init__(
        self,
        input_size: tuple[int, int],
        stem_channels: int,
        partition_size: int,
        block_channels: list[int],
        block_layers: list[int],
        head_dim: int,
        stochastic_depth_prob: float,
        norm_layer: Layer | None = None,
        activation_layer: Layer = nn.GELU,
        squeeze_ratio: float = 0.25,
        expansion_ratio: float = 4,
        mlp_ratio: int = 4,
        mlp_dropout: float = 0.0,
        attention_dropout: float = 0.0,
        num_classes: int = 1000,
    ) -> None:
        super().__init__()
        norm, activation = norm_layer or partial(nn.BatchNorm2d, eps=1e-3, momentum=0.01), activation_layer
        self.partition_size, inputs, total = partition_size, stem_channels, sum(block_layers)
        chances = (stochastic_depth_prob * depth / max(total - 1, 1) for depth in range(total))
        self.stem = nn.Sequential(
            Conv2dNormActivation(3, inputs, 3, 2, norm_layer=norm, activation_layer=activation, inplace=None),
            Conv2dNormActivation(inputs, inputs, 3, norm_layer=None, activation_layer=None),
        )
        self.blocks = nn.ModuleList()
        for halvings, (width, depth) in enumerate(zip(block_channels, block_layers), 2):
            grid, block = (-(-input_size[0] >> halvings), -(-input_size[1] >> halvings)), nn.ModuleList()
            for stride, chance in zip([2] + [1] * (depth - 1), chances):
                layers = nn.Sequential()
                layers.MBconv = MBConv(inputs, width, expansion_ratio, squeeze_ratio, stride, activation, norm, chance)
                rest = grid, mlp_ratio, activation, nn.LayerNorm, attention_dropout, mlp_dropout, chance
                for kind in ("window", "grid"):
                    layers.add_module(
                        f"{kind}_attention", PartitionAttentionLayer(width, head_dim, partition_size, kind, *rest)
                    )
                block.append(MaxVitLayer(layers))
                inputs = width
            self.blocks.append(MaxVitBlock(block))
        self.classifier = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LayerNorm(inputs))
        self.classifier.extend([nn.Linear(inputs, inputs), nn.Tanh(), nn.Linear(inputs, num_classes, bias=False)])
        initialize(self, *[partial(nn.init.normal_, std=0.02)] * 2)

    def forward(self, x: Tensor) -> Any:
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.classifier(x)


def _tiny(input_size: tuple[int, int] = (224, 224), **options: Any) -> MaxVit:
    return MaxVit(input_size, 64, 7, [64, 128, 256, 512], [2, 2, 5, 2], 32, 0.2, **options)


maxvit_t, MaxVit_T_Weights = define(
    "MaxVit_T", _tiny, published("maxvit_t-bc5ab103.pth", 224, 224, {"input_size": (224, 224)}, interpolation="bicubic")
)
