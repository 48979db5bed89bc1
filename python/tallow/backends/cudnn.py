"""Settings of convolutions on a GPU: `benchmark`, `deterministic` and `allow_tf32`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType

from tallow import _C
from tallow._core import settings

_CUDNN = 3


def version() -> int | None:
    """cuDNN's version as a number, such as 91900, or None if it is not found."""
    return _C._library_version(_CUDNN) or None


def is_available() -> bool:
    """Whether cuDNN is found."""
    return version() is not None


def is_acceptable(tensor: _C.Tensor) -> bool:
    """Whether cuDNN would convolve this tensor."""
    return tensor.is_cuda and tensor.is_floating_point() and is_available()


@contextlib.contextmanager
def flags(
    enabled: bool = False, benchmark: bool = False, deterministic: bool = False, allow_tf32: bool = True
) -> Iterator[None]:
    """The settings, for a block."""
    asked = {"enabled": enabled, "benchmark": benchmark, "deterministic": deterministic, "allow_tf32": allow_tf32}
    module = sys.modules[__name__]
    before = {name: getattr(module, name) for name in asked}
    try:
        for name, value in asked.items():
            setattr(module, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(module, name, value)


class _Settings(ModuleType):
    enabled = True  # only a hint: convolutions on a GPU always go to cuDNN
    benchmark = settings.switch(settings.CONV_TUNING, "Whether each new convolution times several algorithms.")
    deterministic = settings.switch(settings.CONV_REPEATS, "Whether only algorithms with fixed bits are used.")
    allow_tf32 = settings.switch(settings.CONV_TF32, "Whether float32 convolutions may round to TF32.")


sys.modules[__name__].__class__ = _Settings
