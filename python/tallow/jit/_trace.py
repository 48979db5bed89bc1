"""`trace`: a module that replays the ops of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tallow import compiler
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd.grad_mode import no_grad
from tallow.fx import Graph, GraphModule
from tallow.fx.graph_module import _compile
from tallow.fx.node import map_aggregate
from tallow.jit._calls import TracerWarning, expect, tensors_in
from tallow.jit._recorder import Recorder
from tallow.nn import Module

__all__ = ["ScriptModule", "TopLevelTracedModule", "TracerWarning", "is_tracing", "trace", "trace_module"]


class ScriptModule(Module):
    """A module whose methods would be scripted. They run as the Python that they are."""


class Replay(GraphModule):
    """A recorded graph, with all the parameters and buffers of the module that it was recorded from."""

    def __init__(self, root: Module, graph: Graph, class_name: str) -> None:
        super().__init__({}, Graph(), class_name)
        for table in ("training", "_parameters", "_buffers", "_modules", "_non_persistent_buffers_set"):
            vars(self)[table] = vars(root)[table]
        self.graph = graph


class TopLevelTracedModule(Replay, ScriptModule):
    """What `trace` gives. `graph` and `code` are those of `fx`."""

    _methods: dict[str, Graph] = {}

    def recompile(self) -> None:
        """Generates the traced methods anew from their graphs."""
        super().recompile()
        for name, graph in self._methods.items():
            setattr(type(self), name, _compile(graph)[0])

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Not built."""
        raise NotImplementedError("Tallow does not have TorchScript files; use onnx.export, or save the state_dict")


def is_tracing() -> bool:
    """Whether this thread is inside `trace`, or inside `onnx.export` with dynamo=False."""
    return compiler._is_active("trace")


def _arguments(example: Any, by_keyword: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if by_keyword:
        return (), dict(example)
    return ((example,) if isinstance(example, Tensor | dict) else tuple(example)), {}


def _record(
    function: Callable[..., Any], root: Module | None, model: object, example: Any, by_keyword: bool
) -> Recorder:
    recorder = Recorder(model, is_strict=False, root=root)
    with compiler._active("trace"):
        recorder.run(function, *_arguments(example, by_keyword), lambda tensor: range(tensor.ndim))
    recorder.warn_of_escapes()
    checks = recorder.graph.find_nodes(op="call_function", target=expect)
    for place in dict.fromkeys(check.args[2] for check in checks if check.meta.get("is_own") is False):
        message = f"{place} turns a traced value into a Python one, so the trace might not be right for other inputs"
        warn(message, TracerWarning)
    return recorder


def _agree(ours: Tensor, theirs: Tensor, tolerance: float) -> bool:
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return False
    return ours.allclose(theirs, tolerance, tolerance, equal_nan=True)


def _check(
    traced: Callable[..., Any],
    function: Callable[..., Any],
    examples: Iterable[Any],
    by_keyword: bool,
    tolerance: float,
) -> None:
    def results(run: Callable[..., Any], example: Any) -> list[Tensor]:
        args, kwargs = map_aggregate(
            _arguments(example, by_keyword), lambda x: x.clone() if isinstance(x, Tensor) else x
        )
        return tensors_in(run(*args, **kwargs))

    for example in examples:
        with no_grad():
            ours, theirs = results(traced, example), results(function, example)
        if len(ours) != len(theirs) or not all(_agree(*both, tolerance) for both in zip(ours, theirs)):
            warn(
                "the trace's results do not match the function's; if those are random, pass check_trace=False",
                TracerWarning,
            )


def trace_module(
    mod: Module,
    inputs: dict[str, Any],
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: list[dict[str, Any]] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_inputs_is_kwarg: bool = False,
) -> TopLevelTracedModule:
    """Traces several methods of a module. `inputs` has the example for each, by its name."""
    if not isinstance(mod, Module) or not isinstance(inputs, dict) or not inputs:
        raise AttributeError("trace_module takes a module, and a dict from its methods' names to their examples")
    functions = {name: mod if name == "forward" else getattr(mod, name) for name in inputs}
    root, graphs = None, {}
    for name, function in functions.items():
        recorder = _record(function, root, mod, inputs[name], example_inputs_is_kwarg)
        root, graphs[name] = recorder.root, recorder.graph
    if "forward" not in graphs:
        graphs["forward"] = Graph()
        for stars in ("*args", "**kwargs"):
            graphs["forward"].placeholder(stars)
        graphs["forward"].call_function(compiler._assert, (False, "forward is not among the methods that were traced"))
    traced = TopLevelTracedModule(recorder.root, graphs.pop("forward"), type(mod).__name__)
    traced._methods, traced.original_name = graphs, type(mod).__name__
    traced.recompile()
    for name, function in functions.items() if check_trace else ():
        examples = [each[name] for each in check_inputs or [inputs] if name in each]
        _check(getattr(traced, name), function, examples, example_inputs_is_kwarg, check_tolerance)
    return traced


def trace(
    func: Callable[..., Any],
    example_inputs: Any = None,
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: list[Any] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: dict[str, Any] | None = None,
) -> Any:
    """Runs a module or a function on an example, and gives a module that repeats its ops, at any sizes that they take.

    It shares the parameters. Python's branches and loops stay as they were in the example. Lists and dicts may be among
    the results whatever `strict` says.
    """
    by_keyword = example_inputs is None
    example = example_kwarg_inputs if by_keyword else example_inputs
    if example is None:
        raise RuntimeError("trace needs example_inputs or example_kwarg_inputs")
    if isinstance(owner := getattr(func, "__self__", None), Module) and func.__name__ == "forward":
        func = owner
    recorder = _record(func, None, func, example, by_keyword)
    name = getattr(func, "__name__", type(func).__name__)
    traced = TopLevelTracedModule(recorder.root, recorder.graph, name)
    traced.original_name = name
    if check_trace:
        _check(traced, func, check_inputs or [example], by_keyword, check_tolerance)
    return traced
