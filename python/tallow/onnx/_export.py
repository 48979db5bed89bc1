"""`export`: reads its many arguments, runs the model under the translator, and describes the inputs and outputs."""

from __future__ import annotations

import contextlib
import enum
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tallow import _unbuilt, compiler
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd.grad_mode import no_grad
from tallow.export._sizes import Survey
from tallow.export.dynamic_shapes import Dim, _free_dims
from tallow.export.exported_program import Example, ExportedProgram
from tallow.jit._recorder import leaf_names
from tallow.nn import Module
from tallow.onnx._program import ONNXProgram
from tallow.onnx._table import OPSET
from tallow.onnx.errors import OnnxExporterError, OnnxExporterWarning

TrainingMode = enum.Enum("TrainingMode", ["EVAL", "PRESERVE", "TRAINING"], start=0)
OperatorExportTypes = enum.Enum(
    "OperatorExportTypes", ["ONNX", "ONNX_ATEN", "ONNX_ATEN_FALLBACK", "ONNX_FALLTHROUGH"], start=0
)

_OLDEST_OPSET, _USUAL_OPSET = 11, 20


def is_in_onnx_export() -> bool:
    """Whether this thread is exporting to ONNX."""
    return compiler._is_active("onnx")


@contextlib.contextmanager
def _exporting(model: object, training: TrainingMode, dynamo: bool, opset: int) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()} if isinstance(model, Module) else {}
    token = OPSET.set(opset)
    try:
        if isinstance(model, Module) and training is not TrainingMode.PRESERVE:
            model.train(training is TrainingMode.TRAINING)
        with no_grad(), compiler._active("onnx"), compiler._active("export" if dynamo else "trace"):
            yield
    finally:
        OPSET.reset(token)
        for module, mode in modes.items():
            module.training = mode


def _input_names(example: Example, given: Sequence[str], dynamo: bool) -> list[str]:
    """Names go to the tensors in order; but if they are the arguments' own, each goes to its argument."""
    own = [
        name
        for argument, value in example.named.items()
        for name, leaf in leaf_names(argument, value)
        if isinstance(leaf, Tensor)
    ]
    if len(given) > len(own) and not dynamo:
        raise ValueError(f"there are {len(given)} input_names for {len(own)} tensors")
    if (
        set(given) == set(own)
        and len(example.kwargs) > 1
        and list(given)[: -len(example.kwargs)] == own[: -len(example.kwargs)]
    ):
        return own
    return [*given[: len(own)], *own[len(given) :]]


def _axes(name: str, dynamic_axes: Mapping[str, Any]) -> dict[int, str]:
    axes = dynamic_axes.get(name, {})
    return (
        dict(axes)
        if isinstance(axes, Mapping)
        else {axis: f"{name}_dynamic_axes_{i}" for i, axis in enumerate(axes, 1)}
    )


def _free_by_axes(names: list[str], tensors: list[Tensor], dynamic_axes: Mapping[str, Any]) -> list[dict[int, Dim]]:
    """Here a name is only a label: dimensions of different sizes may share one."""
    free = [_free_dims(name, tensor, _axes(name, dynamic_axes)) for name, tensor in zip(names, tensors)]
    sizes: dict[str, int] = {}
    for tensor, dims in zip(tensors, free):
        for axis, dim in dims.items():
            if sizes.setdefault(dim.__name__, tensor.shape[axis]) != tensor.shape[axis]:
                dims[axis] = Dim(f"{dim.__name__}_{tensor.shape[axis]}")
    return free


def _verify(program: ONNXProgram, example: Example, expected: list[Tensor]) -> None:
    for i, (theirs, ours) in enumerate(zip(program(*example.args, **example.kwargs), expected)):
        if theirs.shape != ours.shape or not theirs.allclose(ours.cpu(), 1e-3, 1e-4, equal_nan=True):
            warn(f"output {i} of the exported model differs in ONNX Runtime from the model's own", OnnxExporterWarning)


