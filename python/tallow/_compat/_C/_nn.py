"""Where PyTorch defines part of `nn.functional`, and so where its pickles look."""

from typing import Any

from tallow import _types
from tallow.nn.functional import logsigmoid
from tallow.nn.modules.module import _conversion

log_sigmoid = logsigmoid


def _parse_to(*args: Any, memory_format: Any = None, **kwargs: Any) -> tuple[Any, Any, bool, Any]:
    """Reads the arguments of `to` as (device, dtype, non_blocking, memory_format)."""
    device, dtype, non_blocking = _conversion(*args, **kwargs)
    return None if device is None else _types.device(device), dtype, non_blocking, memory_format
