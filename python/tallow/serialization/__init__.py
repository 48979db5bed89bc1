"""Saving and loading in PyTorch's own formats. Loading runs no code from the file unless it is told to."""

from __future__ import annotations

import os
import pickle
from typing import IO, Any

from tallow._caller import warn
from tallow._files import atomic_write
from tallow._types import _get_layout as _get_layout
from tallow.serialization import _legacy, _safetensors, _zip
from tallow.serialization._location import MapLocation, default_restore_location, location_tag, relocator
from tallow.serialization._options import LoadEndianness as LoadEndianness
from tallow.serialization._options import get_default_load_endianness as get_default_load_endianness
from tallow.serialization._options import get_default_mmap_options as get_default_mmap_options
from tallow.serialization._options import set_default_load_endianness as set_default_load_endianness
from tallow.serialization._options import set_default_mmap_options as set_default_mmap_options
from tallow.serialization._pickling import Encoder
from tallow.serialization._source import Source, not_a_checkpoint, opened
from tallow.serialization._unpickling import (
    Decoder,
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
    unsafe_globals,
)

__all__ = [
    "SourceChangeWarning",
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "location_tag",
    "safe_globals",
    "save",
]

DEFAULT_PROTOCOL = 2

_File = str | os.PathLike[str] | IO[bytes]


class SourceChangeWarning(Warning):
    """A category that programs filter. Tallow does not compare the source code in old checkpoints with today's."""


def save(
    obj: object,
    f: _File,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Writes an object and its tensors to a binary stream or a path. An old file stays until the new is whole."""
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        raise AttributeError(f"save: expected a path or a stream with a write method, got {type(f).__name__}")
    write = _zip.write if _use_new_zipfile_serialization else _legacy.write
    encoder = Encoder(pickle_module, pickle_protocol)
    if not isinstance(f, str | os.PathLike):
        return write(obj, f, encoder)
    folder = os.path.dirname(f)
    if folder and not os.path.isdir(folder):
        raise RuntimeError(f"save: Parent directory {folder} does not exist")
    with atomic_write(f) as file:
        return write(obj, file, encoder)


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def _restricted(weights_only: bool | None, pickle_module: Any) -> bool:
    if _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD"):
        weights_only = True
    elif weights_only is None and _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"):
        warn("load: TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD is set, so weights_only=False and the file can run any code")
        weights_only = False
    elif weights_only is None:
        weights_only = pickle_module is None
    if weights_only and pickle_module is not None:
        raise RuntimeError("load: a pickle_module can run any code, so it cannot be used with weights_only=True")
    return weights_only


def _format_of(source: Source) -> Any:
    head = source.head()
    for reader in (_zip, _safetensors, _legacy):
        if reader.recognises(head):
            return reader
    raise not_a_checkpoint(source)


def load(
    f: _File,
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads a checkpoint, in the zip or the legacy format, or a safetensors file, from a path or a binary stream."""
    decoder = Decoder(_restricted(weights_only, pickle_module), pickle_module, pickle_load_args)
    relocate = relocator(map_location)
    with opened(f, mapped=bool(mmap)) as source:
        return _format_of(source).read(source, decoder, relocate)


def get_unsafe_globals_in_checkpoint(f: _File) -> list[str]:
    """Lists the classes and functions that a checkpoint names and `weights_only=True` would refuse, running none."""
    with opened(f, mapped=False) as source:
        if not _zip.recognises(source.head()):
            raise ValueError(f"{source.name} is not a checkpoint in the zip format")
        return unsafe_globals(_zip.Archive(source).pickle())
