"""Runs a module on proxies, to get its graph."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import itertools
import math
import operator
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeVar

from tallow import compiler
from tallow._alias import names
from tallow._C import Tensor
from tallow.fx.graph import Graph
from tallow.fx.graph_module import GraphModule
from tallow.fx.node import _name_of
from tallow.fx.proxy import ParameterProxy, TracerBase, _as_leaf
from tallow.nn import Module, Parameter, Sequential

__all__ = ["PH", "Tracer", "is_fx_tracing", "symbolic_trace", "wrap"]

PH = object()  # in `concrete_args`, a part that stays symbolic

_Wrapped = TypeVar("_Wrapped")
_ABSENT = object()
_wrapped: dict[tuple[int, str], dict[str, Any]] = {}  # by name, the globals in which a function is a leaf
_patching = threading.RLock()  # patches are seen by all threads, so one traces at a time


def wrap(fn_or_name: _Wrapped) -> _Wrapped:
    """At the top level of a file: that file's calls of this function become nodes, and are not traced into."""
    scope = sys._getframe(1).f_globals
    _wrapped[id(scope), _name_of(fn_or_name)] = scope
    return fn_or_name


def is_fx_tracing() -> bool:
    """Whether this thread is tracing symbolically."""
    return compiler._is_active("fx")


is_fx_symbolic_tracing = is_fx_tracing


@contextlib.contextmanager
def _replaced(scope: dict[str, Any], name: str, value: Any) -> Iterator[None]:
    before = scope.get(name, _ABSENT)
    scope[name] = value
    try:
        yield
    finally:
        if before is _ABSENT:
            del scope[name]
        else:
            scope[name] = before


