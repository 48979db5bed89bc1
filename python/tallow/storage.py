"""Storages, the flat memory that tensors view."""

import io
from typing import Any

from tallow._core.storage import *  # noqa: F403
from tallow._core.storage import __all__ as __all__
from tallow._core.storage import _rebuild_typed as _rebuild_typed
from tallow._core.storage import _rebuild_untyped as _rebuild_untyped
from tallow.serialization import load


def _load_from_bytes(b: bytes) -> Any:
    """Rebuilds a storage that PyTorch pickled."""
    return load(io.BytesIO(b), weights_only=True)
