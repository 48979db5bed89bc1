"""Storages, the flat memory that tensors view."""

import io
from typing import Any

from tallow._core.storage import *  # noqa: F403
from tallow._core.storage import __all__ as __all__
from tallow._core.storage import _rebuild_typed as _rebuild_typed
from tallow._core.storage import _rebuild_untyped as _rebuild_untyped
from tallow.serialization import load, save


def _load_from_bytes(b: bytes) -> Any:
    """Rebuilds a pickled storage."""
    return load(io.BytesIO(b), weights_only=True)


def _reduce(storage: Any) -> tuple[Any, ...]:
    """Pickles a storage as PyTorch can read it: as a checkpoint of its own, in the older format."""
    file = io.BytesIO()
    save(storage, file, _use_new_zipfile_serialization=False)
    return _load_from_bytes, (file.getvalue(),)
