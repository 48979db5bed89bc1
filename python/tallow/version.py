"""Versions. `cuda` is that of the NVRTC that Tallow finds, or None, since no toolkit is built in."""

from __future__ import annotations

from tallow import _C, __config__
from tallow._version import __version__ as __version__

tallow = _C._version()
cuda: str | None  # found when it is asked for
hip = None
debug = "DEBUG=1" in __config__._entries()["options"]
git_version = __config__._entries()["commit"]

_NVRTC = 1


def __getattr__(name: str) -> str | None:
    if name != "cuda":
        raise AttributeError(f"module 'torch.version' has no attribute {name!r}")
    number = _C._library_version(_NVRTC)
    return f"{number // 10000}.{number // 100 % 100}" if number else None
