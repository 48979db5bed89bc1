"""Finds, in a program's syntax, the names that it takes from torch, torchvision and torchtext."""

from __future__ import annotations

import ast
import json
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tallow._alias.names import PACKAGES, torch_name

_CAUGHT = {"ImportError", "ModuleNotFoundError", "AttributeError", "NotImplementedError", "RuntimeError"}
_CAUGHT |= {"TypeError", "Exception", "BaseException"}
_QUESTION = re.compile(r"\b(hasattr|TYPE_CHECKING|is_\w*available|is_built|is_scripting)\b|version", re.IGNORECASE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Use(NamedTuple):
    """A dotted name, such as torch.nn.Linear, at a place."""

    name: str
    cell: int
    line: int
    is_guarded: bool  # in a `try` that would catch its failure, or under an `if` that asks what there is
    keywords: tuple[str, ...] = ()  # of the call, if it is called
    is_guess: bool = False  # a method of something that may or may not be a tensor
    is_mention: bool = False  # in an annotation or in `isinstance`, where what is not built does no harm


def _bound_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that are local to a function's body, other than by import."""
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, _Function | _Comprehension | ast.ClassDef):
            yield from _bound_in(ast.iter_child_nodes(node))


class _Reader(ast.NodeVisitor):
    """Follows imports and plain assignments through the scopes. Functions are read last, as they run last."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.patched: set[str] = set()  # what the program itself adds to torch
        self._names: ChainMap[str, str | None] = ChainMap()
        self._functions: list[tuple[_Function, ChainMap[str, str | None], int, bool]] = []
        self._classes, self._is_guarded, self.cell = 0, False, 0

    def _note(self, name: str, node: ast.stmt | ast.expr | ast.alias) -> None:
        self.uses.append(Use(name, self.cell, node.lineno, self._is_guarded))

    def _dotted(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            return (owner := self._dotted(node.value)) and f"{owner}.{node.attr}"
        return self._names.get(node.id) if isinstance(node, ast.Name) else None

    def _visit_all(self, nodes: Iterable[ast.AST | None], is_guarded: bool = False) -> None:
        before, self._is_guarded = self._is_guarded, self._is_guarded or is_guarded
        for node in filter(None, nodes):
            self.visit(node)
        self._is_guarded = before

    def _mention(self, node: ast.AST | None) -> None:
        start = len(self.uses)
        self._visit_all([node])
        self.uses[start:] = [use._replace(is_mention=True) for use in self.uses[start:]]

    def _import(self, name: str, node: ast.alias, bound: str, meaning: str) -> None:
        if torch_name(name).partition(".")[0] in PACKAGES:
            self._note(torch_name(name), node)
            self._names[bound] = torch_name(meaning)
        else:
            self._names[bound] = None

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self._import(alias.name, alias, alias.asname or top, alias.name if alias.asname else top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            name = f"{'.' * node.level}{node.module}.{alias.name}".removesuffix(".*")
            self._import(name, alias, alias.asname or alias.name, name)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            # `except ImportError: fx = None` does not end what the name stands for.
            self._names[node.id] = self._names.get(node.id) if self._is_guarded else None
        elif name := self._dotted(node):
            self._note(name, node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        name = self._dotted(node)
        if name and isinstance(node.ctx, ast.Load):
            return self._note(name, node)
        self.patched.update([name] if name else [])
        self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        keywords = tuple(keyword.arg for keyword in node.keywords if keyword.arg)
        if name := self._dotted(node.func):
            self.uses.append(Use(name, self.cell, node.lineno, self._is_guarded, keywords=keywords))
        elif isinstance(node.func, ast.Attribute):
            line = node.func.end_lineno or node.lineno
            self.uses.append(Use(f"torch.Tensor.{node.func.attr}", self.cell, line, self._is_guarded, is_guess=True))
        if isinstance(node.func, ast.Name) and node.func.id in ("isinstance", "issubclass") and len(node.args) == 2:
            self.visit(node.args[0])
            return self._mention(node.args[1])
        self._visit_all([None if name else node.func, *node.args, *node.keywords])

    def visit_arg(self, node: ast.arg) -> None:
        self._mention(node.annotation)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._mention(node.annotation)
        self._visit_all([node.value, node.target])

    def visit_Assign(self, node: ast.Assign) -> None:
        meaning = self._dotted(node.value)
        self._visit_all([node.value, *node.targets])
        self._names.update({target.id: meaning for target in node.targets if isinstance(target, ast.Name) and meaning})

    def visit_Try(self, node: ast.Try) -> None:
        kinds = " ".join(ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers)
        is_guarded = bool(_CAUGHT & set(re.findall(r"\w+", kinds)))
        self._visit_all([*node.body, *node.handlers, *node.orelse], is_guarded)
        self._visit_all(node.finalbody)

    def visit_If(self, node: ast.If | ast.IfExp | ast.BoolOp) -> None:
        """Tallow has a GPU back end and `distributed`, so to ask after those guards nothing."""
        test = ast.unparse(node.values[0] if isinstance(node, ast.BoolOp) else node.test)
        test = re.sub(r"\b(cuda|dist|distributed)\.is_available", "", test)
        self._visit_all(ast.iter_child_nodes(node), bool(_QUESTION.search(test)))

    visit_IfExp = visit_BoolOp = visit_If

    def visit_FunctionDef(self, node: _Function) -> None:
        self._visit_all([*getattr(node, "decorator_list", []), node.args])
        self._mention(getattr(node, "returns", None))
        self._names[getattr(node, "name", "")] = None
        outer = ChainMap(*self._names.maps[self._classes :])  # a method does not see its class's names
        self._functions.append((node, outer, self.cell, self._is_guarded))

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        self._names, self._classes = self._names.new_child(), self._classes + 1
        self._visit_all(node.body)
        self._names, self._classes = self._names.parents, self._classes - 1
        self._names[node.name] = None

    def visit_ListComp(self, node: _Comprehension) -> None:
        self._names = self._names.new_child(dict.fromkeys(_bound_in(loop.target for loop in node.generators)))
        self.generic_visit(node)
        self._names = self._names.parents

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def read_functions(self) -> None:
        """Those that it meets on the way join the list."""
        for node, outer, self.cell, self._is_guarded in self._functions:  # noqa: B020
            body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
            parameters = (each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg))
            self._names = outer.new_child(dict.fromkeys([*parameters, *_bound_in(body)]))
            self._visit_all(body)


def _parse_cell(source: str, number: int) -> ast.Module:
    """IPython's own lines are blanked, if the cell is not Python as it stands."""
    try:
        return ast.parse(source)
    except SyntaxError:
        is_other_language = re.match(r"\s*%%(?!time|capture|prun)", source)
        plain = re.sub(r"(?m)^([ \t]*)((\w+ *= *)?[%!?](.*\\\n)*.*|[\w.]+\?+ *)$", _blank, source)
        return ast.parse("" if is_other_language else plain, f"cell {number}")


def _blank(match: re.Match[str]) -> str:
    return f"{match[1]}pass" + "\n" * match[0].count("\n")


def _trees(file: Path) -> dict[int, ast.Module]:
    if file.suffix != ".ipynb":
        return {0: ast.parse(file.read_bytes(), file.name)}
    try:
        cells = enumerate(json.loads(file.read_bytes())["cells"], start=1)
        return {n: _parse_cell("".join(cell["source"]), n) for n, cell in cells if cell["cell_type"] == "code"}
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None


def read(file: Path) -> list[Use]:
    """Raises OSError, SyntaxError or ValueError for a file that is not a program."""
    reader = _Reader()
    for reader.cell, tree in _trees(file).items():
        reader.visit(tree)
    reader.read_functions()
    patched = tuple(f"{name}." for name in reader.patched)
    return [use for use in reader.uses if not f"{use.name}.".startswith(patched)]
