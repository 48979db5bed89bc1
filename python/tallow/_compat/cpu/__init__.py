"""The rest of what `cuda` has, for code that takes either."""

from __future__ import annotations

from tallow._streams import Event, Stream  # noqa: F401
from tallow.compiler import _Block, _never

stream = StreamContext = _Block
_is_amx_tile_supported = _is_vnni_supported = _never  # by Tallow's kernels


def current_stream(device: object = None) -> Stream:
    """The CPU's one stream."""
    only: Stream = Stream("cpu")
    return only


def is_initialized() -> bool:
    """Always True."""
    return True
