"""What copies of PyTorch's attention layers call."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.nn.functional.attention import _additive


def _none_or_dtype(input: Tensor | None) -> _core.dtype | None:
    return None if input is None else input.dtype


def _canonical_mask(
    mask: Tensor | None,
    mask_name: str,
    other_type: Any,
    other_name: str,
    target_type: _core.dtype,
    check_other: bool = True,
) -> Tensor | None:
    """A mask as numbers to add. The other mask concerns only PyTorch's warning that their types differ."""
    return None if mask is None else _additive(mask, mask_name, [mask.shape], target_type)
