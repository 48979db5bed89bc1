"""Named ops of users' own, which are then found in `ops`.

A kernel is registered for a key: a device ("CPU", "CUDA", "Meta"), any device ("CompositeExplicitAutograd"), a formula
of other ops ("CompositeImplicitAutograd"), "Autograd" or "AutocastCUDA". Keys of what Tallow lacks are never reached.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tallow import _core, _unbuilt
from tallow.library import _registry
from tallow.library._opcheck import opcheck
from tallow.library._registry import ANY_DEVICE, COMPOSITE, DEVICE_KEYS, OpOverload
from tallow.library._schema import FunctionSchema, infer_schema

__all__ = [
    "CustomOpDef", "Library", "custom_op", "define", "fallthrough_kernel", "get_kernel", "impl", "impl_abstract",
    "infer_schema", "opcheck", "register_autocast", "register_autograd", "register_fake", "register_kernel",
    "register_vmap",
]  # fmt: skip

_Function = Callable[..., Any]
_Devices = str | Iterable[str] | None
_SPELLINGS = {"": COMPOSITE, "default": ANY_DEVICE, "CompositeExplicitAutogradNonFunctional": ANY_DEVICE} | DEVICE_KEYS
_REACHED = {
    COMPOSITE,
    ANY_DEVICE,
    "CPU",
    "CUDA",
    "Autograd",
    "AutogradCPU",
    "AutogradCUDA",
    "AutocastCPU",
    "AutocastCUDA",
}


def fallthrough_kernel() -> None:
    """Registered for a key, it stands for no kernel there."""
    raise NotImplementedError("fallthrough_kernel() is only for registering")


def _set_kernel(op: OpOverload, key: str, function: _Function) -> None:
    op._set_kernel(_SPELLINGS.get(key, key), None if function is fallthrough_kernel else function)


class Library:
    """Defines ops in a namespace ("DEF", "FRAGMENT"), or gives kernels to those that are there ("IMPL")."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            raise ValueError(f"a library's kind must be 'DEF', 'FRAGMENT' or 'IMPL', not {kind!r}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._defined: list[OpOverload] = []

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Defines an op, and returns its name. The other arguments only inform a compiler."""
        op = _registry.define(FunctionSchema(schema, self.ns))
        op.tags = tuple(tags) if isinstance(tags, (list, tuple)) else (tags,)
        self._defined.append(op)
        return op.name().partition("::")[2]

    def impl(
        self,
        op_name: Any,
        fn: _Function,
        dispatch_key: str = "",
        *,
        with_keyset: bool = False,
        allow_override: bool = False,
    ) -> None:
        """Registers a kernel, by default for the library's key."""
        key, name = dispatch_key or self.dispatch_key, op_name if isinstance(op_name, str) else op_name.name()
        name = name if "::" in name else f"{self.ns}::{name}"
        if _SPELLINGS.get(key, key) not in _REACHED and name.startswith("aten::"):
            return
        if with_keyset or name.startswith("aten::"):
            _unbuilt.refuse("a dispatcher, so no kernel can take a key set, or the place of a built-in op")
        op = _registry.find(name)
        if _SPELLINGS.get(key, key) in op._kernels and not allow_override:
            raise RuntimeError(f"{op.name()} has a kernel for {key!r} already")
        _set_kernel(op, key, fn)

    def _destroy(self) -> None:
        while self._defined:
            _registry.forget(self._defined.pop())


@contextlib.contextmanager
def _scoped_library(ns: str, kind: str, dispatch_key: str = "") -> Iterator[Library]:
    library = Library(ns, kind, dispatch_key)
    try:
        yield library
    finally:
        library._destroy()


def _find(op: Any) -> OpOverload:
    return _registry.find(op) if isinstance(op, str) else getattr(op, "_opoverload", op)


def _registering(function: _Function | None, register: Callable[[_Function], object]) -> Any:
    """Registers a function and returns it; without one, gives a decorator that does."""

    def decorate(given: _Function) -> _Function:
        register(given)
        return given

    return decorate(function) if function else decorate


def _keys(devices: _Devices) -> list[str]:
    return [devices] if isinstance(devices, str) else list(devices or [ANY_DEVICE])


def define(qualname: str | Library, schema: str, *, lib: Library | None = None, tags: Any = ()) -> Any:
    """Defines the op "space::name". Given a library instead, it is a decorator for a formula of other ops."""
    if isinstance(qualname, Library):
        return _registering(None, lambda function: qualname.impl(qualname.define(schema), function))
    space, _, name = qualname.partition("::")
    return (lib or Library(space, "FRAGMENT")).define(name + schema, tags=tags) and None


def impl(qualname: str | Library, types: _Devices, func: Any = None, *, lib: Library | None = None) -> Any:
    """Registers a kernel for kinds of device, or keys. It also takes a library, an op's name and a key."""
    if isinstance(qualname, Library):
        return _registering(None, lambda function: qualname.impl(types, function, func or ""))
    library = lib or Library(qualname.partition("::")[0], "FRAGMENT")

    def register(function: _Function) -> None:
        for key in _keys(types):
            library.impl(qualname, function, key)

    return _registering(func, register)


