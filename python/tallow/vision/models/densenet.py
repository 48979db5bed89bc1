"""Networks in which a layer sees the results of all before it (Huang et al. 2016)."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import initialize

__all__ = [
    "DenseNet",
    "DenseNet121_Weights",
    "DenseNet161_Weights",
    "DenseNet169_Weights",
    "DenseNet201_Weights",
    "densenet121",
    "densenet161",
    "densenet169",
    "densenet201",
]


class _DenseLayer(nn.Module):
    def __init__(self, inputs: int, growth: int, width: int, drop_rate: float, memory_efficient: bool) -> None:
        super().__init__()
        self.norm1, self.relu1 = nn.BatchNorm2d(inputs), nn.ReLU(inplace=True)
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.norm2, self.relu2 = nn.BatchNorm2d(width), nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(width, growth, 3, padding=1, bias=False)
        self.drop_rate, self.memory_efficient = drop_rate, memory_efficient

    def _narrow(self, *earlier: Tensor) -> Any:
        return self.conv1(self.relu1(self.norm1(_core.cat(earlier, 1))))

    def forward(self, input: Tensor | list[Tensor]) -> Any:
        earlier = [input] if isinstance(input, Tensor) else input
        if self.memory_efficient and any(part.requires_grad for part in earlier):
            from tallow.utils.checkpoint import checkpoint

            x = checkpoint(self._narrow, *earlier, use_reentrant=False)
        else:
            x = self._narrow(*earlier)
        x = self.conv2(self.relu2(self.norm2(x)))
        return nn.functional.dropout(x, self.drop_rate, self.training) if self.drop_rate else x


class _DenseBlock(nn.ModuleDict):
    def forward(self, x: Tensor) -> Tensor:
        results = [x]
        for layer in self.values():
            results.append(layer(results))
        return _core.cat(results, 1)


class _Transition(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm2d(inputs), nn.ReLU(inplace=True)
        self.conv, self.pool = nn.Conv2d(inputs, outputs, 1, bias=False), nn.AvgPool2d(2, 2)


class DenseNet(nn.Module):
    """Dense blocks of `block_config[i]` layers, each of which adds `growth_rate` channels."""

    def __init__(
        self,
        growth_rate: int = 32,
        block_config: Sequence[int] = (6, 12, 24, 16),
        num_init_features: int = 64,
        bn_size: int = 4,
        drop_rate: float = 0,
        num_classes: int = 1000,
        memory_efficient: bool = False,
    ) -> None:
        super().__init__()
        width, parts = num_init_features, OrderedDict[str, nn.Module]()
        parts["conv0"], parts["norm0"] = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        parts["relu0"], parts["pool0"] = nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        for number, depth in enumerate(block_config, 1):
            block = parts[f"denseblock{number}"] = _DenseBlock()
            for layer in range(1, depth + 1):
                block[f"denselayer{layer}"] = _DenseLayer(
                    width, growth_rate, bn_size * growth_rate, drop_rate, memory_efficient
                )
                width += growth_rate
            if number < len(block_config):
                parts[f"transition{number}"] = _Transition(width, width // 2)
                width //= 2
        parts["norm5"] = nn.BatchNorm2d(width)
        self.features, self.classifier = nn.Sequential(parts), nn.Linear(width, num_classes)
        initialize(self, nn.init.kaiming_normal_, lambda weight: None)

    @staticmethod
    def _from_published(state: dict[str, Tensor]) -> dict[str, Tensor]:
        """The published files date from when a module could be called `norm.1`."""
        return {re.sub(r"(denselayer\d+\.[a-z]+)\.(\d)", r"\1\2", key): value for key, value in state.items()}

    def forward(self, x: Tensor) -> Any:
        x = nn.functional.relu(self.features(x), inplace=True)
        return self.classifier(nn.functional.adaptive_avg_pool2d(x, 1).flatten(1))


def _define(layers: int, checksum: str, *shape: Any) -> Any:
    return define(f"DenseNet{layers}", partial(DenseNet, *shape), published(f"densenet{layers}-{checksum}.pth"))


densenet121, DenseNet121_Weights = _define(121, "a639ec97", 32, (6, 12, 24, 16), 64)
densenet161, DenseNet161_Weights = _define(161, "8d451a50", 48, (6, 12, 36, 24), 96)
densenet169, DenseNet169_Weights = _define(169, "b2777c0a", 32, (6, 12, 32, 32), 64)
densenet201, DenseNet201_Weights = _define(201, "c1103571", 32, (6, 12, 48, 32), 64)
