"""Asks the installed Tallow about a name, so that no second list of what is built can fall behind."""

from __future__ import annotations

import functools
import importlib
import inspect
from types import FunctionType, ModuleType

from tallow import _unbuilt
from tallow._alias.names import native_name
from tallow.cli.check.uses import Use

# Tensor lacks these, but they are far more often methods of something else.
_COMMON_METHODS = ("index", "indices", "values")
_ABSENT, _NOT_BUILT = "is not in Tallow", "is not built"


def _only_refuses(value: object) -> bool:
    if isinstance(value, FunctionType):
        return str(value.__annotations__.get("return")).endswith("NoReturn")
    return isinstance(value, (_unbuilt._Missing, _unbuilt.Unlisted))


def _member(owner: object, dotted: str) -> object:
    try:
        return getattr(owner, dotted.rpartition(".")[2])
    except AttributeError:
        if not isinstance(owner, ModuleType):
            raise
        return importlib.import_module(native_name(dotted))


@functools.cache
def _resolve(name: str) -> tuple[object, str | None]:
    """Returns the object, or None where that would take running something; and what is wrong with the name."""
    dotted, *rest = name.split(".")
    value: object = importlib.import_module(native_name(dotted))
    for part in rest:
        if not isinstance(value, (ModuleType, type)):
            return None, None
        dotted += f".{part}"
        try:
            value = _member(value, dotted)
        except Exception as error:
            is_ours = isinstance(error, ImportError) and native_name(error.name or "").startswith("tallow")
            if not (is_ours or isinstance(error, AttributeError)):
                return None, None  # Tallow has it, but another package that it needs is absent or broken
            return None, _NOT_BUILT if _only_refuses(value) else _ABSENT
    is_empty = "._" not in name and name.removeprefix("torch.") in _unbuilt.MODULES.split()
    return value, _NOT_BUILT if is_empty or _only_refuses(value) else None


def _unknown_keywords(value: object, keywords: tuple[str, ...]) -> list[str]:
    """Functions in C have several forms, of which a signature shows one; they are not asked."""
    if not isinstance(value.__init__ if isinstance(value, type) else value, FunctionType):  # type: ignore[misc]
        return []
    parameters = inspect.signature(value).parameters  # type: ignore[arg-type]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return [] if takes_any else [keyword for keyword in keywords if keyword not in parameters]


def of(use: Use) -> tuple[str, str] | None:
    """Returns what is lacking in a use, and in what way."""
    value, reason = _resolve(use.name)
    if use.is_guess:
        is_lacking = reason == _NOT_BUILT and use.name.rpartition(".")[2] not in _COMMON_METHODS
        return (use.name, _NOT_BUILT) if is_lacking else None
    if reason and not (use.is_mention and reason == _NOT_BUILT):
        return use.name, reason
    if use.keywords and (unknown := _unknown_keywords(value, use.keywords)):
        return use.name, f"does not take {', '.join(unknown)}"
    return None
