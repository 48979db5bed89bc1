"""Ends the traceback of a program that failed for want of something with a line that says so."""

from __future__ import annotations

import sys
from types import ModuleType, TracebackType

from tallow import _C, _foreign
from tallow._alias.names import native_name, torch_name


def _is_ours(module: str | None) -> bool:
    return native_name(module or "").partition(".")[0] == "tallow"


def _lacking(error: BaseException) -> str | None:
    if isinstance(error, AttributeError) and error.name and not error.name.startswith("__"):
        if isinstance(error.obj, ModuleType) and _is_ours(error.obj.__name__):
            return f"{torch_name(error.obj.__name__)}.{error.name}"
        return f"Tensor.{error.name}" if type(error.obj) is _C.Tensor else None
    if isinstance(error, ImportError) and _is_ours(error.name):
        inner = "" if isinstance(error, ModuleNotFoundError) else "".join(str(error).split("'")[1:2])
        return f"{torch_name(str(error.name))}.{inner}".rstrip(".")
    if isinstance(error, (ImportError, OSError)) and str(error).startswith(_foreign.LIBRARIES):
        return f"{str(error).partition(':')[0]}: a package here was compiled against PyTorch's own libraries"
    return vars(error).get("lacking")


def _first_lack(error: BaseException | None) -> str | None:
    """Libraries wrap what they catch in errors of their own, so the cause may be several links down."""
    lack, seen = None, set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        lack, error = _lacking(error) or lack, error.__cause__ or error.__context__
    return lack


def explain_from_now_on() -> None:
    """Wraps the hook that prints an uncaught exception, and has binaries for PyTorch fail where they are imported."""
    _foreign.refuse_modules_from_now_on()
    usual = sys.excepthook

    def explain(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        usual(kind, error, trace)
        if (lack := _first_lack(error)) and "lacking" not in vars(error):
            print(f"Here torch is Tallow, and Tallow does not have {lack}", file=sys.stderr)

    sys.excepthook = explain
