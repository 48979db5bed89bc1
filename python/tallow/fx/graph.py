"""A list of nodes that can be edited while it is walked."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Any

from tallow.fx._codegen import Namespace, Writer
from tallow.fx._codegen import PythonCode as PythonCode
from tallow.fx.node import Argument as Argument
from tallow.fx.node import Node as Node
from tallow.fx.node import Target, _name_of, map_aggregate
from tallow.fx.node import map_arg as map_arg

__all__ = ["Graph", "PythonCode"]


class _Nodes:
    """A live view of a graph's nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def _walk(self, link: str) -> Iterator[Node]:
        node = self._graph._root
        while (node := getattr(node, link)) is not self._graph._root:
            if not node._erased:
                yield node

    def __iter__(self) -> Iterator[Node]:
        return self._walk("_next")

    def __reversed__(self) -> Iterator[Node]:
        return self._walk("_prev")

    def __len__(self) -> int:
        return self._graph._count


class _InsertPoint:
    """Takes effect at once. As a context manager, it ends with its block."""

    def __init__(self, graph: Graph, insert: Callable[[Node], None]) -> None:
        self._graph, self._before, graph._insert = graph, graph._insert, insert

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._graph._insert = self._before


class _Link:
    """Stands for a node in a pickle, which would otherwise recurse as deep as the graph is long."""

    def __init__(self, name: str) -> None:
        self.name = name


