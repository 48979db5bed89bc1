"""Names for annotations."""

from collections.abc import Sequence

from tallow import _core

Number = int | float | bool
Device = _core.device | str | int | None
_int, _float, _bool, _dtype, _device = int, float, bool, _core.dtype, _core.device
_size = _core.Size | Sequence[int]
