"""Classifiers made into the backbones of detectors, with their first layers frozen."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow._caller import warn
from tallow.vision.models._api import Backbone, get_model
from tallow.vision.models._utils import IntermediateLayerGetter, Layer, stage_starts
from tallow.vision.ops.feature_pyramid_network import ExtraFPNBlock, FeaturePyramidNetwork, LastLevelMaxPool
from tallow.vision.ops.misc import FrozenBatchNorm2d

_WIDTH = 256


class BackboneWithFPN(nn.Module):
    """Feeds some of a model's layers to a feature pyramid."""

    def __init__(
        self,
        backbone: nn.Module,
        return_layers: dict[str, str],
        in_channels_list: list[int],
        out_channels: int,
        extra_blocks: ExtraFPNBlock | None = None,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        self.body = IntermediateLayerGetter(backbone, return_layers)
        self.fpn = FeaturePyramidNetwork(in_channels_list, out_channels, extra_blocks or LastLevelMaxPool(), norm_layer)
        self.out_channels = out_channels

    def forward(self, x: Tensor) -> Any:
        return self.fpn(self.body(x))


def _validate_trainable_layers(
    is_trained: bool, trainable_backbone_layers: int | None, max_value: int, default_value: int
) -> int:
    """Returns how many stages to train: all, if they start from random weights."""
    if not is_trained and trainable_backbone_layers is not None:
        warn("trainable_backbone_layers has no effect on a backbone without weights")
    if not is_trained:
        return max_value
    return default_value if trainable_backbone_layers is None else trainable_backbone_layers


def freeze(layers: Iterable[nn.Module], starts: Sequence[int], trainable: int) -> None:
    """Freezes all but the last few stages, given the place of each stage's first layer."""
    if not 0 <= trainable <= len(starts):
        raise ValueError(f"the backbone has {len(starts)} stages, so {trainable} of them cannot be trained")
    for layer in list(layers)[: starts[-trainable] if trainable else None]:
        layer.requires_grad_(False)


def _resnet_fpn_extractor(
    backbone: Any,
    trainable_layers: int,
    returned_layers: Sequence[int] | None = None,
    extra_blocks: ExtraFPNBlock | None = None,
    norm_layer: Layer | None = None,
) -> BackboneWithFPN:
    """Puts a pyramid on a ResNet's stages, which count from 1 to 4."""
    freeze(backbone.children(), (0, 4, 5, 6, 7), trainable_layers)
    stages = returned_layers or (1, 2, 3, 4)
    names = {f"layer{stage}": str(level) for level, stage in enumerate(stages)}
    widths = [backbone.inplanes << stage >> 4 for stage in stages]
    return BackboneWithFPN(backbone, names, widths, _WIDTH, extra_blocks, norm_layer)


def _mobilenet_extractor(
    backbone: Any,
    fpn: bool,
    trainable_layers: int,
    returned_layers: Sequence[int] | None = None,
    extra_blocks: ExtraFPNBlock | None = None,
    norm_layer: Layer | None = None,
) -> nn.Module:
    """Puts a pyramid on a MobileNet's stages, by default the last two, or else one convolution on its end."""
    features = backbone.features
    starts = stage_starts(features)
    freeze(features, starts, trainable_layers)
    if not fpn:
        narrowed = nn.Sequential(features, nn.Conv2d(features[-1].out_channels, _WIDTH, 1))
        narrowed.out_channels = _WIDTH
        return narrowed
    places = [starts[stage] for stage in returned_layers or (-2, -1)]
    names, widths = (
        {str(place): str(level) for level, place in enumerate(places)},
        [features[n].out_channels for n in places],
    )
    return BackboneWithFPN(features, names, widths, _WIDTH, extra_blocks, norm_layer)


def resnet_fpn_backbone(
    backbone_name: str,
    pretrained: Any = None,
    norm_layer: Layer = FrozenBatchNorm2d,
    trainable_layers: int = 3,
    returned_layers: Sequence[int] | None = None,
    extra_blocks: ExtraFPNBlock | None = None,
    *,
    weights: Any = None,
) -> BackboneWithFPN:
    """Builds a ResNet by its name, with a feature pyramid."""
    body = get_model(backbone_name, pretrained=pretrained, weights=weights, norm_layer=norm_layer)
    return _resnet_fpn_extractor(body, trainable_layers, returned_layers, extra_blocks)


def mobilenet_backbone(
    backbone_name: str,
    pretrained: Any = None,
    fpn: bool = True,
    norm_layer: Layer = FrozenBatchNorm2d,
    trainable_layers: int = 2,
    returned_layers: Sequence[int] | None = None,
    extra_blocks: ExtraFPNBlock | None = None,
    *,
    weights: Any = None,
) -> nn.Module:
    """Builds a MobileNet by its name, with a feature pyramid or without."""
    body = get_model(backbone_name, pretrained=pretrained, weights=weights, norm_layer=norm_layer)
    return _mobilenet_extractor(body, fpn, trainable_layers, returned_layers, extra_blocks)


def resnet_pyramid(
    backbone: Backbone,
    options: dict[str, Any],
    frozen: bool = True,
    extra: Callable[[], ExtraFPNBlock] | None = None,
    norm_layer: Layer | None = None,
) -> BackboneWithFPN:
    """Builds a published detector's backbone, and takes what concerns it out of the options.

    A trained one's batch norms are `frozen`. With `extra` levels, the finest is left out.
    """
    trainable = _validate_trainable_layers(backbone.is_trained, options.pop("trainable_backbone_layers", None), 5, 3)
    norm = partial(FrozenBatchNorm2d, eps=options.pop("_frozen_eps", 1e-5))
    body = backbone(norm_layer=norm if frozen and backbone.is_trained else None)
    return _resnet_fpn_extractor(body, trainable, (2, 3, 4) if extra else None, extra() if extra else None, norm_layer)
