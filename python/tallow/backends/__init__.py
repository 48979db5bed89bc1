"""Settings of the libraries behind the ops."""

from typing import Any

from tallow import _unbuilt
from tallow.backends import cpu, cuda, cudnn

__all__ = ["cpu", "cuda", "cudnn"]


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup("tallow.backends", name)
