"""Entering members in a module's three tables, and taking them out.

These are not methods, since models define private methods of their own under every likely name.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tallow.nn.modules import _hooks

if TYPE_CHECKING:
    from tallow.nn.modules.module import Module

_REGISTRATION_HOOKS = {
    "_parameters": _hooks._global_parameter_registration_hooks,
    "_buffers": _hooks._global_buffer_registration_hooks,
    "_modules": _hooks._global_module_registration_hooks,
}
TABLES = tuple(_REGISTRATION_HOOKS)


def check_value(module: Module, table: str, name: str, value: Any, kind: type) -> None:
    if table not in module.__dict__:
        raise AttributeError(f"cannot assign '{name}' before Module.__init__() has been called")
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"cannot assign a {type(value).__name__} to '{name}', which takes a {kind.__name__} or None")


def check_entry(module: Module, table: str, name: str, value: Any, kind: type) -> None:
    check_value(module, table, name, value, kind)
    if not isinstance(name, str):
        raise TypeError(f"the name of a module's member must be a string, got {name!r}")
    if not name or "." in name:
        raise KeyError(f"the name of a module's member cannot be empty or contain '.', got {name!r}")
    if name not in module.__dict__[table] and hasattr(module, name):
        raise KeyError(f"attribute '{name}' already exists")


def make_room(module: Module, table: str, name: str, value: Any, kind: type) -> None:
    """Frees a name from any other use. A name that is in the table already keeps its place in the order."""
    check_value(module, table, name, value, kind)
    module.__dict__.pop(name, None)
    if name not in module.__dict__[table]:
        forget(module, name)


def forget(module: Module, name: str) -> None:
    module.__dict__.pop(name, None)
    module._non_persistent_buffers_set.discard(name)
    for table in TABLES:
        module.__dict__[table].pop(name, None)


def enter(module: Module, table: str, name: str, value: Any) -> None:
    for hook in _REGISTRATION_HOOKS[table].values():
        if (answer := hook(module, name, value)) is not None:
            value = answer
    module.__dict__[table][name] = value
