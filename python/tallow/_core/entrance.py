"""`__torch_function__`: a subclass of Tensor sees each op called on it, and by default results keep its class.

Functions that are written in Python show as the ops that they are made of.
"""

from __future__ import annotations

import contextlib
import functools
from _thread import _local
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tallow import _C
from tallow._C import Tensor

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]

_BINARY = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
_OPERATORS = [f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r", "i")]
_OPERATORS += [f"__{name}__" for name in "abs eq ge getitem gt invert le lt ne neg setitem".split()]  # noqa: SIM905
_state = _local()


@contextlib.contextmanager
def DisableTorchFunctionSubclass() -> Iterator[None]:
    """Inside the block, subclasses act as plain tensors."""
    before, _state.off = getattr(_state, "off", False), True
    try:
        yield
    finally:
        _state.off = before


def _overriders(values: Iterable[Any]) -> dict[type, Any]:
    """One value of each class that overrides ops, with subclasses before their bases."""
    found: dict[type, Any] = {}
    for value in () if getattr(_state, "off", False) else values:
        for item in value if isinstance(value, (list, tuple)) else (value,):
            hook = getattr(type(item), "__torch_function__", _C._disabled_torch_function_impl)
            if type(item) is not Tensor and hook is not _C._disabled_torch_function_impl:
                found.setdefault(type(item), item)
    return dict(sorted(found.items(), key=lambda entry: -sum(issubclass(entry[0], other) for other in found)))


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Whether one of the values overrides ops."""
    return bool(_overriders(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    """has_torch_function() of the arguments."""
    return has_torch_function(args)


has_torch_function_unary = has_torch_function_variadic


def is_tensor_like(inp: Any) -> bool:
    """Whether a value is a tensor, or overrides ops."""
    return hasattr(type(inp), "__torch_function__")


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Has the first of the values' classes that is willing make the call."""
    found = _overriders(relevant_args)
    for value in found.values():
        result = value.__torch_function__(public_api, tuple(found), args, kwargs)
        if result is not NotImplemented:
            return result
    raise TypeError(f"no __torch_function__ of {list(found)} implements {public_api.__name__}")


def _as_class(result: Any, cls: type[Tensor]) -> Any:
    if isinstance(result, (list, tuple)):
        return type(result)(_as_class(item, cls) for item in result)
    return result.as_subclass(cls) if isinstance(result, Tensor) and not isinstance(result, cls) else result


def _keep_class(cls: type[Tensor], function: Any, types: Iterable[type], args: Any, keywords: Any) -> Any:
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    with DisableTorchFunctionSubclass():
        return _as_class(function(*args, **keywords or {}), cls)


def _offer(name: str, is_method: bool, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Called for an argument that is of a subclass, or fits no signature. NotImplemented lets it go on."""
    values = (*args, *keywords.values())
    if not has_torch_function(values):
        return NotImplemented
    return handle_torch_function(getattr(Tensor if is_method else _C, name), values, *args, **keywords)


def _offered(operator: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(operator)
    def offer(*args: Any) -> Any:
        return handle_torch_function(operator, args, *args) if has_torch_function(args) else operator(*args)

    return offer


def _watch(cls: type[Tensor]) -> None:
    """Tensor's own operators look for no subclass, to stay quick. So each subclass gets ones that do."""
    for name in _OPERATORS:
        if hasattr(Tensor, name) and getattr(cls, name) is getattr(Tensor, name):
            setattr(cls, name, _offered(getattr(Tensor, name)))
    _C._watch_subclasses(_offer, Tensor)


vars(_C)["DisableTorchFunctionSubclass"] = DisableTorchFunctionSubclass
