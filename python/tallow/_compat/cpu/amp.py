"""The older names of tallow.amp for the CPU."""

from __future__ import annotations

from typing import Any

from tallow import _types
from tallow import amp as _amp


class autocast(_amp.autocast):
    """amp.autocast('cpu')."""

    def __init__(
        self, enabled: bool = True, dtype: _types.dtype = _types.DTYPES["bfloat16"], cache_enabled: bool = True
    ) -> None:
        super().__init__("cpu", dtype, enabled, cache_enabled)


class GradScaler(_amp.GradScaler):
    """amp.GradScaler('cpu')."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__("cpu", *args, **keywords)
