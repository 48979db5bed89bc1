"""Normalisation by the statistics of a batch."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from tallow import _core
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.lazy import _LazyLayer
from tallow.nn.modules.module import Module
from tallow.nn.modules.utils import _check_rank
from tallow.nn.parameter import _blank


class _NormBase(Module):
    """A scale, a shift and running statistics for each channel."""

    _version = 2  # version 1 had no num_batches_tracked
    _ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        self.register_parameter("weight", _blank((num_features,), device, dtype) if affine else None)
        self.register_parameter("bias", _blank((num_features,), device, dtype) if affine and bias else None)
        tracked = track_running_stats
        self.register_buffer("running_mean", _core.zeros(num_features, device=device, dtype=dtype) if tracked else None)
        self.register_buffer("running_var", _core.ones(num_features, device=device, dtype=dtype) if tracked else None)
        count = _core.zeros((), device=device, dtype=_core.int64) if tracked else None
        self.register_buffer("num_batches_tracked", count)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forgets the batches seen so far."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Forgets the batches seen so far, and sets the scale to one and the shift to zero."""
        self.reset_running_stats()
        init._reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        _check_rank(self, input, *self._ranks)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *args: Any, **kwargs: Any
    ) -> None:
        count = self.num_batches_tracked
        if (local_metadata.get("version") or 1) < 2 and self.track_running_stats and count is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", _core.tensor(0) if count.is_meta else count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, momentum = self.running_mean, self.running_var, self.momentum
        if self.training:
            if not self.track_running_stats:
                mean = var = None
            elif (count := self.num_batches_tracked) is not None:
                count.add_(1)
                if momentum is None:  # a plain average of all batches
                    momentum = 1 / float(count)
        from_batch = self.training or (mean is None and var is None)
        return self._normalize(input, mean, var, self.weight, self.bias, from_batch, momentum or 0.0, self.eps)

    _normalize = staticmethod(F.batch_norm)


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of (N, C) or (N, C, L) over the batch.

    Training uses the batch's mean and variance, and keeps running averages of them, which serve after `eval()`.

    Args:
        num_features: C.
        eps: added to the variance, before its root is taken.
        momentum: the share of each batch in the running statistics, or None for the plain mean of all batches.
        affine, bias: whether to learn a scale for each channel, and with it a shift.
        track_running_stats: if False, evaluation too uses the batch's own statistics.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        The output has the input's shape. Parameters and running statistics are (C,).

    Example:
        >>> nn.BatchNorm1d(4)(torch.randn(8, 4)).shape
        torch.Size([8, 4])
    """

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (N, C, H, W) over the batch.

    Training uses the batch's mean and variance, and keeps running averages of them, which serve after `eval()`.

    Args:
        num_features: C.
        eps: added to the variance, before its root is taken.
        momentum: the share of each batch in the running statistics, or None for the plain mean of all batches.
        affine, bias: whether to learn a scale for each channel, and with it a shift.
        track_running_stats: if False, evaluation too uses the batch's own statistics.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        The output has the input's shape. Parameters and running statistics are (C,).

    Example:
        >>> nn.BatchNorm2d(4)(torch.randn(8, 4, 5, 5)).shape
        torch.Size([8, 4, 5, 5])
    """

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Normalises each channel of (N, C, D, H, W) over the batch."""

    _ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    """Batch norm, for any number of dimensions, that trains on the statistics of all ranks' batches together."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2:
            raise ValueError(f"SyncBatchNorm: expected at least 2D input, got shape {tuple(input.shape)}")

    def _processes(self) -> int:
        distributed = sys.modules.get("tallow.distributed")  # no group can exist unless it has been imported
        if distributed and distributed.is_available() and distributed.is_initialized():
            return int(distributed.get_world_size(self.process_group))
        return 1

    def _normalize(self, input: Tensor, *arguments: Any) -> Tensor:
        if not self.training or self._processes() < 2:
            return F.batch_norm(input, *arguments)
        from tallow.nn.parallel._batch_norm import shared_batch_norm

        running_mean, running_var, weight, bias, _, momentum, eps = arguments
        return shared_batch_norm(input, running_mean, running_var, weight, bias, momentum, eps, self.process_group)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """Returns the module with each batch norm in it replaced by one of this class that has the same tensors."""
        if isinstance(module, _BatchNorm):
            source = module
            module = cls(source.num_features, source.eps, source.momentum, source.affine, False, process_group)
            module.training, module.track_running_stats = source.training, source.track_running_stats
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(module, name, getattr(source, name))
            module._modules.update(source._modules)
        for name, child in list(module.named_children()):
            module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return module


class _LazyNormBase(_LazyLayer):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _fit(self, input: Tensor) -> dict[str, Sequence[int]]:
        self.num_features = input.shape[1]
        return dict.fromkeys(("weight", "bias", "running_mean", "running_var"), (self.num_features,))


class LazyBatchNorm1d(_LazyNormBase, BatchNorm1d):
    """A `BatchNorm1d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNormBase, BatchNorm2d):
    """A `BatchNorm2d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNormBase, BatchNorm3d):
    """A `BatchNorm3d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm3d
