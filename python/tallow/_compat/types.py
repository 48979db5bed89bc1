"""More names for annotations."""

import os
from collections.abc import Sequence
from typing import IO

from tallow import _core

Storage = _core.UntypedStorage
FileLike = str | os.PathLike[str] | IO[bytes]
_Number, _layout, _str, _bytes, _complex = (bool, int, float), _core.layout, str, bytes, complex
_TensorOrTensors = _core.Tensor | Sequence[_core.Tensor]
