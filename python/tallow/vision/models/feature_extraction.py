"""The results of a model's inner steps, by the names that torchvision gives to the nodes of its graph."""

from __future__ import annotations

import contextlib
import inspect
import math
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from tallow import fx, nn
from tallow._caller import warn
from tallow.fx.graph_module import _copy_member
from tallow.vision import ops

__all__ = ["create_feature_extractor", "get_graph_node_names"]

_Wanted = dict[str, str]  # from a node's name to the key of its result


class LeafModuleAwareTracer(fx.Tracer):
    """Takes the classes in `leaf_modules` as leaves too."""

    def __init__(self, *args: Any, leaf_modules: Any = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.leaf_modules = tuple(leaf_modules)

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        """Whether a module's call is one node."""
        return isinstance(m, self.leaf_modules) or super().is_leaf_module(m, module_qualified_name)


class NodePathTracer(LeafModuleAwareTracer):
    """Names each node by the path of the module that it is in: `layer1.0.add`, and `layer1.0.add_1` for a second."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.node_to_qualname: dict[fx.Node, str] = {}
        self._path, self._counts = "", Counter[str]()

    def call_module(self, m: nn.Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Notes the path of the module that is running."""
        outer, self._path = self._path, self.path_of_module(m)
        try:
            return super().call_module(m, forward, args, kwargs)
        finally:
            self._path = outer

    def create_proxy(self, *args: Any, **kwargs: Any) -> fx.Proxy:
        """Adds a node, and names it."""
        proxy = super().create_proxy(*args, **kwargs)
        name = self._path if proxy.node.op == "call_module" else f"{self._path}.{proxy.node.name}".lstrip(".")
        name = re.sub(r"_\d+$", "", name)
        self.node_to_qualname[proxy.node] = f"{name}_{self._counts[name]}" if self._counts[name] else name
        self._counts[name] += 1
        return proxy


class DualGraphModule(fx.GraphModule):
    """Has one graph for training and another for evaluation."""

    def __init__(
        self, root: nn.Module, train_graph: fx.Graph, eval_graph: fx.Graph, class_name: str = "GraphModule"
    ) -> None:
        graph, other = (train_graph, eval_graph) if root.training else (eval_graph, train_graph)
        super().__init__(root, graph, class_name)
        for node in other.nodes:
            if node.op in ("get_attr", "call_module"):
                _copy_member(root, self, node.target)
        self.train_graph, self.eval_graph = train_graph, eval_graph

    def train(self, mode: bool = True) -> Self:
        """Changes the mode, and the graph with it."""
        if mode != self.training:
            self.graph = self.train_graph if mode else self.eval_graph
        return super().train(mode)


class _Gathered(BaseException):
    """Ends the forward pass once the last result is there."""


class _Extractor(nn.Module):
    """Gathers the results of modules with hooks, where a model cannot be traced, or a module lies inside a leaf."""

    def __init__(self, model: nn.Module, train_nodes: Any, eval_nodes: Any) -> None:
        super().__init__()
        self.__dict__["_model"] = model  # its members are entered below, under their own names
        for name, child in model.named_children():
            self.add_module(name, child)
        for name, parameter in model.named_parameters(recurse=False):
            self.register_parameter(name, parameter)
        self._wanted = {True: self._locate(train_nodes), False: self._locate(eval_nodes)}
        self.training = model.training

    def _locate(self, nodes: Any) -> dict[tuple[str, int], str]:
        """Maps (module, which call of it) to the result's key: `relu_1` is the second call of `relu`."""
        modules, wanted = dict(self._model.named_modules(remove_duplicate=False)), {}
        for node, key in nodes.items() if isinstance(nodes, dict) else zip(nodes, nodes):
            again = None if node in modules else re.fullmatch(r"(.+)_(\d+)", node)
            name, call = (again[1], int(again[2])) if again else (node, 0)
            if name not in modules:
                raise ValueError(f"node '{node}' is no module of the model; only the results of modules are extracted")
            wanted[name, call] = str(key)
        return wanted

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        self._model._apply(*args, **kwargs)
        return self

    def train(self, mode: bool = True) -> Any:
        self._model.training = mode
        return super().train(mode)

    def forward(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        wanted, calls, results = self._wanted[self.training], Counter[str](), {}

        def gather(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
            if (name, calls[name]) in wanted:
                results[wanted[name, calls[name]]] = output
            calls[name] += 1
            if len(results) == len(wanted):
                raise _Gathered

        with contextlib.suppress(_Gathered), contextlib.ExitStack() as hooks:
            for name in {name for name, _ in wanted}:
                hooks.callback(self._model.get_submodule(name).register_forward_hook(partial(gather, name)).remove)
            self._model(*args, **kwargs)
            raise ValueError(f"the model never computed {[key for key in wanted.values() if key not in results]}")
        return results


def _trace_both(model: nn.Module, options: Any, is_quiet: bool, concrete_args: Any) -> list[NodePathTracer]:
    """Traces the model in training and in evaluation. The layers and functions of `ops` are always leaves."""
    options = dict(options or {})
    options["autowrap_modules"] = (math, ops, *options.get("autowrap_modules", ()))
    layers = [kind for _, kind in inspect.getmembers(ops, inspect.isclass) if issubclass(kind, nn.Module)]
    options["leaf_modules"] = [*layers, *options.get("leaf_modules", ())]
    modes, tracers = {module: module.training for module in model.modules()}, []
    try:
        for training in (True, False):
            tracers.append(NodePathTracer(**options))
            tracers[-1].trace(model.train(training), concrete_args)
    finally:
        for module, mode in modes.items():
            module.training = mode
    if not is_quiet and [*tracers[0].node_to_qualname.values()] != [*tracers[1].node_to_qualname.values()]:
        warn("the model has other nodes in training than in evaluation; see train_return_nodes and eval_return_nodes")
    return tracers


def _cut(tracer: NodePathTracer, wanted: _Wanted) -> fx.Graph:
    """Has the graph return the wanted nodes. A module's name stands for the last node in it."""
    keys, graph = {}, tracer.graph
    for query, key in wanted.items():
        nodes = [node for node, name in tracer.node_to_qualname.items() if f"{name}.".startswith(f"{query}.")]
        if not nodes:
            raise ValueError(f"node: '{query}' is not present in model; get_graph_node_names lists those that are")
        keys[key] = nodes[-1]
    order = {node: place for place, node in enumerate(graph.nodes)}
    results = dict(sorted(keys.items(), key=lambda item: order[item[1]]))
    graph.output_node().args = (results,)
    last = max(map(order.__getitem__, results.values()))
    graph.eliminate_dead_code(lambda node: node.is_impure(False) and (order[node] < last or "call" not in node.op))
    return graph


def get_graph_node_names(
    model: nn.Module, tracer_kwargs: Any = None, suppress_diff_warning: bool = False, concrete_args: Any = None
) -> tuple[list[str], list[str]]:
    """The names of the model's nodes in the order that they run: in training, and in evaluation."""
    training, evaluation = _trace_both(model, tracer_kwargs, suppress_diff_warning, concrete_args)
    return list(training.node_to_qualname.values()), list(evaluation.node_to_qualname.values())


def create_feature_extractor(
    model: nn.Module,
    return_nodes: Any = None,
    train_return_nodes: Any = None,
    eval_return_nodes: Any = None,
    tracer_kwargs: Any = None,
    suppress_diff_warning: bool = False,
    concrete_args: Any = None,
) -> nn.Module:
    """A module that runs as much of the model as it must, and gives a dict of the named nodes' results.

    The nodes come as a list of names, or as a dict from each name to its key in the result. `tracer_kwargs` may hold
    `leaf_modules`, and the arguments of `fx.Tracer`.
    """
    if [not train_return_nodes, not eval_return_nodes] != [bool(return_nodes)] * 2:
        raise ValueError("give either return_nodes, or both train_return_nodes and eval_return_nodes")
    wanted = [
        {str(name): str(nodes[name] if isinstance(nodes, dict) else name) for name in nodes}
        for nodes in (return_nodes or train_return_nodes, return_nodes or eval_return_nodes)
    ]
    try:
        tracers = _trace_both(model, tracer_kwargs, suppress_diff_warning, concrete_args)
        return DualGraphModule(model, _cut(tracers[0], wanted[0]), _cut(tracers[1], wanted[1]), type(model).__name__)
    except Exception:
        with contextlib.suppress(ValueError):
            if concrete_args is None:
                return _Extractor(model, *wanted)
        raise
