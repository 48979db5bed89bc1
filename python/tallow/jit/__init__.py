"""TorchScript's decorators and annotations, which leave Python code as it is. Nothing is traced, saved or loaded."""

from typing import Any, Final, TypeVar

from tallow import _unbuilt
from tallow.compiler import _never, _unchanged
from tallow.jit import annotations as annotations
from tallow.nn import Module

_T = TypeVar("_T")

__all__ = ["Final", "ScriptModule", "TracerWarning", "annotate", "is_scripting", "is_tracing", "script"]

script = script_method = export = ignore = unused = interface = _unchanged
script_if_tracing = _script_if_tracing = _overload = _overload_method = _unchanged
is_scripting = is_tracing = _never


class ScriptModule(Module):
    """A module whose methods would be scripted. They run as the Python that they are."""


class TracerWarning(Warning):
    """What a tracer would warn with."""


def annotate(the_type: Any, the_value: _T) -> _T:
    """Returns the value."""
    return the_value


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
