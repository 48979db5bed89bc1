"""Batch norm over the batches of all ranks."""

from __future__ import annotations

from tallow import _core
from tallow._C import Tensor
from tallow.distributed import ProcessGroup
from tallow.distributed.nn import all_gather


def shared_batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    group: ProcessGroup | None,
) -> Tensor:
    """Ranks share their counts, means and squared deviations, in one collective each way. A batch may be empty."""
    x = input.to(_core.promote_types(input.dtype, _core.float32))
    dims, shape = (0, *range(2, x.ndim)), (-1, *[1] * (x.ndim - 2))
    own_count = x.numel() // x.shape[1]
    own_mean = x.sum(dims) / max(own_count, 1)
    own_squares = (x - own_mean.view(shape)).square().sum(dims)
    own = _core.stack([_core.full_like(own_mean, own_count), own_mean, own_squares])
    counts, means, squares = _core.stack(all_gather(own, group)).unbind(1)
    count = counts.sum(0)
    mean = (counts * means).sum(0) / count
    deviation = (squares + counts * (means - mean).square()).sum(0)
    for running, value in ((running_mean, mean), (running_var, deviation / (count - 1).clamp(min=1))):
        if running is not None:
            running.data.lerp_(value.detach().to(running.dtype), momentum)
    scale = (deviation / count + eps).rsqrt()
    y = (x - mean.view(shape)) * (scale if weight is None else scale * weight).view(shape)
    return (y if bias is None else y + bias.view(shape)).to(input.dtype)
