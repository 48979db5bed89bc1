"""Transformers over the patches of an image (Dosovitskiy et al. 2020)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from tallow import _core, nn
from tallow._C import Tensor
from tallow.compiler import _assert
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.ops.misc import MLP, Conv2dNormActivation, rename_keys

__all__ = [
    "ViT_B_16_Weights",
    "ViT_B_32_Weights",
    "ViT_H_14_Weights",
    "ViT_L_16_Weights",
    "ViT_L_32_Weights",
    "VisionTransformer",
    "vit_b_16",
    "vit_b_32",
    "vit_h_14",
    "vit_l_16",
    "vit_l_32",
]

_NORM = partial(nn.LayerNorm, eps=1e-6)
_SIZES = {"B": (12, 12, 768, 3072), "L": (24, 16, 1024, 4096), "H": (32, 16, 1280, 5120)}  # layers, heads, widths


class ConvStemConfig(NamedTuple):
    """One of the convolutions that may embed an image in place of its patches (Xiao et al. 2021)."""

    out_channels: int
    kernel_size: int
    stride: int
    norm_layer: Layer = nn.BatchNorm2d
    activation_layer: Layer = nn.ReLU


def _stem(steps: Sequence[ConvStemConfig], width: int) -> nn.Sequential:
    stem, channels = nn.Sequential(), 3
    for depth, step in enumerate(steps):
        stem.add_module(f"conv_bn_relu_{depth}", Conv2dNormActivation(channels, **step._asdict()))
        channels = step.out_channels
    stem.conv_last = nn.Conv2d(channels, width, 1)
    return stem


class MLPBlock(MLP):
    """The perceptron of an encoder block."""

    def __init__(self, in_dim: int, mlp_dim: int, dropout: float) -> None:
        super().__init__(in_dim, [mlp_dim, in_dim], activation_layer=nn.GELU, dropout=dropout)
        for linear in (self[0], self[3]):
            nn.init.xavier_uniform_(linear.weight)
            nn.init.normal_(linear.bias, std=1e-6)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        rename_keys(state_dict, prefix, r"linear_1\.", "0.")
        rename_keys(state_dict, prefix, r"linear_2\.", "3.")
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class EncoderBlock(nn.Module):
    """Self-attention and a perceptron, each after a norm and added to its input."""

    def __init__(
        self,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float,
        attention_dropout: float,
        norm_layer: Layer = _NORM,
    ) -> None:
        super().__init__()
        self.num_heads, self.ln_1 = num_heads, norm_layer(hidden_dim)
        self.self_attention = nn.MultiheadAttention(hidden_dim, num_heads, attention_dropout, batch_first=True)
        self.dropout, self.ln_2 = nn.Dropout(dropout), norm_layer(hidden_dim)
        self.mlp = MLPBlock(hidden_dim, mlp_dim, dropout)

    def forward(self, x: Tensor) -> Any:
        normed = self.ln_1(x)
        x = x + self.dropout(self.self_attention(normed, normed, normed, need_weights=False)[0])
        return x + self.mlp(self.ln_2(x))


class Encoder(nn.Module):
    """Adds learned positions to a sequence (N, L, E) and runs the blocks."""

    def __init__(
        self,
        seq_length: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float,
        attention_dropout: float,
        norm_layer: Layer = _NORM,
    ) -> None:
        super().__init__()
        self.pos_embedding = nn.Parameter(_core.empty(1, seq_length, hidden_dim).normal_(std=0.02))
        self.dropout, self.layers = nn.Dropout(dropout), nn.Sequential()
        for depth in range(num_layers):
            block = EncoderBlock(num_heads, hidden_dim, mlp_dim, dropout, attention_dropout, norm_layer)
            self.layers.add_module(f"encoder_layer_{depth}", block)
        self.ln = norm_layer(hidden_dim)

    def forward(self, x: Tensor) -> Any:
        return self.ln(self.layers(self.dropout(x + self.pos_embedding)))


class VisionTransformer(nn.Module):
    """Embeds patches, encodes them together with a class token, and classifies that token."""

    def __init__(
        self,
        image_size: int,
        patch_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        num_classes: int = 1000,
        representation_size: int | None = None,
        norm_layer: Layer = _NORM,
        conv_stem_configs: Sequence[ConvStemConfig] | None = None,
    ) -> None:
        super().__init__()
        if image_size % patch_size:
            raise AssertionError(f"image_size={image_size} is no multiple of patch_size={patch_size}")
        self.image_size, self.patch_size, self.hidden_dim, self.mlp_dim = image_size, patch_size, hidden_dim, mlp_dim
        self.num_classes, self.seq_length = num_classes, (image_size // patch_size) ** 2 + 1
        self.conv_proj: Any = (
            nn.Conv2d(3, hidden_dim, patch_size, patch_size)
            if conv_stem_configs is None
            else _stem(conv_stem_configs, hidden_dim)
        )
        self.class_token = nn.Parameter(_core.zeros(1, 1, hidden_dim))
        shape = self.seq_length, num_layers, num_heads, hidden_dim, mlp_dim
        self.encoder, self.heads = Encoder(*shape, dropout, attention_dropout, norm_layer), nn.Sequential()
        if representation_size is not None:
            self.heads.pre_logits, self.heads.act = nn.Linear(hidden_dim, representation_size), nn.Tanh()
        self.heads.head = nn.Linear(representation_size or hidden_dim, num_classes)

        def by_fan_in(weight: Tensor) -> None:
            nn.init.trunc_normal_(weight, std=math.sqrt(len(weight) / weight.numel()))

        if conv_stem_configs is None:
            initialize(self.conv_proj, by_fan_in)
        else:
            initialize(self.conv_proj.conv_last, partial(nn.init.normal_, std=math.sqrt(2 / hidden_dim)))
        initialize(self.heads[:-1], linear=by_fan_in)
        initialize(self.heads.head, linear=nn.init.zeros_)

    def _process_input(self, x: Tensor) -> Any:
        _, _, height, width = x.shape
        for side in (height, width):
            _assert(side == self.image_size, f"this model takes images of (N, 3, {self.image_size}, {self.image_size})")
        return self.conv_proj(x).flatten(2).transpose(1, 2)

    def forward(self, x: Tensor) -> Any:
        patches = self._process_input(x)
        tokens = _core.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], 1)
        return self.heads(self.encoder(tokens)[:, 0])


def _define(
    letter: str, patch: int, checksum: str, resize_size: int = 256, swag: tuple[str, int, str] | None = None
) -> Any:
    """`swag` gives the weakly supervised weights: those tuned whole, their image size, and those with a tuned head."""

    def make(image_size: int = 224, **options: Any) -> VisionTransformer:
        return VisionTransformer(image_size, patch, *_SIZES[letter], **options)

    def file(suffix: str, resize_size: int, size: int, mode: str = "bicubic") -> Any:
        name = f"vit_{letter.lower()}_{patch}{suffix}.pth"
        return published(name, resize_size, size, {"image_size": size}, interpolation=mode)

    files = {"V1": file(f"-{checksum}", resize_size, 224, "bilinear")} if checksum else {}
    if swag:
        files["SWAG_E2E_V1"] = file(f"_swag-{swag[0]}", swag[1], swag[1])
        files["SWAG_LINEAR_V1"] = file(f"_lc_swag-{swag[2]}", 224, 224)
    return define(f"ViT_{letter}_{patch}", make, default=next(iter(files)), **files)


vit_b_16, ViT_B_16_Weights = _define("B", 16, "c867db91", swag=("9ac1b537", 384, "4e70ced5"))
vit_b_32, ViT_B_32_Weights = _define("B", 32, "d86f8d99")
vit_l_16, ViT_L_16_Weights = _define("L", 16, "852ce7e3", 242, swag=("4f3808c9", 512, "4d563306"))
vit_l_32, ViT_L_32_Weights = _define("L", 32, "c7638314")
vit_h_14, ViT_H_14_Weights = _define("H", 14, "", swag=("80465313", 518, "c1eb923e"))
