"""A graph as Python source. Only checked identifiers and the reprs of plain values are written into it: every other
object reaches the code as a global."""

from __future__ import annotations

import builtins
import dataclasses
import keyword
import math
import operator
import re
import sys
from collections.abc import Iterable
from typing import Any

from tallow import _types
from tallow._alias import names
from tallow.fx.node import Node, _get_qualified_name, _name_of

BINARY = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@",
    "and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNARY = {"neg": "-", "pos": "+", "invert": "~"}

_FORMS = (
    {getattr(operator, name): f"{{}} {sign} {{}}" for name, sign in (BINARY | COMPARISONS).items()}
    | {getattr(operator, name): f"{sign}{{}}" for name, sign in UNARY.items()}
    | {operator.getitem: "{}[{}]"}
)
_RESERVED = {*keyword.kwlist, *vars(builtins), "self", "torch", "forward"}


def is_identifier(text: object) -> bool:
    return type(text) is str and text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


class Namespace:
    """Hands out identifiers, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: dict[str, int] = {}

    def create_name(self, candidate: str) -> str:
        name = re.sub(r"^(?=\d|$)|\W+", "_", candidate, flags=re.ASCII)
        stem = re.sub(r"(?<=.)_\d+$", "", name)
        while name in self._taken or name in _RESERVED:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


@dataclasses.dataclass
class PythonCode:
    """The source of `forward`, the globals that it needs, and which of those a tracer must not look into."""

    src: str
    globals: dict[str, Any]
    wrapped: set[str]


def _is_at(path: str, value: object) -> bool:
    root, *rest = path.split(".")
    found: Any = sys.modules[names.native_name(root)]
    for name in rest:
        found = getattr(found, name, None)
    return found is value


class Writer:
    """Writes one function."""

    def __init__(self, nodes: list[Node], root: str) -> None:
        if strays := [name for name in (root, *(node.name for node in nodes)) if not is_identifier(name)]:
            raise ValueError(f"{strays[0]!r} cannot be the name of a variable")
        self.nodes, self.root = nodes, root
        self.inputs = [node for node in nodes if node.op == "placeholder"]
        self.parameters = {node: self.parameter_name(node) for node in self.inputs}
        self.namespace = Namespace([root, *(node.name for node in nodes), *self.parameters.values()])
        self.code = PythonCode("", {"torch": sys.modules["tallow"]}, set())
        self.known: dict[int, str] = {}

    def parameter_name(self, node: Node) -> str:
        """The program's own name, so that callers can use it as a keyword."""
        name: str = node.target.lstrip("*")
        is_shared = any(other is not node and name in (other.name, other.target) for other in self.inputs)
        return name if is_identifier(name) and not is_shared and name not in (self.root, "torch") else node.name

    def reference(self, value: Any) -> str:
        if id(value) not in self.known:
            name, path = _name_of(value), _get_qualified_name(value) if callable(value) else ""
            if path.startswith("torch.") and all(map(is_identifier, path.split("."))) and _is_at(path, value):
                self.known[id(value)] = path
                return path
            if vars(builtins).get(name) is not value or name in self.parameters.values():
                name = self.namespace.create_name(name)
            self.known[id(value)], self.code.globals[name] = name, value
        return self.known[id(value)]

    def value(self, item: Any) -> str:
        kind = type(item)
        if isinstance(item, Node):
            return item.name
        if item is None or kind in (bool, int, str, bytes) or (kind is float and math.isfinite(item)):
            return repr(item)
        if item is ...:
            return "..."
        if kind in (_types.dtype, _types.memory_format):
            return repr(item)
        if kind is slice:
            return self.call(self.reference(slice), (item.start, item.stop, item.step), {})
        if isinstance(item, dict):
            return "{" + ", ".join(f"{self.value(key)}: {self.value(each)}" for key, each in item.items()) + "}"
        if isinstance(item, tuple) and hasattr(item, "_make"):
            return self.call(self.reference(kind), item, {})
        if isinstance(item, (list, tuple)):
            items = ", ".join(map(self.value, item))
            return f"[{items}]" if isinstance(item, list) else f"({items}{',' * (len(item) == 1)})"
        return self.reference(item)

    def operand(self, item: Any) -> str:
        text = self.value(item)
        return f"({text})" if text.startswith("-") else text

    def attribute(self, owner: str, path: Iterable[str]) -> str:
        for name in path:
            owner = f"{owner}.{name}" if is_identifier(name) else f"{self.reference(getattr)}({owner}, {str(name)!r})"
        return owner

    def call(self, function: str, args: Iterable[Any], kwargs: dict[str, Any]) -> str:
        keywords = (
            f"{key} = {self.value(item)}" if is_identifier(key) else f"**{self.value({key: item})}"
            for key, item in kwargs.items()
        )
        return f"{function}({', '.join([*map(self.value, args), *keywords])})"

    def expression(self, node: Node) -> str:
        target, args, kwargs = node.target, node.args, node.kwargs
        if node.op in ("get_attr", "call_module"):
            member = self.attribute(self.root, target.split(".") if target else ())
            return member if node.op == "get_attr" else self.call(member, args, kwargs)
        if node.op == "call_method":
            return self.call(self.attribute(self.receiver(args[0]), [target]), args[1:], kwargs)
        if target is getattr and len(args) == 2 and isinstance(args[1], str):
            return self.attribute(self.receiver(args[0]), args[1:])
        if target in _FORMS and _FORMS[target].count("{}") == len(args):
            return _FORMS[target].format(*map(self.operand, args))
        function = self.reference(target)
        if node.meta.get("is_wrapped") and function in self.code.globals:
            self.code.wrapped.add(function)
        return self.call(function, args, kwargs)

    def receiver(self, item: Any) -> str:
        return item.name if isinstance(item, Node) else f"({self.value(item)})"

    def signature(self) -> str:
        parts, has_default, has_star = [self.root], False, False
        for node, name in self.parameters.items():
            stars = "*" * min(len(node.target) - len(node.target.lstrip("*")), 2)
            if has_default and not (has_star or stars or node.args):
                parts.append("*")
                has_star = True
            parts.append(stars + name + (f" = {self.value(node.args[0])}" if node.args else ""))
            has_default, has_star = has_default or bool(node.args), has_star or bool(stars)
        return ", ".join(parts)

    def write(self) -> PythonCode:
        lines = [f"{node.name} = {name}" for node, name in self.parameters.items() if name != node.name]
        last_user = {used: node for node in self.nodes for used in node.all_input_nodes}
        for node in self.nodes:
            if node.op == "output":
                lines.append(f"return {self.value(node.args[0])}")
            elif node.op != "placeholder":
                dead = [used.name for used in node.all_input_nodes if last_user[used] is node]
                dead += [] if node.users else [node.name]
                release = f";  {' = '.join(dead)} = None" if dead else ""  # frees memory, and lets ops fuse
                lines.append(f"{node.name} = {self.expression(node)}{release}")
        self.code.src = f"def forward({self.signature()}):\n" + "".join(f"    {line}\n" for line in lines or ["pass"])
        return self.code
