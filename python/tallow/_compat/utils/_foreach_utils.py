"""What other libraries' optimizers sort their tensors with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow.optim.optimizer import Optimizer

_group_tensors_by_device_and_dtype = Optimizer._group_tensors_by_device_and_dtype


def _get_foreach_kernels_supported_devices() -> list[str]:
    return ["cuda"]


def _get_fused_kernels_supported_devices() -> list[str]:
    return ["cpu", "cuda"]


def _device_has_foreach_support(device: Any) -> bool:
    return True


def _has_foreach_support(tensors: Sequence[Tensor], device: Any) -> bool:
    return True
