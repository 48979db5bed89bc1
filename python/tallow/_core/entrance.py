"""What stands at the entrance of every op: the open modes, innermost first, and then the classes of the arguments.

The extension asks `_enter` about its own ops, but only while a mode is open or an argument overrides ops. An op that is
written in Python asks through `entry`. Whoever takes a call sees the public function, and none of the ops inside it.
"""

from __future__ import annotations

import functools
import operator
from _thread import _local
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from types import FunctionType
from typing import Any, NoReturn, Self, TypeVar, cast

from tallow import _C
from tallow._C import Tensor

F = TypeVar("F", bound=Callable[..., Any])

_NO_OVERRIDE = _C._disabled_torch_function_impl


class _Thread(_local):
    def __init__(self) -> None:
        self.modes: list[TorchFunctionMode] = []
        self.dispatch_modes: list[object] = []
        self.classes_off = self.modes_off = False
        self.passing: object = None  # an op whose next call goes straight in


_thread = _Thread()


def push_mode(mode: TorchFunctionMode) -> None:
    _thread.modes.append(mode)
    _C._add_watchers(1, 0)


def pop_mode() -> TorchFunctionMode:
    mode = _thread.modes.pop()
    _C._add_watchers(-1, 0)
    return mode


def open_modes() -> list[TorchFunctionMode]:
    """This thread's, outermost first."""
    return [] if _thread.modes_off else list(_thread.modes)


def tell_of_lending(tensor: Tensor) -> None:
    """A function of an extension is given the tensor, and no mode will see what it does. A tracer must know."""
    for mode in open_modes():
        if lent := getattr(mode, "_lent_to_extension", None):
            with DisableTorchFunction():
                lent(tensor)


class TorchFunctionMode:
    """Inside its `with` block, `__torch_function__(func, types, args, kwargs)` gets every op of this thread.

    While that method runs the mode is off, so that it can call `func`.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        push_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        pop_mode()


class DisableTorchFunctionSubclass:
    """Inside the block, subclasses act as plain tensors."""

    _stops_modes = False

    def __enter__(self) -> None:
        self._before = _thread.classes_off, _thread.modes_off
        _thread.classes_off, _thread.modes_off = True, _thread.modes_off or self._stops_modes

    def __exit__(self, *exception: object) -> None:
        _thread.classes_off, _thread.modes_off = self._before


class DisableTorchFunction(DisableTorchFunctionSubclass):
    """Inside the block, modes are off too."""

    _stops_modes = True


def _spread(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, (list, tuple)) else (value,)


def _overriders(values: Iterable[Any]) -> dict[type, Any]:
    """One value of each class that overrides ops, from left to right, but with subclasses before their bases."""
    found: list[Any] = []
    for item in () if _thread.classes_off else _spread(values):
        kind = type(item)
        overrides = kind is not Tensor and getattr(kind, "__torch_function__", _NO_OVERRIDE) is not _NO_OVERRIDE
        if overrides and all(type(other) is not kind for other in found):
            place = next((i for i, other in enumerate(found) if issubclass(kind, type(other))), len(found))
            found.insert(place, item)
    return {type(item): item for item in found}


def is_intercepted(values: Iterable[Any]) -> bool:
    """Whether something would take an op on these values."""
    return bool(open_modes() or _overriders(values))


def _refuse_dispatch(kind: type, function: Any) -> NoReturn:
    raise NotImplementedError(
        f"Tallow does not have __torch_dispatch__, which {kind.__name__} defines and {function.__name__}() would call: "
        "there are no ATen ops below the public ones. __torch_function__ sees those"
    )


def push_dispatch_mode(mode: object) -> None:
    """Has the first op that would reach a mode of `__torch_dispatch__` raise."""
    _thread.dispatch_modes.append(mode)
    _C._add_watchers(1, 0)


def pop_dispatch_mode() -> None:
    _thread.dispatch_modes.pop()
    _C._add_watchers(-1, 0)


def offer(function: Any, values: Iterable[Any], args: tuple[Any, ...], keywords: dict[str, Any], computes: bool) -> Any:
    """Has the first interceptor that is willing make the call. Gives `_enter` itself if there is none."""
    values = tuple(values)
    classes = _overriders(values)
    is_declined = False
    if _thread.modes and not _thread.modes_off:
        mode = pop_mode()
        try:
            result = mode.__torch_function__(function, tuple(classes), args, keywords)
        finally:
            push_mode(mode)
        if result is not NotImplemented:
            return result
        is_declined = True
    for value in classes.values():
        result = value.__torch_function__(function, tuple(classes), args, keywords)
        if result is not NotImplemented:
            return result
    if classes or is_declined:
        name = getattr(function, "__name__", function)
        raise TypeError(f"no implementation found for {name!r} in the __torch_function__ of {[*classes]}")
    if computes and _thread.dispatch_modes:
        _refuse_dispatch(type(_thread.dispatch_modes[-1]), function)
    for item in _spread(values) if computes else ():
        if isinstance(item, Tensor) and type(item).__torch_dispatch__ is not _NO_OVERRIDE:  # type: ignore[attr-defined]
            _refuse_dispatch(type(item), function)
    return _enter


def _enter(function: Any, args: tuple[Any, ...], keywords: dict[str, Any], computes: bool) -> Any:
    if isinstance(function, str):
        function = operator.attrgetter(function)(Tensor)
    if _thread.passing == function:
        _thread.passing = None
        return _enter
    return offer(function, (*args, *keywords.values()), args, keywords, computes)


def pass_through(function: Callable[..., Any], args: Iterable[Any], keywords: dict[str, Any] | None) -> Any:
    """Calls an op without offering it to anything. The ops that it is written with are offered as usual."""
    _thread.passing = function
    try:
        return function(*args, **keywords or {})
    finally:
        _thread.passing = None


def call(public: Any, function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The entrance for an op that is an object: offers it, and else calls the function."""
    answer = _enter(public, args, keywords, False) if _C._is_watched(*args, **keywords) else _enter
    return function(*args, **keywords) if answer is _enter else answer


