"""The constructors from before `sparse_coo_tensor`."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence

from tallow import _core


def _constructor(dtype: _core.dtype) -> Callable[..., _core.Tensor]:
    def construct(indices: _core.Tensor, values: _core.Tensor, size: Sequence[int] | None = None) -> _core.Tensor:
        made: _core.Tensor = importlib.import_module("tallow").sparse_coo_tensor(indices, values, size, dtype=dtype)
        return made

    return construct


DoubleTensor, FloatTensor, HalfTensor = map(_constructor, (_core.float64, _core.float32, _core.float16))
IntTensor, LongTensor = map(_constructor, (_core.int32, _core.int64))
