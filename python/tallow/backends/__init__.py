"""Settings of the libraries behind the ops."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from tallow import _unbuilt
from tallow._core import settings
from tallow.backends import cpu, cuda, cudnn

__all__ = ["cpu", "cuda", "cudnn"]


@contextlib.contextmanager
def flags(fp32_precision: str = "none") -> Iterator[None]:
    """The precision of float32 on every device, for a block."""
    with settings.precisions_restored():
        settings.set_precision("all", fp32_precision)
        yield


class _Settings(ModuleType):
    fp32_precision = settings.precision_switch("all")


sys.modules[__name__].__class__ = _Settings


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup("tallow.backends", name)
