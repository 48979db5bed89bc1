"""The handle of a hook on a tensor."""

from __future__ import annotations

from typing import Self

from tallow import _C


class HookHandle:
    """Removes a hook when told to, or at the end of a `with` block."""

    def __init__(self, handle: object) -> None:
        self._handle = handle

    def remove(self) -> None:
        """Removes the hook."""
        _C._hook_remove(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
