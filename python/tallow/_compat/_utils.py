"""Functions that checkpoints name, and small helpers that programs import from here."""

# ruff: noqa: F401
from tallow._core.pickling import (
    _rebuild_meta_tensor_no_storage,
    _rebuild_tensor,
    _rebuild_tensor_v2,
    _rebuild_tensor_v3,
    _set_obj_state,
)
from tallow._exceptions import ExceptionWrapper
from tallow._types import dtype
from tallow.nn.parameter import _rebuild_parameter, _rebuild_parameter_with_state


def _element_size(dtype: dtype) -> int:
    return dtype.itemsize
