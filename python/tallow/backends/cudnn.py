"""Settings of convolutions on a GPU: `enabled`, `benchmark`, `deterministic`, and their precision."""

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
    return _C._get_setting(settings.CUDNN) and tensor.is_cuda and tensor.is_floating_point() and is_available()


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    benchmark: bool = False,
    deterministic: bool = False,
    allow_tf32: bool = True,
    benchmark_limit: int = 10,
    fp32_precision: str = "none",
) -> Iterator[None]:
    """The settings, for a block. None leaves one as it is."""
    module = sys.modules[__name__]
    asked = {
        "enabled": enabled,
        "benchmark": benchmark,
        "deterministic": deterministic,
        "benchmark_limit": benchmark_limit,
    }
    before = {name: getattr(module, name) for name in asked}
    with settings.precisions_restored():
        try:
            for name, value in (asked | {"allow_tf32": allow_tf32, "fp32_precision": fp32_precision}).items():
                if value is not None:
                    setattr(module, name, value)
            yield
        finally:
            for name, value in before.items():
                setattr(module, name, value)


class _Convolutions:
    __slots__ = ()
    fp32_precision = settings.precision_switch("conv")


class _Recurrences:
    __slots__ = ()
    fp32_precision = settings.precision_switch("rnn")


conv, rnn = _Convolutions(), _Recurrences()


class _Settings(ModuleType):
    enabled = settings.switch(settings.CUDNN, "Whether cuDNN is used. Convolutions are slower without it.")
    benchmark = settings.switch(settings.CONV_TUNING, "Whether each new convolution times several algorithms.")
    benchmark_limit = 10  # only a hint
    deterministic = settings.switch(settings.CONV_REPEATS, "Whether only algorithms with fixed bits are used.")
    fp32_precision = settings.precision_switch("gpu")

    @property
    def allow_tf32(self) -> bool:
        """Whether float32 convolutions and recurrent layers may round to TF32."""
        return _C._get_setting(settings.CONV_TF32)

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        conv.fp32_precision = rnn.fp32_precision = "tf32" if allowed else "none"
        if self.allow_tf32 and not allowed:  # a wider setting says "tf32"
            conv.fp32_precision = rnn.fp32_precision = "ieee"


sys.modules[__name__].__class__ = _Settings