def register_kernel(op: Any, device_types: _Devices, func: _Function | None = None, /, *, lib: object = None) -> Any:
    """Registers an op's kernel for kinds of device; None means all."""

    def register(function: _Function) -> None:
        for key in _keys(device_types):
            _set_kernel(_find(op), key, function)

    return _registering(func, register)


def register_fake(
    op: Any, func: _Function | None = None, *, lib: object = None, allow_override: bool = True, _stacklevel: int = 1
) -> Any:
    """Registers the rule for an op's shapes, which is its kernel for `meta`."""
    return register_kernel(op, "meta", func)


impl_abstract = register_fake


def register_autograd(
    op: Any, backward: _Function, *, setup_context: _Function | None = None, lib: object = None
) -> None:
    """Gives an op its gradient, written as for a `Function`."""
    found = _find(op)
    if found._schema.is_mutable:
        raise RuntimeError(f"{found.name()} writes an argument, so it can have no gradient")
    found._backward, found._setup_context = backward, setup_context


def register_autocast(op: Any, device_type: str, cast_inputs: _core.dtype, /, *, lib: object = None) -> None:
    """Under autocast, has an op's floats cast to a dtype."""
    _set_kernel(
        _find(op), f"Autocast{DEVICE_KEYS[device_type]}", _registry.autocast_kernel(_find(op), device_type, cast_inputs)
    )


def register_vmap(op: Any, func: _Function | None = None, /, *, lib: object = None) -> Any:
    """Takes a faster way to map an op. It is only a hint: `vmap` goes through the ops of the kernel."""
    return _registering(func, lambda function: _find(op))


def get_kernel(op: Any, dispatch_key: str) -> _Function:
    """The kernel that an op has for a key."""
    kernels = _find(op)._kernels
    kernel = (
        kernels.get(_SPELLINGS.get(dispatch_key, dispatch_key)) or kernels.get(ANY_DEVICE) or kernels.get(COMPOSITE)
    )
    if kernel is None:
        raise RuntimeError(f"{_find(op).name()} has no kernel for {dispatch_key!r}")
    return kernel


class CustomOpDef:
    """An op that `custom_op` made. Its methods are the functions of this module, for this op."""

    def __init__(
        self, name: str, function: _Function, mutates: bool, device_types: list[str], schema: str = ""
    ) -> None:
        functools.update_wrapper(self, function)
        schema = schema or infer_schema(function, mutates_args="unknown" if mutates else ())
        self.default = self._opoverload = _registry.define(FunctionSchema(name + schema), replaces=True)
        register_kernel(self, device_types, function)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._opoverload(*args, **keywords)

    def register_kernel(self, device_types: _Devices, fn: _Function | None = None, /) -> Any:
        """Registers a kernel for kinds of device."""
        return register_kernel(self, device_types, fn)

    def register_fake(self, function: _Function) -> Any:
        """Registers the rule for shapes."""
        return register_fake(self, function)

    def register_autograd(self, backward: _Function, *, setup_context: _Function | None = None) -> None:
        """Gives the op its gradient."""
        register_autograd(self, backward, setup_context=setup_context)

    def register_autocast(self, device_type: str, cast_inputs: _core.dtype) -> None:
        """Under autocast, has the op's floats cast to a dtype."""
        register_autocast(self, device_type, cast_inputs)

    def register_vmap(self, func: _Function | None = None) -> Any:
        """Takes a faster way to map the op, as a hint."""
        return register_vmap(self, func)


def _lenient_schema(function: _Function, mutates_args: str | Iterable[str]) -> str:
    """A function whose annotations give no schema takes any values."""
    with contextlib.suppress(ValueError, NameError):
        return infer_schema(function, mutates_args=mutates_args)
    parts: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        parts += ["*"] * (parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts)
        default = f"={parameter.default!r}" * (parameter.default is not parameter.empty)
        parts.append(f"Any{'(a!)' * (mutates_args == 'unknown' or name in mutates_args)} {name}{default}")
    return f"({', '.join(parts)}) -> {'()' if mutates_args else 'Any'}"


def custom_op(
    name: str,
    fn: _Function | None = None,
    *,
    mutates_args: str | Iterable[str],
    device_types: _Devices = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Makes a function the op "space::name". Its annotations stand in for a schema. Tags only inform a compiler."""
    if fn is None:
        return functools.partial(custom_op, name, mutates_args=mutates_args, device_types=device_types, schema=schema)
    if "::" not in name:
        raise ValueError(f"custom_op: a name must have the form 'space::name', not {name!r}")
    return CustomOpDef(name, fn, bool(mutates_args), _keys(device_types), schema or _lenient_schema(fn, mutates_args))
