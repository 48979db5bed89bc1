"""Safetensors files, which hold named tensors and no code."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tallow import _C, _core
from tallow._C import Tensor

__all__ = ["load_file", "save_file"]


def load_file(filename: str | os.PathLike[str], device: _core.device | str | int = "cpu") -> dict[str, Tensor]:
    """Reads every tensor of a file onto a device. A damaged file is a ValueError that says what is wrong."""
    return _C._load_safetensors(os.fsencode(filename), _core.device(device))


def save_file(
    tensors: Mapping[str, Tensor], filename: str | os.PathLike[str], metadata: Mapping[str, str] | None = None
) -> None:
    """Writes tensors of any device and layout; what the path held stays until the new file is whole."""
    if not isinstance(tensors, Mapping):
        raise ValueError(f"expected a dict from names to tensors, not {type(tensors).__name__}")
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise ValueError(f"{name!r} is a {type(tensor).__name__}, but the file can hold only tensors")
    notes = metadata or {}
    _C._save_safetensors(os.fsencode(filename), tuple(tensors.values()), (*tensors, *notes, *notes.values()))
