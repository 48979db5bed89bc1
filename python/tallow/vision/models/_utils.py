"""What several families of models share."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor

Layer = Callable[..., nn.Module]
_Fill = Callable[[Tensor], Any]
_HE = partial(nn.init.kaiming_normal_, mode="fan_out")
SMALL = partial(nn.init.normal_, std=0.01)
_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d)


def initialize(model: nn.Module, conv: _Fill | None = _HE, linear: _Fill | None = SMALL) -> None:
    """Fills the weights of the convolutions and linear layers, and zeroes their biases; None leaves a kind alone."""
    for module in model.modules():
        fill = conv if isinstance(module, _CONVOLUTIONS) else linear if isinstance(module, nn.Linear) else None
        if fill is not None:
            fill(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


def _make_divisible(v: float, divisor: int = 8, min_value: int | None = None) -> int:
    """Rounds a number of channels to a multiple, but never down by more than a tenth."""
    nearest = max(divisor if min_value is None else min_value, int(v / divisor + 0.5) * divisor)
    return nearest if nearest >= 0.9 * v else nearest + divisor


def stage_starts(features: nn.Module) -> list[int]:
    """Returns the places in a MobileNet's features of its first layer, of each with a stride, and of its last."""
    layers = list(features.children())
    return [0, *(place for place, layer in enumerate(layers) if getattr(layer, "_is_cn", False)), len(layers) - 1]


class Classifier(nn.Module):
    """Runs `features`, pools them and hands one vector an image to `classifier`."""

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


class IntermediateLayerGetter(nn.ModuleDict):
    """Runs a model's children in order, and returns the results of some under new names."""

    def __init__(self, model: nn.Module, return_layers: dict[str, str]) -> None:
        children = list(model.named_children())
        places = [place for place, (name, _) in enumerate(children) if name in return_layers]
        if not places or len(places) != len(return_layers):
            raise ValueError(f"return_layers {list(return_layers)} must be among {[name for name, _ in children]}")
        super().__init__(OrderedDict(children[: places[-1] + 1]))
        self.return_layers = return_layers

    def forward(self, x: Any) -> OrderedDict[str, Any]:
        results = OrderedDict()
        for name, child in self.items():
            x = child(x)
            if name in self.return_layers:
                results[self.return_layers[name]] = x
        return results
