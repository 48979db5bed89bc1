"""Variable, from the time when it was not the same as Tensor."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.autograd import _passes


class _Engine:
    @staticmethod
    def queue_callback(callback: Callable[[], object]) -> None:
        """For a hook: has `callback` run when the present backward pass has succeeded."""
        _passes.current().endings.append(callback)


class _VariableType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """Gives a tensor that shares the data's memory, and has no history."""

    _execution_engine = _Engine()

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if volatile:
            warnings.warn("volatile has no effect; use `with torch.no_grad():`", stacklevel=2)
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, not {type(data).__name__}")
        return (_C.empty(0) if data is None else data.detach()).requires_grad_(bool(requires_grad))
