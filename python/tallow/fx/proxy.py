"""Stand-ins for values, which add a node for all that is done to them."""

from __future__ import annotations

import dataclasses
import dis
import functools
import operator
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from tallow._C import Tensor
from tallow.fx._codegen import BINARY, COMPARISONS, UNARY
from tallow.fx.graph import Graph
from tallow.fx.node import Node, Target, _leaves, _name_of, map_aggregate

__all__ = ["Attribute", "GraphAppendingTracer", "ParameterProxy", "Proxy", "TraceError", "TracerBase"]


class TraceError(ValueError):
    """The program needs a value that symbolic tracing does not have."""


class TracerBase:
    """What proxies report to."""

    graph: Graph
    record_stack_traces = False
    proxy_buffer_attributes = False
    traced_func_name = "forward"

    def create_node(
        self, kind: str, target: Target, args: Any, kwargs: Any, name: str | None = None, type_expr: Any = None
    ) -> Node:
        """Adds a node to the graph."""
        node = self.graph.create_node(kind, target, args, kwargs, name, type_expr)
        if self.record_stack_traces:
            node.stack_trace = "".join(traceback.format_stack())
        return node

    def proxy(self, node: Node) -> Proxy:
        """The stand-in for a node's value."""
        return Proxy(node, self)

    def create_proxy(
        self,
        kind: str,
        target: Target,
        args: Any,
        kwargs: Any,
        name: str | None = None,
        type_expr: Any = None,
        proxy_factory_fn: Callable[[Node], Proxy] | None = None,
    ) -> Proxy:
        """Adds a node, whose arguments may be proxies, and gives the stand-in for its value."""
        node = self.create_node(kind, target, self.create_arg(args), self.create_arg(kwargs), name, type_expr)
        return (proxy_factory_fn or self.proxy)(node)

    def create_arg(self, a: Any) -> Any:
        """A value as a node's argument."""
        if isinstance(a, Proxy):
            return a.node
        if isinstance(a, dict) and any(isinstance(key, Proxy) for key in _leaves(list(a))):
            raise TraceError("a traced value cannot be a key of a dict")
        if isinstance(a, dict):
            return {key: self.create_arg(item) for key, item in a.items()}
        if isinstance(a, (tuple, list, slice)):
            return map_aggregate(a, self.create_arg)
        if dataclasses.is_dataclass(a) and not isinstance(a, type):
            fields = {field.name: getattr(a, field.name) for field in dataclasses.fields(a) if field.init}
            return self.create_node("call_function", type(a), (), self.create_arg(fields))
        if any(isinstance(item, Proxy) for item in _leaves(getattr(a, "__dict__", {}))):
            raise NotImplementedError(f"a graph cannot hold a {type(a).__name__} with traced values inside it")
        return a

    def to_bool(self, obj: Proxy) -> bool:
        """Called when the program branches on a proxy."""
        raise TraceError("symbolically traced variables cannot be used as inputs to control flow; see fx.wrap")

    def iter(self, obj: Proxy) -> Iterator[Any]:
        """Called when the program loops over a proxy."""
        raise TraceError("Proxy object cannot be iterated, as its length is unknown; index it, or see fx.wrap")

    def keys(self, obj: Proxy) -> Any:
        """Called when the program asks a proxy for its keys."""
        return Attribute(obj, "keys")()


class GraphAppendingTracer(TracerBase):
    """Adds to a graph that exists."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph


class Proxy:
    """Stands for the value of a node."""

    def __init__(self, node: Node, tracer: TracerBase | None = None) -> None:
        self.tracer = tracer or GraphAppendingTracer(node.graph)
        self.node = node

    def __repr__(self) -> str:
        return f"Proxy({self.node.name})"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("tracer", "node"):
            raise AttributeError(name)
        return Attribute(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", "__call__", (self, *args), kwargs)

    def __iter__(self) -> Iterator[Any]:
        """`a, b = proxy` says how many items there are, in the caller's bytecode."""
        frame = sys._getframe(1)
        step = next((step for step in dis.get_instructions(frame.f_code) if step.offset == frame.f_lasti), None)
        if step and step.opname == "UNPACK_SEQUENCE":
            return (self[i] for i in range(step.argval))  # type: ignore[index]
        return self.tracer.iter(self)

    def __bool__(self) -> bool:
        return self.tracer.to_bool(self)

    def __len__(self) -> int:
        raise RuntimeError("'len' is not supported in symbolic tracing, unless the module calls fx.wrap('len')")

    def keys(self) -> Any:
        """A stand-in for a dict's keys."""
        return self.tracer.keys(self)

    @classmethod
    def __torch_function__(cls, orig_method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Proxy:
        tracer, name = _tracer_among((args, kwargs)), _name_of(orig_method)
        assert tracer is not None
        if getattr(Tensor, name, None) is orig_method and args and isinstance(args[0], Tensor):
            return tracer.create_proxy("call_method", name, args, kwargs or {})
        return tracer.create_proxy("call_function", orig_method, args, kwargs or {})


class Attribute(Proxy):
    """`proxy.name`, which gets a node of its own only if it is used without being called."""

    def __init__(self, root: Proxy, attr: str) -> None:
        self.root, self.attr, self.tracer = root, attr, root.tracer

    @functools.cached_property
    def node(self) -> Node:  # type: ignore[override]
        """The node that reads the attribute."""
        return self.tracer.create_proxy("call_function", getattr, (self.root, self.attr), {}).node

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self.attr, (self.root, *args), kwargs)


class ParameterProxy(Proxy):
    """A parameter's stand-in that knows its shape."""

    def __init__(self, tracer: TracerBase, node: Node, name: str, param: Tensor) -> None:
        super().__init__(node, tracer)
        self.name, self.param = name, param

    def __getattr__(self, name: str) -> Any:
        is_known = name in ("shape", "size", "dim", "ndim", "numel", "nelement")
        return getattr(self.param, name) if is_known else super().__getattr__(name)


def _tracer_among(values: Any) -> TracerBase | None:
    return next((item.tracer for item in _leaves(values) if isinstance(item, Proxy)), None)


def _as_leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, except that a call on proxies becomes one node."""

    @functools.wraps(function)
    def leaf(*args: Any, **kwargs: Any) -> Any:
        if (tracer := _tracer_among((args, kwargs))) is None:
            return function(*args, **kwargs)
        result = tracer.create_proxy("call_function", function, args, kwargs)
        result.node.meta["is_wrapped"] = True
        return result

    return leaf


def _operator(function: Callable[..., Any], step: int) -> Callable[..., Proxy]:
    def method(self: Proxy, *others: Any) -> Proxy:
        return self.tracer.create_proxy("call_function", function, (self, *others)[::step], {})

    return method


for _name in (*BINARY, *COMPARISONS, *UNARY, "abs", "getitem", "setitem"):
    setattr(Proxy, f"__{_name.rstrip('_')}__", _operator(getattr(operator, _name), 1))
for _name in BINARY:
    setattr(Proxy, f"__r{_name.rstrip('_')}__", _operator(getattr(operator, _name), -1))
