"""Exchanging memory with other array libraries."""

from typing import Any

from tallow._C import Tensor
from tallow._core import exchange
from tallow._core.exchange import from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """A DLPack capsule that shares the tensor's memory, for one taker."""
    return exchange.export(tensor.detach())
