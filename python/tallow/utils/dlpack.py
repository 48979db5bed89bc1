"""Exchanging memory with other array libraries."""

from typing import Any

from tallow import Tensor, _exchange
from tallow._exchange import from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """A DLPack capsule that shares the tensor's memory, for one taker."""
    return _exchange.export(tensor.detach(), None)
