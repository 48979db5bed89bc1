"""`__torch_function__`: a mode, or the class of an argument, sees each op as the public function that was called.

The results of a subclass of Tensor keep its class, unless it says otherwise.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, GetSetDescriptorType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from tallow._C import Tensor
from tallow._core import entrance
from tallow._core.entrance import DisableTorchFunctionSubclass as DisableTorchFunctionSubclass
from tallow._core.entrance import TorchFunctionMode as TorchFunctionMode

__all__ = [
    "enable_reentrant_dispatch", "get_ignored_functions", "get_overridable_functions", "get_testing_overrides",
    "handle_torch_function", "has_torch_function", "has_torch_function_unary", "has_torch_function_variadic",
    "is_tensor_like", "is_tensor_method_or_property", "redispatch_function", "resolve_name", "wrap_torch_function",
]  # fmt: skip

_Function = Callable[..., Any]

get_default_nowrap_functions = entrance.unwrapped_getters
_get_current_function_mode_stack = entrance.open_modes


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that lets every op pass."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*args, **kwargs or {})


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Whether a mode is open, or one of the values overrides ops."""
    return entrance.is_intercepted(relevant_args)


def has_torch_function_variadic(*args: Any) -> bool:
    """has_torch_function() of the arguments."""
    return entrance.is_intercepted(args)


has_torch_function_unary = has_torch_function_variadic


def is_tensor_like(inp: Any) -> bool:
    """Whether a value is a tensor, or overrides ops."""
    return hasattr(type(inp), "__torch_function__")


def handle_torch_function(public_api: _Function, relevant_args: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
    """Has the innermost mode make the call, or else the first of the values' classes that is willing."""
    result = entrance.offer(public_api, relevant_args, args, kwargs, False)
    if result is entrance._enter:
        raise TypeError(f"no implementation found for {public_api.__name__!r}: none of its arguments overrides ops")
    return result


def redispatch_function(func: _Function, types: Any, args: Iterable[Any], kwargs: dict[str, Any] | None) -> Any:
    """Calls an op past its interceptors, which still see the ops that it is written with."""
    return entrance.pass_through(func, args, kwargs)


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[[_Function], _Function]:
    """A decorator that lets a function be overridden by the values which `dispatcher` picks from its arguments."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def public(*args: Any, **kwargs: Any) -> Any:
            result = entrance.offer(public, dispatcher(*args, **kwargs), args, kwargs, False)
            return function(*args, **kwargs) if result is entrance._enter else result

        return public

    return decorate


def enable_reentrant_dispatch() -> contextlib.nullcontext[None]:
    """Does nothing: the code of an interceptor is always free to call ops."""
    return contextlib.nullcontext()


_MODULES = ("", ".functional", ".nn.functional", ".nn.init", ".linalg", ".fft", ".special")
_NATIVE = (BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType, GetSetDescriptorType, property)


@functools.cache
def _public_functions() -> dict[Any, tuple[Any, str, bool]]:
    """For each function, its module or class, its full name, and whether it is an op."""
    owners = {f"torch{path}": importlib.import_module(f"tallow{path}") for path in _MODULES} | {"torch.Tensor": Tensor}
    found: dict[Any, tuple[Any, str, bool]] = {}
    for path, owner in owners.items():
        for name, member in vars(owner).items():
            if isinstance(member, (property, GetSetDescriptorType)):
                found[member.__get__] = member, f"{path}.{name}.__get__", True
            elif inspect.isroutine(member) and not inspect.ismethod(member) and (name[0] != "_" or name[-2:] == "__"):
                is_op = isinstance(member, _NATIVE) or hasattr(member, "_is_entry")
                found.setdefault(member, (owner, f"{path}.{name}", is_op))
    return found


def get_overridable_functions() -> dict[Any, list[_Function]]:
    """The ops, by the module or class that has them."""
    by_owner = collections.defaultdict(list)
    for function, (owner, _, is_op) in _public_functions().items():
        if is_op:
            by_owner[owner].append(function)
    return by_owner


def get_ignored_functions() -> set[_Function]:
    """The public functions that are not ops."""
    return {function for function, (_, _, is_op) in _public_functions().items() if not is_op}


def get_testing_overrides() -> dict[_Function, _Function]:
    """For each op, a function that takes any arguments and gives -1."""
    return {op: lambda *args, **kwargs: -1 for ops in get_overridable_functions().values() for op in ops}


def resolve_name(f: _Function) -> str | None:
    """The full name of a function that an interceptor was given, such as 'torch.Tensor.add'."""
    return _public_functions().get(f, (None, getattr(f, "_qualified_name", None)))[1]


def is_tensor_method_or_property(func: _Function) -> bool:
    """Whether a function that an interceptor was given belongs to Tensor."""
    return (resolve_name(func) or "").startswith("torch.Tensor.")