def entry(function: F) -> F:
    """Makes a function an op: modes, and the classes of its arguments, can take its calls."""
    is_watched = _C._is_watched

    @functools.wraps(function)
    def public(*args: Any, **keywords: Any) -> Any:
        if is_watched(*args, **keywords) and (answer := _enter(public, args, keywords, False)) is not _enter:
            return answer
        return function(*args, **keywords)

    vars(public)["_is_entry"] = True
    return cast("F", public)


def make_entries(namespace: MutableMapping[str, Any], names: Iterable[str]) -> None:
    """Applies `entry` to those of a module's names that are written in Python. Two names of one function stay one."""
    made: dict[object, Any] = {}
    for name in names:
        function = namespace[name]
        if isinstance(function, FunctionType) and not hasattr(function, "_is_entry"):
            public = namespace[name] = made.setdefault(function, entry(function))
            if "__name__" in namespace:  # pickle must find the entry, and not what it wraps
                public.__module__ = namespace["__name__"]
                if namespace.get(public.__qualname__) not in (function, public):
                    public.__name__ = public.__qualname__ = name


class Attribute(property):
    """A property of Tensor that is an op, and is offered as its own `__get__`."""

    def __get__(self, tensor: Any, owner: type | None = None) -> Any:
        return self if tensor is None else call(self.__get__, self.fget, (tensor,), {})  # type: ignore[arg-type]


# What subclasses of Tensor get.


def _as_class(result: Any, cls: type[Tensor]) -> Any:
    if isinstance(result, (list, tuple)) and any(isinstance(item, (Tensor, list, tuple)) for item in result):
        return type(result)(_as_class(item, cls) for item in result)
    return result.as_subclass(cls) if isinstance(result, Tensor) and not isinstance(result, cls) else result


def unwrapped_getters() -> set[Any]:
    """Those that give a tensor which already exists, and so keeps its own class."""
    return {vars(Tensor)[name].__get__ for name in ("_base", "grad")}


def keep_class(cls: type[Tensor], function: Any, types: Iterable[type], args: Any, keywords: Any) -> Any:
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    with DisableTorchFunctionSubclass():
        result = function(*args, **keywords or {})
        is_getter = isinstance(result, Tensor) and getattr(function, "__name__", "") == "__get__"
        return result if is_getter and function in unwrapped_getters() else _as_class(result, cls)


_C._set_handler(_enter)
Tensor.__torch_dispatch__ = _NO_OVERRIDE  # type: ignore[attr-defined]
vars(_C).update(
    DisableTorchFunction=DisableTorchFunction,
    DisableTorchFunctionSubclass=DisableTorchFunctionSubclass,
    _disabled_torch_dispatch_impl=_NO_OVERRIDE,
)
