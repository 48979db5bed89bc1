"""Names for annotations."""

from collections.abc import Sequence

import tallow

Number = int | float | bool
Device = tallow.device | str | int | None
_int, _float, _bool, _dtype, _device = int, float, bool, tallow.dtype, tallow.device
_size = tallow.Size | Sequence[int]
