"""Moving a batch to page-locked memory, from which a GPU copies faster."""

from __future__ import annotations

from typing import Any

from tallow.utils.data._utils.collate import _map_leaves


def pin_memory(data: Any) -> Any:
    """Pins the tensors in a batch, and whatever else in it has a `pin_memory` method."""
    if hasattr(data, "pin_memory"):
        return data.pin_memory()
    return _map_leaves(lambda leaf: leaf.pin_memory() if hasattr(leaf, "pin_memory") else leaf, data)
