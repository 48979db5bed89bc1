"""Feature maps of several sizes, each enriched by the coarser ones (Lin et al. 2016)."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.ops.misc import Conv2dNormActivation, rename_keys

_Levels = tuple[list[Tensor], list[str]]


def _initialize(part: nn.Module) -> None:
    for conv in part.modules():
        if isinstance(conv, nn.Conv2d):
            nn.init.kaiming_uniform_(conv.weight, a=1)
            if conv.bias is not None:
                nn.init.zeros_(conv.bias)


class ExtraFPNBlock(nn.Module):
    """Adds levels: `forward` takes the pyramid's results, its inputs and their names, and returns results and names."""


class LastLevelMaxPool(ExtraFPNBlock):
    """Adds a level of every second pixel of the coarsest."""

    def forward(self, x: list[Tensor], y: list[Tensor], names: list[str]) -> _Levels:
        return [*x, nn.functional.max_pool2d(x[-1], 1, 2)], [*names, "pool"]


class LastLevelP6P7(ExtraFPNBlock):
    """Adds two levels by strided convolutions of the coarsest result, or of the coarsest input if that is wider."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.p6, self.p7 = (nn.Conv2d(inputs, out_channels, 3, 2, 1) for inputs in (in_channels, out_channels))
        self.use_P5 = in_channels == out_channels
        _initialize(self)

    def forward(self, p: list[Tensor], c: list[Tensor], names: list[str]) -> _Levels:
        sixth = self.p6(p[-1] if self.use_P5 else c[-1])
        return [*p, sixth, self.p7(sixth.relu())], [*names, "p6", "p7"]


class FeaturePyramidNetwork(nn.Module):
    """Takes a dict of feature maps, the finest first, and returns one in which all have `out_channels`."""

    _version = 2

    def __init__(
        self,
        in_channels_list: Sequence[int],
        out_channels: int,
        extra_blocks: ExtraFPNBlock | None = None,
        norm_layer: Callable[..., nn.Module] | None = None,
    ) -> None:
        super().__init__()
        if 0 in in_channels_list:
            raise ValueError(f"each level needs channels, but in_channels_list={in_channels_list}")
        conv = partial(Conv2dNormActivation, norm_layer=norm_layer, activation_layer=None)
        self.inner_blocks, self.layer_blocks = nn.ModuleList(), nn.ModuleList()
        for inputs in in_channels_list:
            self.inner_blocks.append(conv(inputs, out_channels, 1))
            self.layer_blocks.append(conv(out_channels, out_channels, 3))
        _initialize(self)
        self.extra_blocks = extra_blocks

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        rename_keys(state_dict, prefix, r"(\w+_blocks\.\d+)\.(weight|bias)$", r"\1.0.\2")
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, x: dict[str, Tensor]) -> dict[str, Tensor]:
        names, inputs = list(x), list(x.values())
        results: list[Tensor] = []
        coarser = None
        for level in reversed(range(len(inputs))):
            own = self.inner_blocks[level](inputs[level])
            coarser = own if coarser is None else own + nn.functional.interpolate(coarser, own.shape[-2:])
            results.insert(0, self.layer_blocks[level](coarser))
        if self.extra_blocks is not None:
            results, names = self.extra_blocks(results, inputs, names)
        return OrderedDict(zip(names, results))
