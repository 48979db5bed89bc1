"""There are no ATen ops below the public ones, so a mode for them raises when it would have been called."""

from __future__ import annotations

from typing import Self

from tallow._core import entrance
from tallow.compiler import _never as is_in_torch_dispatch_mode  # noqa: F401
from tallow.compiler import _never as is_traceable_wrapper_subclass  # noqa: F401


class TorchDispatchMode:
    """Can be subclassed and entered. The first op that computes anything inside it raises NotImplementedError."""

    def __enter__(self) -> Self:
        entrance.push_dispatch_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        entrance.pop_dispatch_mode()


def _get_current_dispatch_mode() -> None:
    return None
