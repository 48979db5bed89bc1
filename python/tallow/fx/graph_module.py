"""A module whose `forward` is generated from a graph."""

from __future__ import annotations

import copy
import functools
import linecache
import zlib
from collections.abc import Callable
from typing import Any, Self

from tallow._C import Tensor
from tallow.fx.graph import Graph
from tallow.fx.proxy import _as_leaf
from tallow.nn import Module, Parameter

__all__ = ["GraphModule"]


def _fetch(root: Any, target: str) -> Any:
    return functools.reduce(getattr, target.split(".") if target else (), root)


def _install(root: Module, target: str, value: Any, persistent: bool = True) -> None:
    """Puts a value at a dotted path, with empty modules on the way where there are none."""
    *path, name = target.split(".")
    for step in path:
        if getattr(root, step, None) is None:
            root.add_module(step, Module())
        root = getattr(root, step)
    if getattr(root, name, None) is value:
        return
    if isinstance(value, Tensor) and not isinstance(value, Parameter):
        root.register_buffer(name, value, persistent)
    else:
        setattr(root, name, value)


def _copy_member(source: Module, root: Module, target: str) -> None:
    path, _, name = target.rpartition(".")
    transient = getattr(_fetch(source, path), "_non_persistent_buffers_set", ())
    _install(root, target, _fetch(source, target), name not in transient)


def _compile(graph: Graph) -> tuple[Callable[..., Any], str]:
    code = graph.python_code("self")
    scope = code.globals | {name: _as_leaf(code.globals[name]) for name in code.wrapped}
    file = f"<graph {zlib.crc32(code.src.encode()):08x}>"
    linecache.cache[file] = len(code.src), None, code.src.splitlines(keepends=True), file  # for tracebacks
    exec(compile(code.src, file, "exec"), scope)
    return scope["forward"], code.src


def _blank(cls: type[GraphModule], name: str) -> GraphModule:
    module = cls.__new__(cls)
    type(module).__name__ = name
    return module


class GraphModule(Module):
    """Runs a graph, on the members of `root` that it names. `root` is a module, or a dict by dotted path.

    After editing `graph` in place, call `recompile()`.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Each instance has a class of its own, to hold its `forward`."""
        base = vars(cls).get("_shared_class", cls)
        own = type(base.__name__, (base,), {"_shared_class": base, "__module__": base.__module__})
        return object.__new__(own)

    def __init__(self, root: Module | dict[str, Any], graph: Graph, class_name: str = "GraphModule") -> None:
        super().__init__()
        type(self).__name__ = class_name
        targets = [node.target for node in graph.nodes if node.op in ("get_attr", "call_module")]
        if isinstance(root, Module):
            self.training = root.training
            for target in targets:
                _copy_member(root, self, target)
        else:
            for target in sorted(targets, key=lambda target: target.count(".")):
                if target not in root:
                    raise RuntimeError(f"the graph refers to {target}, which is not in the dict")
                _install(self, target, root[target])
        self.meta: dict[str, Any] = {}
        self.graph = graph

    @property
    def graph(self) -> Graph:
        """The graph. Assigning one recompiles."""
        return self._graph

    @graph.setter
    def graph(self, graph: Graph) -> None:
        self._graph, graph.owning_module = graph, self
        self.recompile()

    @property
    def code(self) -> str:
        """The source of `forward`."""
        return self._code

    def recompile(self) -> None:
        """Generates `forward` anew from the graph."""
        type(self).forward, self._code = _compile(self._graph)

    def add_submodule(self, target: str, m: Module) -> bool:
        """Puts a module at a dotted path, unless something on the way is no module. Says whether it did."""
        owner: Any = self
        for step in target.split(".")[:-1]:
            owner = getattr(owner, step, None)
            if not isinstance(owner, Module | None):
                return False
        _install(self, target, m)
        return True

    def delete_submodule(self, target: str) -> bool:
        """Removes the module at a dotted path. Says whether there was one."""
        path, _, name = target.rpartition(".")
        try:
            self.get_submodule(target)
        except AttributeError:
            return False
        delattr(self.get_submodule(path), name)
        return True

    def delete_all_unused_submodules(self) -> None:
        """Removes the modules that are neither used by the graph, nor around or inside one that is."""
        used = {f"{node.target}." for node in self.graph.nodes if node.op in ("get_attr", "call_module")}
        for path in [f"{path}." for path, _ in self.named_modules(remove_duplicate=False) if path]:
            if not any(target.startswith(path) or path.startswith(target) for target in used):
                self.delete_submodule(path[:-1])

    def print_readable(self, print_output: bool = True) -> str:
        """The module as the source of a class."""
        text = f"class {type(self).__name__}(torch.nn.Module):\n    " + self.code.replace("\n", "\n    ").rstrip()
        if print_output:
            print(text)
        return text

    def __str__(self) -> str:
        return f"{self!r}\n\n{self.code}"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _blank, (self._shared_class, type(self).__name__), self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.graph = self._graph

    def __copy__(self) -> GraphModule:
        module = _blank(self._shared_class, type(self).__name__)
        state = self.__getstate__()
        module.__setstate__(state | {key: copy.copy(item) for key, item in state.items() if isinstance(item, dict)})
        self._graph.owning_module = self
        return module