def export(
    model: Any,
    args: Any = (),
    f: Any = None,
    export_params: bool = True,
    verbose: bool | None = None,
    *,
    kwargs: dict[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool = True,
    dynamic_shapes: Any = None,
    dynamic_axes: Mapping[str, Any] | None = None,
    optimize: bool = True,
    verify: bool = False,
    keep_initializers_as_inputs: bool | None = False,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    do_constant_folding: bool = True,
    autograd_inlining: bool = True,
    **unbuilt: Any,
) -> ONNXProgram | None:
    """Runs a module or an ExportedProgram on an example, and writes it to `f` as an ONNX model.

    `dynamic_shapes` is as for `export.export`; `dynamic_axes` gives, by an input's or an output's name, a list of its
    free dimensions, or a dict of their names. With `dynamo`, a program that fixes a free dimension or branches on data
    is an error, and the result is an ONNXProgram. Without it that is a TracerWarning, and the weights go to a second
    file only if they take over 2 GB.
    """
    for name, value in unbuilt.items():
        if value and not (name == "artifacts_dir" or name == "fallback"):
            _unbuilt.refuse(f"the argument {name} of torch.onnx.export")
    if (
        operator_export_type not in (OperatorExportTypes.ONNX, OperatorExportTypes.ONNX_ATEN_FALLBACK)
        or not autograd_inlining
    ):
        _unbuilt.refuse("an export to anything but ONNX's own operators")
    if not importlib.util.find_spec("onnx"):
        raise OnnxExporterError("exporting needs the onnx package: pip install 'tallow[onnx]'")
    import onnx

    from tallow.onnx._builder import Builder, described
    from tallow.onnx._translator import Translator

    opset = _USUAL_OPSET if opset_version is None else opset_version
    if not _OLDEST_OPSET <= opset <= onnx.defs.onnx_opset_version():
        raise ValueError(f"opset_version must be from {_OLDEST_OPSET} to {onnx.defs.onnx_opset_version()}, not {opset}")
    if f is None and not dynamo:
        raise ValueError("with dynamo=False, export needs a file to write to")
    args = tuple(args) if isinstance(args, tuple) or (dynamo and isinstance(args, list)) else (args,)
    if isinstance(model, ExportedProgram):
        (args, kwargs), dynamic_shapes = model.example_inputs, dynamic_shapes or model._dynamic_shapes
        model = model.graph_module
    elif args and isinstance(args[-1], dict) and kwargs is None and not dynamo:
        args, kwargs = args[:-1], args[-1]

    example, dynamic_axes = Example(model, args, kwargs or {}), dynamic_axes or {}
    inputs, output_names = _input_names(example, input_names or [], dynamo), list(output_names or [])
    if len({*inputs, *output_names}) < len(inputs) + len(output_names):
        raise ValueError(f"the names of the inputs and outputs must all differ: {inputs} and {output_names}")
    free = (
        _free_by_axes(inputs, example.tensors, dynamic_axes)
        if dynamic_shapes is None
        else example.free_dims(dynamic_shapes)
    )
    builder = Builder(opset, inputs + output_names)
    translator = Translator(
        model, builder, inputs, do_constant_folding and export_params and not keep_initializers_as_inputs
    )
    shapes = [tuple(tensor.shape) for tensor in example.tensors]
    with _exporting(model, training, dynamo, opset):
        example.record(translator, free)
    if not translator.results or len(output_names) > len(translator.results):
        raise ValueError(
            f"the model gives {len(translator.results)} tensors, and there are {len(output_names)} output_names"
        )
    outputs = output_names + [builder.fresh("output", numbered=False) for _ in translator.results[len(output_names) :]]
    if strays := dynamic_axes.keys() - {*inputs, *outputs}:
        warn(
            f"dynamic_axes has {sorted(strays)}, but the inputs are {inputs} and the outputs {outputs}",
            OnnxExporterWarning,
        )
    survey = Survey(translator, free)

    def input_shape(shape: tuple[int, ...], dims: dict[int, Dim]) -> list[int | str]:
        return [dims[i].__name__ if i in dims and dims[i]._root not in survey.fixed else n for i, n in enumerate(shape)]

    def output_shape(name: str, tensor: Tensor) -> list[int | str | None]:
        sizes = survey.shape_of(translator.node_of(tensor)) if translator.resizes(tensor) else list(tensor.shape)
        named = {axis % tensor.ndim: label for axis, label in _axes(name, dynamic_axes).items() if tensor.ndim}
        return [named.get(i, size) for i, size in enumerate(sizes or [None] * tensor.ndim)]

    survey.judge(is_strict=dynamo)
    graph = builder.model(
        [
            described(name, tensor.dtype, input_shape(shape, dims))
            for name, tensor, shape, dims in zip(inputs, example.tensors, shapes, free)
        ],
        [
            described(name, tensor.dtype, output_shape(name, tensor))
            for name, (tensor, _) in zip(outputs, translator.results)
        ],
        [name for _, name in translator.results],
    )
    program = ONNXProgram(graph, builder.constants, translator.state_names, list(example.named))
    if verbose:
        print(onnx.printer.to_text(graph))
    if verify:
        _verify(program, Example(model, args, kwargs or {}), [tensor for tensor, _ in translator.results])
    if f is not None:
        how = {"include_initializers": export_params, "keep_initializers_as_inputs": bool(keep_initializers_as_inputs)}
        program.save(f, **how, external_data=external_data and dynamo)
    return program if dynamo else None
