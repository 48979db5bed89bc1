"""Small networks of convolutions alone (Iandola et al. 2016)."""

from __future__ import annotations

from functools import partial
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import initialize

__all__ = ["SqueezeNet", "SqueezeNet1_0_Weights", "SqueezeNet1_1_Weights", "squeezenet1_0", "squeezenet1_1"]

_VERSIONS = {"1_0": (96, 7, (0, 3, 7)), "1_1": (64, 3, (0, 2, 4))}  # the stem, and which Fires a pooling precedes


class Fire(nn.Module):
    """Narrows with a 1x1 convolution, then widens with a 1x1 and a 3x3 one side by side."""

    def __init__(self, inplanes: int, squeeze_planes: int, expand1x1_planes: int, expand3x3_planes: int) -> None:
        super().__init__()
        self.squeeze, self.squeeze_activation = nn.Conv2d(inplanes, squeeze_planes, 1), nn.ReLU(inplace=True)
        self.expand1x1 = nn.Conv2d(squeeze_planes, expand1x1_planes, 1)
        self.expand1x1_activation = nn.ReLU(inplace=True)
        self.expand3x3 = nn.Conv2d(squeeze_planes, expand3x3_planes, 3, padding=1)
        self.expand3x3_activation = nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        x = self.squeeze_activation(self.squeeze(x))
        halves = self.expand1x1_activation(self.expand1x1(x)), self.expand3x3_activation(self.expand3x3(x))
        return _core.cat(halves, 1)


class SqueezeNet(nn.Module):
    """A stem, eight Fires, and a convolution that scores the classes at each place."""

    def __init__(self, version: str = "1_0", num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        if version not in _VERSIONS:
            raise ValueError(f"version must be 1_0 or 1_1, not {version!r}")
        width, size, pooled = _VERSIONS[version]
        self.num_classes = num_classes
        self.features = nn.Sequential(nn.Conv2d(3, width, size, 2), nn.ReLU(inplace=True))
        for depth in range(8):
            if depth in pooled:
                self.features.append(nn.MaxPool2d(3, 2, ceil_mode=True))
            half = 64 * (depth // 2 + 1)
            self.features.append(Fire(width, half // 4, half, half))
            width = 2 * half
        scores = nn.Conv2d(width, num_classes, 1)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), scores, nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d((1, 1))
        )
        initialize(self.features, nn.init.kaiming_uniform_)
        initialize(scores, partial(nn.init.normal_, std=0.01))

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.features(x)).flatten(1)


squeezenet1_0, SqueezeNet1_0_Weights = define(
    "SqueezeNet1_0", partial(SqueezeNet, "1_0"), published("squeezenet1_0-b66bff10.pth")
)
squeezenet1_1, SqueezeNet1_1_Weights = define(
    "SqueezeNet1_1", partial(SqueezeNet, "1_1"), published("squeezenet1_1-b8a52dc0.pth")
)
