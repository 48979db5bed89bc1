"""Runs a graph node by node, with a method to override for each kind."""

from __future__ import annotations

from typing import Any

from tallow.fx._symbolic_trace import Tracer
from tallow.fx.graph import Graph
from tallow.fx.graph_module import GraphModule, _fetch
from tallow.fx.node import Node, map_arg
from tallow.fx.proxy import Proxy
from tallow.nn import Module

__all__ = ["Interpreter", "Transformer"]


class Interpreter:
    """Runs the graph of a GraphModule, or the one given. `env` holds the values that are still needed."""

    def __init__(self, module: Module, garbage_collect_values: bool = True, graph: Graph | None = None) -> None:
        self.module, self.garbage_collect_values = module, garbage_collect_values
        self.graph: Graph = module.graph if graph is None else graph
        self.submodules = dict(module.named_modules())
        self.env: dict[Node, Any] = {}

    def run(self, *args: Any, initial_env: dict[Node, Any] | None = None) -> Any:
        """The graph's result. The nodes in `initial_env` have their values already."""
        self.env, self.args_iter = {} if initial_env is None else initial_env, iter(args)
        last_user = {used: node for node in self.graph.nodes for used in node.all_input_nodes}
        for node in self.graph.nodes:
            if node not in self.env:
                try:
                    self.env[node] = self.run_node(node)
                except Exception as error:
                    error.add_note(f"While executing {node.format_node()}")
                    raise
            if node.op == "output":
                return self.env[node]
            for used in node.all_input_nodes:
                if self.garbage_collect_values and last_user.get(used) is node:
                    self.env.pop(used, None)
        return None

    def run_node(self, n: Node) -> Any:
        """One node's value."""
        return getattr(self, n.op)(n.target, *self.fetch_args_kwargs_from_env(n))

    def placeholder(self, target: Any, args: Any, kwargs: Any) -> Any:
        """The next input, or its default."""
        if target.startswith("*"):
            return {} if target.startswith("**") else list(self.args_iter)
        for value in self.args_iter:
            return value
        if not args:
            raise RuntimeError(f"Expected positional argument for parameter {target}, but one was not passed in")
        return args[0]

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        """An attribute of the module."""
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        """The result of a function."""
        return target(*args, **kwargs)

    def call_method(self, target: Any, args: Any, kwargs: Any) -> Any:
        """The result of a method of the first argument."""
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        """The result of a submodule."""
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: Any, args: Any, kwargs: Any) -> Any:
        """What the graph returns."""
        return args[0]

    def fetch_attr(self, target: str) -> Any:
        """What the module has at a dotted path."""
        return _fetch(self.module, target)

    def fetch_args_kwargs_from_env(self, n: Node) -> tuple[Any, Any]:
        """A node's arguments, with values in place of nodes."""
        return self.map_nodes_to_values(n.args, n), self.map_nodes_to_values(n.kwargs, n)

    def map_nodes_to_values(self, args: Any, n: Node) -> Any:
        """Some arguments of a node, with values in place of nodes."""
        return map_arg(args, self.env.__getitem__)


class Transformer(Interpreter):
    """An interpreter whose values are proxies: what its methods do to them makes a new graph."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.tracer = Tracer()
        self.tracer._take_root(module)
        self.new_graph = self.tracer.graph

    def run_node(self, n: Node) -> Any:
        """One node's proxy."""
        result = super().run_node(n)
        if n.meta.get("is_wrapped") and isinstance(result, Proxy) and result.node.target is n.target:
            result.node.meta["is_wrapped"] = True
        return result

    def placeholder(self, target: Any, args: Any, kwargs: Any) -> Any:
        """Adds an input."""
        return self.tracer.create_proxy("placeholder", target, args, kwargs)

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        """Adds a read of an attribute."""
        return self.tracer.create_proxy("get_attr", target, args, kwargs)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        """Adds a call of a function."""
        return self.tracer.create_proxy("call_function", target, args, kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        """Adds a call of a submodule."""
        return self.tracer.create_proxy("call_module", target, args, kwargs)

    def transform(self) -> GraphModule:
        """The module with the new graph."""
        self.new_graph.output(self.tracer.create_arg(self.run()))
        return GraphModule(self.module, self.new_graph)
