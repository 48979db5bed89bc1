"""The handle of a hook on a tensor."""

from __future__ import annotations

from typing import Self

from tallow import _C


class HookHandle:
    """Removes a hook when told to, or at the end of a `with` block."""

    def __init__(self, *handles: object) -> None:
        self._handles = handles

    def remove(self) -> None:
        """Removes the hook."""
        for handle in self._handles:
            _C._hook_remove(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
