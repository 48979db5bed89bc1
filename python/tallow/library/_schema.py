"""An op's schema, such as `scale(Tensor(a!) x, float by=2.0, *, int[] dims=[]) -> Tensor`."""

from __future__ import annotations

import ast
import collections.abc
import inspect
import re
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tallow import _types
from tallow._C import Tensor

_WHOLE = re.compile(r"\s*(?:(\w+)::)?(\w*)(?:\.(\w+))?\s*\((.*?)\)\s*->\s*(.+?)\s*", re.DOTALL)
_ARGUMENT = re.compile(r"(?P<type>[\w.]+(?:\(.*?\))?[\[\]\d?!]*)\s*(?P<name>\w*)\s*(?:=\s*(?P<default>.+))?", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^\[]*\])")


@dataclass(frozen=True)
class Argument:
    """One parameter, or one result."""

    name: str
    type: str
    default_value: Any = inspect.Parameter.empty
    kwarg_only: bool = False

    @property
    def is_write(self) -> bool:
        """Whether the op changes it in place."""
        return "!" in self.type

    def has_default_value(self) -> bool:
        """Whether a call may leave it out."""
        return self.default_value is not inspect.Parameter.empty


def _default(text: str | None) -> Any:
    if text is None:
        return inspect.Parameter.empty
    constant = _types.DTYPES.get(text.removeprefix("torch.")) or getattr(_types, text, None)
    return constant or ast.literal_eval(text)


def _arguments(text: str) -> list[Argument]:
    found, is_named = [], False
    for part in filter(None, map(str.strip, _OUTER_COMMA.split(text))):
        if part == "*":
            is_named = True
        elif match := _ARGUMENT.fullmatch(part):
            found.append(Argument(match["name"], match["type"], _default(match["default"]), is_named))
        else:
            raise RuntimeError(f"cannot read {part!r} in an op's schema")
    return found


class FunctionSchema:
    """A schema that has been read. Its name has the form `space::name`."""

    def __init__(self, text: str, space: str = "") -> None:
        match = _WHOLE.fullmatch(text)
        if not match or space not in ("", match[1] or space):
            raise RuntimeError(f"{text!r} is not the schema of an op in the namespace {space!r}")
        self.name, self.overload_name = f"{match[1] or space}::{match[2]}", match[3] or ""
        self.arguments = _arguments(match[4])
        self.returns = _arguments(match[5][1:-1] if match[5].startswith("(") else match[5])
        self.is_mutable = any(argument.is_write for argument in self.arguments)
        self._text = f"({match[4]}) -> {match[5]}"

    def __str__(self) -> str:
        return f"{self.name}{'.' * bool(self.overload_name)}{self.overload_name}{self._text}"

    def bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """A call's values for the positional parameters and for the others, with the defaults."""
        names = [argument.name for argument in self.arguments if not argument.kwarg_only]
        left = {argument.name for argument in self.arguments}.difference(names[: len(args)])
        if len(args) > len(names) or not left.issuperset(keywords):
            raise RuntimeError(f"{self} cannot take {len(args)} arguments and the keywords {list(keywords)}")
        values = dict(zip(names, args)) | keywords
        for argument in self.arguments:
            value = values.setdefault(argument.name, argument.default_value)
            if value is inspect.Parameter.empty:
                raise RuntimeError(f"{self} is missing a value for its argument {argument.name!r}")
            kind = re.sub(r"\(.*\)|!", "", argument.type)
            if (kind == "Tensor") != isinstance(value, Tensor) and kind in ("Tensor", "str", "bool"):
                raise RuntimeError(f"{self} expected {kind} for {argument.name!r}, but got {type(value).__name__}")
        named = {argument.name: values[argument.name] for argument in self.arguments if argument.kwarg_only}
        return [values[name] for name in names], named


_NAMES = {
    Tensor: "Tensor", int: "SymInt", float: "float", bool: "bool", str: "str", _types.dtype: "ScalarType",
    _types.device: "Device",
}  # fmt: skip


def _spelled(hint: Any, what: str) -> str:
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        kinds = [kind for kind in inner if kind is not type(None)]
        is_number = set(kinds) <= {int, float, bool} and len(kinds) > 1
        if is_number or len(kinds) == 1:
            return ("Scalar" if is_number else _spelled(kinds[0], what)) + "?" * (len(kinds) < len(inner))
    if origin in (list, collections.abc.Sequence) and inner:
        return f"{_spelled(inner[0], what)}[]"
    if hint not in _NAMES:
        raise ValueError(f"infer_schema: {what} needs the annotation of a type that an op can take, not {hint}")
    return _NAMES[hint]


def infer_schema(
    prototype_function: Callable[..., Any], /, *, mutates_args: str | Iterable[str], op_name: str | None = None
) -> str:
    """The schema that a function's annotations give. `mutates_args` names what it writes, or is "unknown"."""
    signature, parts = inspect.signature(prototype_function, eval_str=True), []
    if mutates_args != "unknown" and not set(mutates_args := tuple(mutates_args)) <= set(signature.parameters):
        raise ValueError(f"infer_schema: not all of {mutates_args} are parameters of the function")
    for number, (name, parameter) in enumerate(signature.parameters.items()):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        kind, default = _spelled(parameter.annotation, f"the parameter {name!r}"), parameter.default
        if mutates_args == "unknown" or name in mutates_args:
            kind = kind.replace("Tensor", f"Tensor(a{number}!)")
        shown = str(default).removeprefix("torch.") if isinstance(default, _types.dtype) else repr(default)
        parts.append(f"{kind} {name}" + f"={shown}" * (default is not parameter.empty))
    result = signature.return_annotation
    if result is None or typing.get_origin(result) is tuple:
        returns = f"({', '.join(_spelled(item, 'a result') for item in typing.get_args(result))})"
    else:
        returns = _spelled(result, "the result")
    return f"{op_name or ''}({', '.join(parts)}) -> {returns}"
