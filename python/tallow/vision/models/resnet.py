"""Residual networks (He et al. 2015), with their grouped (ResNeXt) and wide variants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import WeightsEnum, builder, published

__all__ = [
    "ResNeXt50_32X4D_Weights",
    "ResNeXt101_32X8D_Weights",
    "ResNeXt101_64X4D_Weights",
    "ResNet",
    "ResNet18_Weights",
    "ResNet34_Weights",
    "ResNet50_Weights",
    "ResNet101_Weights",
    "ResNet152_Weights",
    "Wide_ResNet50_2_Weights",
    "Wide_ResNet101_2_Weights",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext101_32x8d",
    "resnext101_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]

_Norm = Callable[..., nn.Module]


def conv3x3(in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1) -> nn.Conv2d:
    """Returns a 3x3 convolution without bias, padded so that only its stride changes the size."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """Returns a 1x1 convolution without bias."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class _Block(nn.Module):
    """Adds a branch of convolutions to its input. A subclass makes the branch's layers and runs them."""

    expansion: int  # output channels for each of `planes`
    relu: nn.Module
    _last_norm: str

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: _Norm | None = None,
    ) -> None:
        super().__init__()
        width = planes * base_width // 64 * groups
        self._make_branch(inplanes, width, planes, stride, groups, dilation, norm_layer or nn.BatchNorm2d)
        self.downsample, self.stride = downsample, stride

    def _make_branch(
        self, inputs: int, width: int, planes: int, stride: int, groups: int, dilation: int, norm: _Norm
    ) -> None:
        raise NotImplementedError

    def _branch(self, x: Tensor) -> Any:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Any:
        y = self._branch(x)
        y += x if self.downsample is None else self.downsample(x)
        return self.relu(y)


class BasicBlock(_Block):
    """A residual block of two 3x3 convolutions."""

    expansion = 1
    _last_norm = "bn2"

    def _make_branch(
        self, inputs: int, width: int, planes: int, stride: int, groups: int, dilation: int, norm: _Norm
    ) -> None:
        if groups != 1 or width != planes:
            raise ValueError("BasicBlock has no groups and no other base_width than 64; Bottleneck has")
        if dilation != 1:
            raise NotImplementedError("BasicBlock has no dilation; Bottleneck has")
        self.conv1, self.bn1 = conv3x3(inputs, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)

    def _branch(self, x: Tensor) -> Any:
        x = self.relu(self.bn1(self.conv1(x)))
        return self.bn2(self.conv2(x))


class Bottleneck(_Block):
    """A residual block that narrows, applies a strided 3x3 convolution, and widens again."""

    expansion = 4
    _last_norm = "bn3"

    def _make_branch(
        self, inputs: int, width: int, planes: int, stride: int, groups: int, dilation: int, norm: _Norm
    ) -> None:
        outputs = planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inputs, width), norm(width)
        self.conv2, self.bn2 = conv3x3(width, width, stride, groups, dilation), norm(width)
        self.conv3, self.bn3 = conv1x1(width, outputs), norm(outputs)
        self.relu = nn.ReLU(inplace=True)

    def _branch(self, x: Tensor) -> Any:
        x = self.relu(self.bn1(self.conv1(x)))
        x = self.relu(self.bn2(self.conv2(x)))
        return self.bn3(self.conv3(x))


class ResNet(nn.Module):
    """A stem, four stages of `layers[i]` blocks each, and a linear classifier."""

    def __init__(
        self,
        block: type[Any],
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: _Norm | None = None,
    ) -> None:
        super().__init__()
        dilated = (False,) * 3 if replace_stride_with_dilation is None else replace_stride_with_dilation
        if len(dilated) != 3:
            raise ValueError(f"replace_stride_with_dilation needs a flag for each of three stages, got {dilated}")
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.groups, self.base_width = groups, width_per_group
        self.inplanes, self.dilation = 64, 1  # of the features so far; each stage updates them

        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2 = self._make_layer(block, 128, layers[1], 2, dilated[0])
        self.layer3 = self._make_layer(block, 256, layers[2], 2, dilated[1])
        self.layer4 = self._make_layer(block, 512, layers[3], 2, dilated[2])
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d((1, 1)), nn.Linear(self.inplanes, num_classes)

        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(module, _Block):
                scale = getattr(module, module._last_norm).weight
                if scale is not None:
                    nn.init.zeros_(scale)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False) -> nn.Sequential:
        """Returns the next stage. Only its first block changes the size or the channels."""
        inputs, outputs, entry_dilation = self.inplanes, planes * block.expansion, self.dilation
        if dilate:
            self.dilation, stride = self.dilation * stride, 1
        self.inplanes = outputs
        reshapes = stride != 1 or inputs != outputs
        shortcut = nn.Sequential(conv1x1(inputs, outputs, stride), self._norm_layer(outputs)) if reshapes else None
        make = partial(block, groups=self.groups, base_width=self.base_width, norm_layer=self._norm_layer)
        first = make(inputs, planes, stride, shortcut, dilation=entry_dilation)
        return nn.Sequential(first, *(make(outputs, planes, dilation=self.dilation) for _ in range(blocks - 1)))

    def _forward_impl(self, x: Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))

    def forward(self, x: Tensor) -> Any:
        return self._forward_impl(x)


