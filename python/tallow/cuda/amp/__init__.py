"""The older names of tallow.amp, which take no device."""

from __future__ import annotations

import functools

from tallow import _types, amp
from tallow.cuda.amp import common as common

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    """amp.autocast('cuda')."""

    def __init__(
        self, enabled: bool = True, dtype: _types.dtype = _types.DTYPES["float16"], cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """amp.GradScaler('cuda')."""

    def __init__(
        self,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        super().__init__("cuda", init_scale, growth_factor, backoff_factor, growth_interval, enabled)


custom_fwd = functools.partial(amp.custom_fwd, device_type="cuda")
custom_bwd = functools.partial(amp.custom_bwd, device_type="cuda")
custom_fwd.__doc__, custom_bwd.__doc__ = amp.custom_fwd.__doc__, amp.custom_bwd.__doc__
