"""`export`, and what it gives."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

from tallow import compiler
from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.export._sizes import ConstraintViolationError, Survey, read_sizes
from tallow.export.dynamic_shapes import Dim, _for_each_tensor
from tallow.fx import Graph, GraphModule, has_side_effect
from tallow.jit._recorder import Recorder, parameters_of, positional_names
from tallow.jit._trace import Replay
from tallow.nn import Module, Parameter
from tallow.utils import _pytree

__all__ = ["ExportedProgram", "export"]


class Example:
    """Copies of a call's arguments, with the keywords in the order of the function's parameters."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        self.args, given = _pytree.tree_map_only(Tensor, lambda tensor: tensor.detach().clone(), (args, dict(kwargs)))
        self.kwargs = {p.name: given[p.name] for p in parameters_of(function) if p.name in given} | given
        positional = dict(zip(positional_names(function, len(args)), self.args))
        self.as_given, self.named = positional | given, positional | self.kwargs
        self.tensors = [leaf for leaf in _pytree.tree_leaves(self.named) if isinstance(leaf, Tensor)]

    def free_dims(self, dynamic_shapes: Any) -> list[dict[int, Dim]]:
        """For each of `tensors`. The specification is a dict by argument, or a sequence in the arguments' order."""
        given = [leaf for leaf in _pytree.tree_leaves(self.as_given) if isinstance(leaf, Tensor)]
        by_id = dict(zip(map(id, given), _for_each_tensor("the inputs", self.as_given, dynamic_shapes)))
        return [by_id[id(tensor)] for tensor in self.tensors]

    def record(self, recorder: Recorder, free: list[dict[int, Dim]]) -> Any:
        by_id = dict(zip(map(id, self.tensors), free))
        with _buffers_kept(self.function):
            return recorder.run(self.function, self.args, self.kwargs, lambda tensor: by_id[id(tensor)])


@contextlib.contextmanager
def _buffers_kept(model: object) -> Iterator[None]:
    """Exporting runs the model, which must not count as a step of it."""
    modules = list(model.modules()) if isinstance(model, Module) else []
    tables = [(module._buffers, dict(module._buffers)) for module in modules]
    saved = [(t, t.detach().clone()) for _, table in tables for t in table.values() if t is not None and not t.is_meta]
    try:
        yield
    finally:
        for table, before in tables:
            table.update(before)
        with no_grad():
            for buffer, values in saved:
                if buffer.shape == values.shape and not buffer.equal(values):
                    buffer.copy_(values)


@has_side_effect
def check_inputs(tensors: list[Tensor], names: list[str], shapes: list[Any], free: list[dict[int, Dim]]) -> None:
    """Raises unless the inputs have shapes that the program was exported for."""
    for name, tensor, shape, dims in zip(names, tensors, shapes, free):
        if tensor.ndim != len(shape) or any(tensor.shape[i] != n for i, n in enumerate(shape) if i not in dims):
            wanted = ", ".join(dims[i].__name__ if i in dims else str(n) for i, n in enumerate(shape))
            raise ConstraintViolationError(f"{name} was exported with the shape ({wanted}), but has {tensor.shape}")
    read_sizes(names, tensors, free)


class ExportedProgram:
    """A recorded forward pass with its parameters. Its graph calls public functions, as there are no ATen ops."""

    def __init__(self, graph_module: GraphModule, example_inputs: Any, dynamic_shapes: Any) -> None:
        self.graph_module, self.example_inputs, self._dynamic_shapes = graph_module, example_inputs, dynamic_shapes

    @property
    def graph(self) -> Graph:
        """The graph."""
        return self.graph_module.graph

    @property
    def state_dict(self) -> dict[str, Any]:
        """The parameters and persistent buffers."""
        return self.graph_module.state_dict(keep_vars=True)

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """The parameters, with their paths."""
        return self.graph_module.named_parameters()

    def parameters(self) -> Iterator[Parameter]:
        """The parameters."""
        return self.graph_module.parameters()

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """The buffers and constants, with their paths."""
        return self.graph_module.named_buffers()

    def buffers(self) -> Iterator[Tensor]:
        """The buffers and constants."""
        return self.graph_module.buffers()

    def module(self) -> GraphModule:
        """A module that takes what the original took, and raises for inputs that it was not exported for."""
        module = copy.copy(self.graph_module)
        module.graph = copy.deepcopy(self.graph)
        return module

    def run_decompositions(self, decomp_table: Any = None) -> ExportedProgram:
        """Not built."""
        raise NotImplementedError("Tallow does not have ExportedProgram.run_decompositions: there are no ATen ops")

    def __str__(self) -> str:
        return f"ExportedProgram:\n{self.graph_module.print_readable(print_output=False)}"


def export(
    mod: Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    strict: bool = False,
) -> ExportedProgram:
    """Records a module's forward pass on an example. Sizes are fixed, but for those that `dynamic_shapes` frees.

    It raises if the program fixes one of those, or branches on its inputs' data. `strict` chooses between two of
    PyTorch's tracers; here there is one.
    """
    if not isinstance(mod, Module) or not isinstance(args, tuple):
        raise ValueError(f"export takes a module and a tuple, not a {type(mod).__name__} and a {type(args).__name__}")
    example, recorder = Example(mod, args, kwargs or {}), Recorder(mod, is_strict=True)
    free, shapes = example.free_dims(dynamic_shapes), [tuple(tensor.shape) for tensor in example.tensors]
    with compiler._active("export"):
        example.record(recorder, free)
    survey = Survey(recorder, free)
    survey.judge(is_strict=True)
    free = [{axis: dim for axis, dim in dims.items() if dim._root not in survey.fixed} for dims in free]
    nodes, names = [each.node for each in recorder.inputs], [each.name for each in recorder.inputs]
    graph = recorder.graph
    last = next(node for node in reversed(graph.nodes) if node.op == "placeholder" or node in nodes) if nodes else None
    with graph.inserting_after(last) if nodes else graph.inserting_before(graph.output_node()):
        graph.call_function(check_inputs, (nodes, names, shapes, free))
    return ExportedProgram(Replay(recorder.root, graph, type(mod).__name__), (args, kwargs or {}), dynamic_shapes)
