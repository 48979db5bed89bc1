"""The switch that says whether ops keep a tensor's kind."""

from __future__ import annotations

from contextlib import ExitStack
from types import SimpleNamespace

ops = SimpleNamespace(keep_kind=False)


def set_return_type(return_type: str) -> ExitStack:
    """Makes ops return a plain "Tensor" or their input's kind of "TVTensor": from now on, or for a `with` block."""
    if return_type.lower() not in ("tensor", "tvtensor"):
        raise ValueError(f"return_type must be 'Tensor' or 'TVTensor', not {return_type!r}")
    block = ExitStack()
    block.callback(setattr, ops, "keep_kind", ops.keep_kind)
    ops.keep_kind = return_type.lower() == "tvtensor"
    return block
