"""`trace`, and TorchScript's decorators and annotations, which leave Python code as it is. There are no files."""

import builtins
from collections.abc import Callable
from types import UnionType
from typing import Any, Final, Generic, NamedTuple, TypeVar, Union, get_args, get_origin

from tallow import _unbuilt
from tallow.compiler import _Block, _never, _nothing, _unchanged
from tallow.jit import annotations as annotations
from tallow.jit._trace import ScriptModule, TopLevelTracedModule, TracerWarning, is_tracing, trace, trace_module

_T = TypeVar("_T")

__all__ = [
    "Final",
    "ScriptModule",
    "TopLevelTracedModule",
    "TracerWarning",
    "annotate",
    "is_scripting",
    "is_tracing",
    "script",
    "trace",
    "trace_module",
]

script = script_method = export = ignore = unused = interface = _unchanged
script_if_tracing = _script_if_tracing = _overload = _overload_method = _unchanged
is_scripting = onednn_fusion_enabled = _never
enable_onednn_fusion = set_fusion_strategy = _nothing
fuser = optimized_execution = strict_fusion = _Block


def annotate(the_type: Any, the_value: _T) -> _T:
    """Returns the value."""
    return the_value


class Attribute(NamedTuple):
    """A value with its type. Scripting would unwrap it."""

    value: Any
    type: Any


class Future(Generic[_T]):
    """The result of `fork`, which is there at once."""

    def __init__(self, value: _T) -> None:
        self._value = value

    def wait(self) -> _T:
        """Returns the result."""
        return self._value


def fork(func: Callable[..., _T], *args: Any, **kwargs: Any) -> Future[_T]:
    """Calls a function now, as PyTorch does outside scripts."""
    return Future(func(*args, **kwargs))


def wait(future: Future[_T]) -> _T:
    """Returns the result of `fork`."""
    return future.wait()


def _is_instance(obj: Any, target_type: Any) -> bool:
    """`isinstance` that looks into containers, for types such as `list[Tensor]`."""
    origin, inner = get_origin(target_type), get_args(target_type)
    if type(target_type) is tuple or origin in (Union, UnionType):
        return any(_is_instance(obj, each) for each in inner or target_type)
    if not builtins.isinstance(obj, origin or target_type):
        return False
    if origin is tuple and inner and inner[-1] is not ...:
        return len(obj) == len(inner) and all(map(_is_instance, obj, inner))
    columns = (obj, obj.values()) if origin is dict else (obj,)
    return all(_is_instance(item, kind) for column, kind in zip(columns, inner) for item in column)


isinstance = _is_instance


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