class Graph:
    """The steps of a function, in order."""

    def __init__(self, owning_module: Any = None, tracer_cls: Any = None) -> None:
        self.owning_module, self._tracer_cls = owning_module, tracer_cls
        self._root = Node(self, "", "root", "", (), {})
        self._insert: Callable[[Node], None] = self._root.prepend
        self._namespace = Namespace()
        self._count = 0

    @property
    def nodes(self) -> _Nodes:
        """The nodes in order. They may be added and erased during a loop over this."""
        return _Nodes(self)

    def find_nodes(self, *, op: str, target: Target | None = None, sort: bool = True) -> list[Node]:
        """The nodes of one kind, and if it is given of one target, in order."""
        return [node for node in self.nodes if node.op == op and target in (None, node.target)]

    def output_node(self) -> Node:
        """The node that returns."""
        return self.find_nodes(op="output")[-1]

    # Adding nodes

    def create_node(
        self,
        op: str,
        target: Target,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a node at the insertion point, which is at first the end."""
        plain = re.sub(r"^__(.+)__$", r"\1", _name_of(target))
        name = self._namespace.create_name(name or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", plain).lower())
        node = Node(self, name, op, target, args or (), kwargs or {}, type_expr)
        self._insert(node)
        self._count += 1
        return node

    def placeholder(self, name: str, type_expr: Any = None, default_value: Any = Parameter.empty) -> Node:
        """Adds an input."""
        args = () if default_value is Parameter.empty else (default_value,)
        return self.create_node("placeholder", name, args, type_expr=type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Adds a read of the module's attribute at a dotted path."""
        return self.create_node("get_attr", qualified_name, type_expr=type_expr)

    def call_module(self, module_name: str, args: Any = None, kwargs: Any = None, type_expr: Any = None) -> Node:
        """Adds a call of the submodule at a dotted path."""
        return self.create_node("call_module", module_name, args, kwargs, type_expr=type_expr)

    def call_method(self, method_name: str, args: Any = None, kwargs: Any = None, type_expr: Any = None) -> Node:
        """Adds a call of a method of the first argument."""
        return self.create_node("call_method", method_name, args, kwargs, type_expr=type_expr)

    def call_function(
        self, the_function: Any, args: Any = None, kwargs: Any = None, type_expr: Any = None, name: str | None = None
    ) -> Node:
        """Adds a call of a function."""
        return self.create_node("call_function", the_function, args, kwargs, name, type_expr)

    def output(self, result: Any, type_expr: Any = None) -> Node:
        """Adds the return statement."""
        return self.create_node("output", "output", (result,), type_expr=type_expr)

    def inserting_before(self, n: Node | None = None) -> _InsertPoint:
        """Has new nodes go just before a node, or with None at the start."""
        return _InsertPoint(self, self._root.append if n is None else self._own(n).prepend)

    def inserting_after(self, n: Node | None = None) -> _InsertPoint:
        """Has each new node go just after a node, or with None at the end."""
        return _InsertPoint(self, self._root.prepend if n is None else self._own(n).append)

    def _own(self, node: Node) -> Node:
        if node.graph is not self or node._erased:
            raise RuntimeError(f"the node {node} is not in this graph")
        return node

    def node_copy(self, node: Node, arg_transform: Callable[[Node], Any] = lambda node: node) -> Node:
        """Adds a copy of another graph's node. `arg_transform` gives this graph's value for each node that it uses."""
        args, kwargs = map_arg((node.args, node.kwargs), arg_transform)
        made = self.create_node(node.op, node.target, args, kwargs, node.name, node.type)
        made.meta = copy.copy(node.meta)
        return made

    def graph_copy(self, g: Graph, val_map: dict[Node, Any], return_output_node: bool = False) -> Any:
        """Copies the nodes of another graph that are not in `val_map`, and enters them there. Gives its result."""
        for node in g.nodes:
            if node.op == "output":
                result = map_arg(node.args[0], val_map.__getitem__)
                return (result, node) if return_output_node else result
            if node not in val_map:
                val_map[node] = self.node_copy(node, val_map.__getitem__)
        return None

    # Removing nodes

    def erase_node(self, to_erase: Node) -> None:
        """Removes a node that nothing uses."""
        if to_erase.users:
            raise RuntimeError(f"Tried to erase Node {to_erase}, but it is still used by {list(to_erase.users)}")
        if not to_erase._erased:
            self._own(to_erase)._unlink()
            to_erase._take(*map_arg((to_erase.args, to_erase.kwargs), lambda node: None))
            to_erase._erased = True
            self._count -= 1

    def eliminate_dead_code(self, is_impure_node: Callable[[Node], bool] | None = None) -> bool:
        """Removes the pure nodes whose results go unused. Says whether there were any."""
        before = self._count
        for node in reversed(self.nodes):
            if not node.users and not (is_impure_node or Node.is_impure)(node):
                self.erase_node(node)
        return self._count < before

    # The whole

    def lint(self) -> None:
        """Raises if a node is used before it is made, a name is used twice, or the module lacks a target."""
        seen: dict[str, Node] = {}
        for node in self.nodes:
            for used in node.all_input_nodes:
                if seen.get(used.name) is not used:
                    raise RuntimeError(f"Argument '{used}' of Node '{node}' was used before it has been defined")
            if seen.setdefault(node.name, node) is not node:
                raise RuntimeError(f"two nodes have the name {node.name}")
            if node.op in ("get_attr", "call_module") and (owner := self.owning_module) is not None:
                for name in node.target.split("."):
                    if not hasattr(owner, name):
                        raise RuntimeError(f"Node {node} refers to {node.target}, which the module does not have")
                    owner = getattr(owner, name)

    def python_code(self, root_module: str) -> PythonCode:
        """The graph as a function, whose first parameter has this name and is the module."""
        return Writer(list(self.nodes), root_module).write()

    def print_tabular(self) -> None:
        """Prints a row for each node."""
        rows = [["opcode", "name", "target", "args", "kwargs"]]
        rows += [[str(cell) for cell in (n.op, n.name, n.target, n.args, n.kwargs)] for n in self.nodes]
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
            print("  ".join(map(str.ljust, row, widths)).rstrip())

    def __str__(self) -> str:
        return "\n    ".join(["graph():", *(node.format_node() for node in self.nodes)])

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        made, copies = Graph(tracer_cls=self._tracer_cls), dict[Node, Node]()
        for node in self.nodes:
            copies[node] = memo[id(node)] = made.node_copy(node, copies.__getitem__)
        return made

    def __getstate__(self) -> dict[str, Any]:
        def stored(node: Node) -> tuple[Any, ...]:
            arguments = map_arg((node.args, node.kwargs), lambda used: _Link(used.name))
            return node.name, node.op, node.target, arguments, node.meta.get("is_wrapped", False)

        return {"nodes": [stored(node) for node in self.nodes]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Graph.__init__(self)
        made: dict[str, Node] = {}
        for name, op, target, arguments, is_wrapped in state["nodes"]:
            args, kwargs = map_aggregate(arguments, lambda item: made[item.name] if isinstance(item, _Link) else item)
            made[name] = self.create_node(op, target, args, kwargs, name)
            made[name].meta.update({"is_wrapped": True} if is_wrapped else {})
