"""Small layers that many image models share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.ops.stochastic_depth import StochasticDepth as StochasticDepth
from tallow.vision.ops.stochastic_depth import stochastic_depth as stochastic_depth

interpolate = nn.functional.interpolate
_Layer = Callable[..., nn.Module]


def rename_keys(state_dict: dict[str, Any], prefix: str, old: str, new: Any) -> None:
    """Gives a module's entries their present names, since published files keep those of their day.

    `old` is a pattern for the start of a key after the prefix, and `new` its replacement, as for `re.sub`.
    """
    for key in [key for key in state_dict if key.startswith(prefix) and re.match(old, key[len(prefix) :])]:
        state_dict[prefix + re.sub(old, new, key[len(prefix) :], count=1)] = state_dict.pop(key)


class FrozenBatchNorm2d(nn.Module):
    """Batch norm whose statistics, scale and shift are all fixed buffers."""

    def __init__(self, num_features: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        for name, value in {"weight": 1.0, "bias": 0.0, "running_mean": 0.0, "running_var": 1.0}.items():
            self.register_buffer(name, _core.full((num_features,), value))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        state_dict.pop(prefix + "num_batches_tracked", None)  # so that a BatchNorm2d's state loads
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, x: Tensor) -> Any:
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        return x * scale.view(-1, 1, 1) + (self.bias - self.running_mean * scale).view(-1, 1, 1)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}"


def _switches(inplace: bool | None) -> dict[str, bool]:
    return {} if inplace is None else {"inplace": inplace}


class ConvNormActivation(nn.Sequential):
    """A convolution, by default padded to keep the size, then a norm and an activation unless they are None."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: _Layer | None = nn.BatchNorm2d,
        activation_layer: _Layer | None = nn.ReLU,
        dilation: Any = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
        conv_layer: _Layer = nn.Conv2d,
    ) -> None:
        if padding is None:
            sizes, steps = ([part] * 3 if isinstance(part, int) else part for part in (kernel_size, dilation))
            padding = tuple((size - 1) // 2 * step for size, step in zip(sizes, steps))
            padding = padding[0] if isinstance(kernel_size, int) and isinstance(dilation, int) else padding
        bias = norm_layer is None if bias is None else bias
        super().__init__(conv_layer(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias))
        if norm_layer is not None:
            self.append(norm_layer(out_channels))
        if activation_layer is not None:
            self.append(activation_layer(**_switches(inplace)))
        self.out_channels = out_channels


class Conv2dNormActivation(ConvNormActivation):
    """ConvNormActivation for images."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: _Layer | None = nn.BatchNorm2d,
        activation_layer: _Layer | None = nn.ReLU,
        dilation: Any = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, groups
        super().__init__(*shape, norm_layer, activation_layer, dilation, inplace, bias, nn.Conv2d)


class Conv3dNormActivation(ConvNormActivation):
    """ConvNormActivation for videos and volumes."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: _Layer | None = nn.BatchNorm3d,
        activation_layer: _Layer | None = nn.ReLU,
        dilation: Any = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, groups
        super().__init__(*shape, norm_layer, activation_layer, dilation, inplace, bias, nn.Conv3d)


class SqueezeExcitation(nn.Module):
    """Scales each channel by a gate computed from all channels' means (Hu et al. 2017)."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: _Layer = nn.ReLU,
        scale_activation: _Layer = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, input: Tensor) -> Any:
        return self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input))))) * input


class MLP(nn.Sequential):
    """Linear layers, each followed by dropout, and all but the last first by a norm and an activation."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Sequence[int],
        norm_layer: _Layer | None = None,
        activation_layer: _Layer = nn.ReLU,
        inplace: bool | None = None,
        bias: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        for depth, (inputs, outputs) in enumerate(zip([in_channels, *hidden_channels], hidden_channels), 1):
            self.append(nn.Linear(inputs, outputs, bias))
            if depth < len(hidden_channels):
                self.extend([*([norm_layer(outputs)] if norm_layer else []), activation_layer(**_switches(inplace))])
            self.append(nn.Dropout(dropout, bool(inplace)))


class Permute(nn.Module):
    """Reorders its input's dimensions."""

    def __init__(self, dims: Sequence[int]) -> None:
        super().__init__()
        self.dims = dims

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(self.dims)