class ResNet18_Weights(WeightsEnum):
    """ImageNet weights for `resnet18`."""

    IMAGENET1K_V1 = published("resnet18-f37072fd.pth")
    DEFAULT = IMAGENET1K_V1


class ResNet34_Weights(WeightsEnum):
    """ImageNet weights for `resnet34`."""

    IMAGENET1K_V1 = published("resnet34-b627a593.pth")
    DEFAULT = IMAGENET1K_V1


class ResNet50_Weights(WeightsEnum):
    """ImageNet weights for `resnet50`."""

    IMAGENET1K_V1 = published("resnet50-0676ba61.pth")
    IMAGENET1K_V2 = published("resnet50-11ad3fa6.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class ResNet101_Weights(WeightsEnum):
    """ImageNet weights for `resnet101`."""

    IMAGENET1K_V1 = published("resnet101-63fe2227.pth")
    IMAGENET1K_V2 = published("resnet101-cd907fc2.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class ResNet152_Weights(WeightsEnum):
    """ImageNet weights for `resnet152`."""

    IMAGENET1K_V1 = published("resnet152-394f9c45.pth")
    IMAGENET1K_V2 = published("resnet152-f82ba261.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt50_32X4D_Weights(WeightsEnum):
    """ImageNet weights for `resnext50_32x4d`."""

    IMAGENET1K_V1 = published("resnext50_32x4d-7cdf4587.pth")
    IMAGENET1K_V2 = published("resnext50_32x4d-1a0047aa.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt101_32X8D_Weights(WeightsEnum):
    """ImageNet weights for `resnext101_32x8d`."""

    IMAGENET1K_V1 = published("resnext101_32x8d-8ba56ff5.pth")
    IMAGENET1K_V2 = published("resnext101_32x8d-110c445d.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt101_64X4D_Weights(WeightsEnum):
    """ImageNet weights for `resnext101_64x4d`."""

    IMAGENET1K_V1 = published("resnext101_64x4d-173b62eb.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V1


class Wide_ResNet50_2_Weights(WeightsEnum):
    """ImageNet weights for `wide_resnet50_2`."""

    IMAGENET1K_V1 = published("wide_resnet50_2-95faca4d.pth")
    IMAGENET1K_V2 = published("wide_resnet50_2-9ba9bcbe.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


class Wide_ResNet101_2_Weights(WeightsEnum):
    """ImageNet weights for `wide_resnet101_2`."""

    IMAGENET1K_V1 = published("wide_resnet101_2-32ee1156.pth")
    IMAGENET1K_V2 = published("wide_resnet101_2-d733dc28.pth", resize_size=232)
    DEFAULT = IMAGENET1K_V2


resnet18 = builder(
    "resnet18", ResNet18_Weights, partial(ResNet, BasicBlock, [2, 2, 2, 2]), "Builds a ResNet with 18 layers."
)
resnet34 = builder(
    "resnet34", ResNet34_Weights, partial(ResNet, BasicBlock, [3, 4, 6, 3]), "Builds a ResNet with 34 layers."
)
resnet50 = builder(
    "resnet50", ResNet50_Weights, partial(ResNet, Bottleneck, [3, 4, 6, 3]), "Builds a ResNet with 50 layers."
)
resnet101 = builder(
    "resnet101", ResNet101_Weights, partial(ResNet, Bottleneck, [3, 4, 23, 3]), "Builds a ResNet with 101 layers."
)
resnet152 = builder(
    "resnet152", ResNet152_Weights, partial(ResNet, Bottleneck, [3, 8, 36, 3]), "Builds a ResNet with 152 layers."
)
resnext50_32x4d = builder(
    "resnext50_32x4d",
    ResNeXt50_32X4D_Weights,
    partial(ResNet, Bottleneck, [3, 4, 6, 3], groups=32, width_per_group=4),
    "Builds a ResNeXt with 50 layers and 32 groups of 4 channels.",
)
resnext101_32x8d = builder(
    "resnext101_32x8d",
    ResNeXt101_32X8D_Weights,
    partial(ResNet, Bottleneck, [3, 4, 23, 3], groups=32, width_per_group=8),
    "Builds a ResNeXt with 101 layers and 32 groups of 8 channels.",
)
resnext101_64x4d = builder(
    "resnext101_64x4d",
    ResNeXt101_64X4D_Weights,
    partial(ResNet, Bottleneck, [3, 4, 23, 3], groups=64, width_per_group=4),
    "Builds a ResNeXt with 101 layers and 64 groups of 4 channels.",
)
wide_resnet50_2 = builder(
    "wide_resnet50_2",
    Wide_ResNet50_2_Weights,
    partial(ResNet, Bottleneck, [3, 4, 6, 3], width_per_group=128),
    "Builds a ResNet with 50 layers and bottlenecks twice as wide.",
)
wide_resnet101_2 = builder(
    "wide_resnet101_2",
    Wide_ResNet101_2_Weights,
    partial(ResNet, Bottleneck, [3, 4, 23, 3], width_per_group=128),
    "Builds a ResNet with 101 layers and bottlenecks twice as wide.",
)
