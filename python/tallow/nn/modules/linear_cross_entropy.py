"""A classifier's last layer and its loss, as one module."""

import dataclasses
import math
from typing import Any, Literal

from tallow import _core
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.modules.linear import Linear
from tallow.nn.modules.loss import _WeightedLoss


@dataclasses.dataclass
class LinearCrossEntropyOptions:
    """Asks for the batch in chunks, whose logits are worked out again for the gradient.

    Sums are always in float32 or wider and the graph can always be kept, so `acc_policy`, `acc_dtype` and
    `allow_retain_graph`, which only permit less, change nothing.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: Literal["accurate", "balanced", "compact", "auto"] = "auto"
    acc_dtype: _core.dtype | None = None


class LinearCrossEntropyLoss(_WeightedLoss):
    """`CrossEntropyLoss` of the logits that its own `linear` gives, shaped (batch, num_classes, *out_features)."""

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        *,
        out_features: tuple[int, ...] = (),
        bias: bool = False,
        device: Any = None,
        dtype: Any = None,
        reduction: str = "mean",
        weight: Tensor | None = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        options: LinearCrossEntropyOptions | None = None,
    ) -> None:
        if weight is not None and weight.shape != (num_classes,):
            raise RuntimeError(f"the weight must have shape ({num_classes},), not {tuple(weight.shape)}")
        if not 0 <= label_smoothing <= 1:
            raise RuntimeError(f"label_smoothing must be between 0 and 1, not {label_smoothing}")
        super().__init__(weight, reduction=reduction)
        self.num_classes, self.out_features, self.options = num_classes, tuple(out_features), options
        self.ignore_index, self.label_smoothing = ignore_index, label_smoothing
        self.linear = Linear(in_features, num_classes * math.prod(out_features), bias, device=device, dtype=dtype)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        shape, bias = (self.num_classes, *self.out_features), self.linear.bias
        return F.linear_cross_entropy(
            input,
            self.linear.weight.unflatten(0, shape),
            target,
            linear_bias=None if bias is None else bias.view(shape),
            weight=self.weight,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
            label_smoothing=self.label_smoothing,
            options=self.options,
        )

    def extra_repr(self) -> str:
        sizes = f"in_features={self.linear.in_features}, num_classes={self.num_classes}"
        rest = (f"{name}={getattr(self, name)}" for name in ("reduction", "ignore_index", "label_smoothing", "options"))
        return f"{sizes}, out_features={self.out_features}, bias={self.linear.bias is not None}, {', '.join(rest)}"
