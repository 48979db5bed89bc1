"""Carrying an exception from one process to another."""

from __future__ import annotations

import sys
from typing import Any, NoReturn


class _Verbatim(str):
    """KeyError shows the repr of its message, which would put a whole traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


class ExceptionWrapper:
    """The exception being handled, in a form that can cross to another process and be raised there."""

    def __init__(self, exc_info: Any = None, where: str = "in background") -> None:
        import pickle
        import traceback

        kind: Any
        kind, error, trace = exc_info or sys.exc_info()
        self.exc_msg = "".join(traceback.format_exception(kind, error, trace))
        self.name, self.where = kind.__name__, where
        try:
            pickle.dumps(kind)
        except (pickle.PicklingError, AttributeError):
            kind = RuntimeError
        self.exc_type = kind

    def _exception(self) -> BaseException:
        message = f"Caught {self.name} {self.where}.\nOriginal {self.exc_msg}"
        try:
            error: BaseException = self.exc_type(_Verbatim(message) if self.exc_type is KeyError else message)
        except Exception:  # its constructor wants other arguments
            error = RuntimeError(message)
        return error

    def reraise(self) -> NoReturn:
        """Raises an exception of the same class if it can, with the first one's traceback in its message."""
        raise self._exception()