class Tracer(TracerBase):
    """Makes a graph of a module or a function. Subclasses choose what is a leaf, and how values become arguments.

    The public functions of `autowrap_modules`, and `autowrap_functions`, are leaves as if given to `wrap`.
    """

    root: Module

    def __init__(
        self,
        autowrap_modules: tuple[ModuleType, ...] = (math,),
        autowrap_functions: tuple[Callable[..., Any], ...] = (),
        param_shapes_constant: bool = False,
    ) -> None:
        self._leaf_scopes = [vars(module) for module in autowrap_modules]
        public = (value for scope in self._leaf_scopes for name, value in scope.items() if name[0] != "_")
        self._leaf_functions = {id(value) for value in public if inspect.isroutine(value)}
        self._leaf_functions |= set(map(id, autowrap_functions))
        self.param_shapes_constant = param_shapes_constant

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        """Whether a module's call is one node. By default the layers of `nn` are, but for `Sequential`."""
        return f"{names.native_name(type(m).__module__)}.".startswith("tallow.nn.") and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        """The dotted path of a module under the root."""
        if id(mod) not in self._paths:
            raise NameError(f"a {type(mod).__name__} is called that is not installed as a submodule")
        return self._paths[id(mod)]

    def call_module(self, m: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Called for each call of a module: makes a node of a leaf, and runs `forward` for any other."""
        path = self.path_of_module(m)
        if self.is_leaf_module(m, path):
            return self.create_proxy("call_module", path, args, kwargs)
        return forward(*args, **kwargs)

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Any]) -> Any:
        """Called for each read of a module's member: gives a proxy for a parameter."""
        is_proxied = isinstance(attr_val, Tensor if self.proxy_buffer_attributes else Parameter)
        if not is_proxied or (path := self._paths.get(id(attr_val))) is None:
            return attr_val
        if path not in parameter_proxy_cache:
            proxy = self.create_proxy("get_attr", path, (), {})
            is_sized = self.param_shapes_constant
            parameter_proxy_cache[path] = ParameterProxy(self, proxy.node, path, attr_val) if is_sized else proxy
        return parameter_proxy_cache[path]

    def get_fresh_qualname(self, prefix: str) -> str:
        """A name for a new attribute of the root."""
        return next(name for i in itertools.count() if not hasattr(self.root, name := f"{prefix}{i}"))

    def create_arg(self, a: Any) -> Any:
        """A value as a node's argument. A tensor that the root does not hold becomes its attribute."""
        if isinstance(a, Tensor) and id(a) not in self._paths:
            self._paths[id(a)] = self.get_fresh_qualname("_tensor_constant")
            setattr(self.root, self._paths[id(a)], a)
        if isinstance(a, Tensor | Module):
            return self.create_node("get_attr", self._paths.get(id(a)) or self.path_of_module(a), (), {})  # type: ignore[arg-type]
        return super().create_arg(a)

    def _take_root(self, root: Module) -> None:
        self.root, self.graph = root, Graph(tracer_cls=type(self))
        self._paths: dict[int, str] = {}
        self._members: list[Any] = []  # kept alive, so that no other object takes an id of theirs
        for path, module in root.named_modules():
            self._paths[id(module)] = path
            for name, value in (module._parameters | module._buffers | vars(module)).items():
                if isinstance(value, Tensor):
                    self._paths.setdefault(id(value), f"{path}.{name}".lstrip("."))
                    self._members.append(value)

    def _fixed(self, proxy: Any, value: Any, name: str) -> Any:
        """A concrete argument, with proxies where it has PH. The graph checks that it is given the same again."""
        if value is PH:
            return proxy
        if type(value) is dict:
            return {key: self._fixed(proxy[key], item, name) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._fixed(proxy[i], item, name) for i, item in enumerate(value))
        if value is None or type(value) in (bool, int, float, str):
            same = self.create_proxy(
                "call_function", operator.is_ if value is None else operator.eq, (proxy, value), {}
            )
            message = f"{name} has been specialized to have value {value!r} but got another value"
            self.create_proxy("call_function", compiler._assert, (same, message), {})
        return value

    def _inputs(self, function: Callable[..., Any], concrete: Any) -> tuple[list[Any], dict[str, Any]]:
        parameters = inspect.signature(function).parameters
        concrete = dict(zip(parameters, concrete)) if isinstance(concrete, tuple) else concrete or {}
        if strays := concrete.keys() - parameters.keys():
            raise ValueError(f"concrete_args has {sorted(strays)}, which are not among {list(parameters)}")
        args, kwargs = list[Any](), dict[str, Any]()
        for name, p in parameters.items():
            stars = "*" if p.kind is p.VAR_POSITIONAL else "**" if p.kind is p.VAR_KEYWORD else ""
            default, kind = () if p.default is p.empty else (p.default,), p.annotation
            value = self.create_proxy("placeholder", stars + name, default, {}, None, None if kind is p.empty else kind)
            if stars and name not in concrete:  # traced as empty
                message = f"{name} was empty when the graph was traced; give its items in concrete_args, as fx.PH"
                is_empty = self.create_proxy("call_function", operator.not_, (value,), {})
                self.create_proxy("call_function", compiler._assert, (is_empty, message), {})
                continue
            value = self._fixed(value, concrete.get(name, PH), name)
            if stars == "**" or p.kind is p.KEYWORD_ONLY:
                kwargs.update(value if stars else {name: value})
            else:
                args.extend(value if stars else [value])
        return args, kwargs

    @contextlib.contextmanager
    def _intercepting(self, function: Callable[..., Any]) -> Iterator[None]:
        """Has this thread's calls of modules, reads of their members and calls of leaf functions come here."""
        call, find, thread = Module.__call__, Module.__getattr__, threading.get_ident()
        proxies: dict[str, Any] = {}

        def traced_call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != thread:
                return call(module, *args, **kwargs)
            wrap_leaves_in(getattr(module.forward, "__globals__", {}))
            return self.call_module(module, lambda *args, **kwargs: call(module, *args, **kwargs), args, kwargs)

        def traced_find(module: Module, name: str) -> Any:
            value = find(module, name)
            return self.getattr(name, value, proxies) if threading.get_ident() == thread else value

        def wrap_leaves_in(scope: dict[str, Any]) -> None:
            for name in [name for name, value in scope.items() if id(value) in self._leaf_functions]:
                undo.enter_context(_replaced(scope, name, _as_leaf(scope[name])))

        with _patching, compiler._active("fx"), contextlib.ExitStack() as undo:
            for name, before, during in (("__call__", call, traced_call), ("__getattr__", find, traced_find)):
                undo.callback(setattr, Module, name, before)
                setattr(Module, name, during)
            for (_, name), scope in list(_wrapped.items()):
                if leaf := scope.get(name, vars(builtins).get(name)):
                    undo.enter_context(_replaced(scope, name, _as_leaf(leaf)))
            for scope in (*self._leaf_scopes, getattr(inspect.unwrap(function), "__globals__", {})):
                wrap_leaves_in(scope)
            yield

    def trace(self, root: Module | Callable[..., Any], concrete_args: Any = None) -> Graph:
        """The graph of a module or a function. `concrete_args` gives, by name, the arguments that are not symbolic."""
        self._take_root(root if isinstance(root, Module) else Module())
        function = getattr(root, self.traced_func_name) if isinstance(root, Module) else root
        args, kwargs = self._inputs(function, concrete_args)
        with self._intercepting(function):
            result = self.create_arg(function(*args, **kwargs))
        self.create_node("output", "output", (result,), {})
        return self.graph


def symbolic_trace(root: Module | Callable[..., Any], concrete_args: Any = None) -> GraphModule:
    """A module that does what `root` does, by a graph. Its control flow must not depend on the inputs."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    return GraphModule(tracer.root, graph, getattr(root, "__name__", type(root).__name__))
