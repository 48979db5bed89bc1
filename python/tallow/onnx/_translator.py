"""A recorder that writes each op as ONNX nodes while the program runs.

What does not depend on the inputs is simply computed, and becomes a constant where it is used. ONNX has no writes and
no views, so a write gives the tensor a new name, and its base one too, by a scatter; the base's other views are made
again when they are next used.
"""

from __future__ import annotations

import collections
import dataclasses
import inspect
import math
from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.entrance import DisableTorchFunction
from tallow._core.symbolic import Symbolic, plain
from tallow.fx import Node
from tallow.fx.node import _leaves, map_aggregate
from tallow.jit._calls import Call, tensors_in
from tallow.jit._recorder import Recorder
from tallow.onnx import _elementwise, _indexing, _layers, _reductions, _shapes  # noqa: F401  (they fill the table)
from tallow.onnx._builder import Builder
from tallow.onnx._table import RULES, Op, refused, typed
from tallow.utils import _pytree

# Arguments that change no value.
_HINTS = {"device", "memory_format", "requires_grad", "pin_memory", "layout", "non_blocking", "copy", "inplace"}
_HINTS |= {"sparse_grad", "generator", "dtype", "out"}
_SYNONYMS = dict(
    pair.split(":")
    for pair in [
        "absolute:abs",
        "negative:neg",
        "fix:trunc",
        "subtract:sub",
        "multiply:mul",
        "divide:div",
        "clip:clamp",
        "not_equal:ne",
        "less:lt",
        "less_equal:le",
        "greater:gt",
        "greater_equal:ge",
        "concat:cat",
        "concatenate:cat",
        "moveaxis:movedim",
        "swapdims:transpose",
        "ger:outer",
        "arcsin:asin",
        "arccos:acos",
        "arctan:atan",
        "arcsinh:asinh",
        "arccosh:acosh",
        "arctanh:atanh",
        "arctan2:atan2",
    ]
)
_OPERATORS = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "floordiv": "floor_divide", "mod": "remainder",
    "pow": "pow", "matmul": "matmul", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "eq": "eq",
    "invert": "bitwise_not",
}  # fmt: skip
_RESHAPES_IN_PLACE = ("squeeze_", "unsqueeze_", "transpose_", "swapdims_", "swapaxes_", "t_")
_ON_NUMBERS: dict[Any, Callable[..., Tensor]] = {
    max: _C.maximum, min: _C.minimum, float: Tensor.double, round: _C.round,
    math.floor: _C.floor, math.ceil: _C.ceil, math.trunc: _C.trunc,
}  # fmt: skip


@dataclasses.dataclass
class _Value:
    """A tensor's name in the graph. A view's holds only until its storage's count of writes moves on."""

    tensor: Tensor
    name: str = ""
    writes: int = -1
    base: _Value | None = None
    view: Callable[[Tensor], Tensor] = Tensor.detach


def _row(call: Call) -> tuple[str, dict[str, Any]]:
    """The name of a call's rule, and its arguments."""
    name, args = call.name, call.args
    if name in ("__getitem__", "__setitem__"):
        return name, dict(zip(("input", "index", "value"), args))
    if name in ("tensor", "as_tensor"):
        return "tensor", {"data": args[0] if args else call.kwargs["data"]}
    if call.function is getattr:
        return name, {"input": args[0]}
    for prefix, step in (("__", 1), ("__i", 1), ("__r", -1)):
        if name.startswith(prefix) and (row := _OPERATORS.get(name[len(prefix) : -2])):
            call = Call(getattr(_C, row), args[::step], {})
    name, named = call.bound() or (name, {})
    return _SYNONYMS.get(name.strip("_"), name.strip("_")), {
        key: item for key, item in named.items() if key not in _HINTS
    }


def _viewer(call: Call, base: Tensor, index: int) -> Callable[[Tensor], Tensor]:
    """Makes the same view of another tensor, whose strides may differ."""

    def view(tensor: Tensor) -> Tensor:
        args, kwargs = map_aggregate((call.args, call.kwargs), lambda item: tensor if item is base else item)
        function: Any = {Tensor.view: Tensor.reshape, Tensor.view_as: Tensor.reshape_as}.get(
            call.function, call.function
        )
        return tensors_in(
            function(
                *args,
                **{
                    key.replace("size", "shape") if function is Tensor.reshape else key: item
                    for key, item in kwargs.items()
                },
            )
        )[index]

    return view


class Translator(Recorder):
    """Fills `builder`. If not `folds`, what is computed from the parameters alone is exported too."""

    takes_functions = False

    def __init__(self, model: object, builder: Builder, input_names: list[str], folds: bool) -> None:
        super().__init__(model, is_strict=False)
        self.builder, self.input_names = builder, input_names
        self.state = {id(tensor): name for name, tensor in self.root.state_dict(keep_vars=True).items()}
        self.state_names: set[str] = set()
        self.results: list[tuple[Tensor, str]] = []
        self._folds = folds
        self._values: dict[int, _Value] = {}
        self._number_names: dict[Node, str | Callable[[], Any]] = {}
        self._writes = collections.Counter[int]()
        self._constants: dict[int, dict[int, str]] = collections.defaultdict(dict)  # by storage, then by tensor

    # Names

    def _value(self, tensor: Tensor) -> _Value:
        tensor = self.original(tensor)
        return self._values.setdefault(id(tensor), _Value(tensor))

    def _give(self, tensor: Tensor, name: str) -> None:
        value = self._value(tensor)
        value.name, value.writes = name, self._writes[tensor._storage_id()]

    def _constant(self, tensor: Tensor) -> str:
        known = self._constants[tensor._storage_id()]
        if id(tensor) not in known:
            with DisableTorchFunction():
                known[id(tensor)] = self.builder.constant(tensor, self.state.get(id(tensor)))
            if id(tensor) in self.state:
                self.state_names.add(known[id(tensor)])
        return known[id(tensor)]

    def _vector(self, items: list[Any]) -> str:
        items = [item.value if isinstance(item, Symbolic) and not self.varies(item) else item for item in items]
        if not any(isinstance(item, Tensor | Symbolic | Op) for item in items):
            with DisableTorchFunction():
                return self.builder.integers([min(max(int(item), -(2**63)), 2**63 - 1) for item in items])
        wholes = (item.long() if isinstance(item, Tensor) else item for item in items)
        parts = [Op("Reshape", item, [1]) if isinstance(item, Tensor | Symbolic | Op) else [item] for item in wholes]
        return self.name(Op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0])

    def name(self, item: Any) -> str:
        """The name of a value in the graph, to which it is added if need be. Recording must be on."""
        if item is None or type(item) is str:
            return item or ""
        if isinstance(item, Op):
            return self._emit(item)[0]
        if isinstance(item, list):
            return self._vector(item)
        if isinstance(item, Symbolic) and self.varies(item):
            if callable(known := self._number_names[item.node]):
                known = self._number_names[item.node] = self.name(known())
            return known
        if not isinstance(item, Tensor):
            return self.name(typed(plain(item), _core.float64 if isinstance(item, float) else _core.int64))
        value = self._value(item)
        if value.base and self.varies(item) and value.writes != self._writes[item._storage_id()]:
            self._give(item, self.name(value.view(value.base.tensor)))
        return value.name if value.name and self.varies(item) else self._constant(item)

    def _emit(self, op: Op) -> list[str]:
        if op.kind == "Result":
            return [self._emit(op.inputs[0])[op.attributes["index"]]]
        if op.kind == "Refused":
            return self.builder.refuse(op.attributes["what"])
        if not op.names:
            inputs = [self.name(item) for item in op.inputs]
            with DisableTorchFunction():
                op.names = self.builder.add(op.kind, inputs, op.attributes, op.results)
        return op.names

    # Numbers

    def new_number(self, function: Callable[..., Any], operands: tuple[Any, ...], node: Node, value: Any) -> Any:
        dtype = _core.float64 if isinstance(value, float) else _core.int64
        if isinstance(tensor := operands[0], Tensor):
            self._number_names[node] = self._measure(function, tensor, operands[1:], dtype)
        else:
            wide = _core.float64 if any(isinstance(item, float) for item in (*operands, value)) else _core.int64
            formula = _ON_NUMBERS.get(function, function)
            self._number_names[node] = lambda: self._arithmetic(formula, operands, wide, dtype)
        return super().new_number(function, operands, node, value)

    def _measure(self, function: Any, tensor: Tensor, dims: tuple[int, ...], dtype: _core.dtype) -> Callable[[], Op]:
        with self:
            name = self.name(tensor)  # as it is now
        forms = {
            Tensor.size: lambda: Op("Gather", Op("Shape", name), *dims),
            Tensor.numel: lambda: Op("Size", name),
            Tensor.item: lambda: Op("Cast", Op("Reshape", name, []), to=dtype),
        }
        return forms.get(function, lambda: refused(f"Tensor.{function.__name__}"))

    def _arithmetic(self, formula: Callable[..., Tensor], operands: Any, wide: _core.dtype, dtype: _core.dtype) -> Any:
        if formula is _C.round and len(operands) > 1:
            return refused("round() of a size to some digits")
        return formula(*(typed(item, wide) for item in operands)).to(dtype)

    # Ops

    def varies(self, item: Any) -> bool:
        return super().varies(item) or (not self._folds and id(item) in self.state)

    def looks_inside(self, call: Call) -> bool:
        if call.function in (getattr, setattr):
            return isinstance(getattr(Tensor, call.name), property)
        is_read = call.name in ("tensor", "as_tensor", "numpy", "__array__", "__dlpack__", "__repr__", "__format__")
        return inspect.isfunction(call.function) and not is_read

    def _translate(self, call: Call, results: list[Tensor]) -> list[str]:
        row, named = _row(call)
        with self:
            try:
                rule = RULES[row]
                named |= {"dtype": results[0].dtype} if "dtype" in inspect.signature(rule).parameters else {}
                inspect.signature(rule).bind(**named)
            except (KeyError, TypeError):
                return self.builder.refuse(row, len(results))
            try:
                made = rule(**named)
            except NotImplementedError as error:
                return self.builder.refuse(f"{row} {error}", len(results))
            items = made if isinstance(made, list | tuple) else [made]
            return [
                self.name(item.to(result.dtype) if isinstance(item, Tensor) else item)
                for item, result in zip(items, results, strict=True)
            ]

    def _write(self, tensor: Tensor, name: str) -> None:
        value = root = self._value(tensor)
        views = []
        while root.base:
            views.append(root.view)
            root = root.base
        with self:
            places = _indexing.places_of(root.tensor) if views else tensor
            for view in reversed(views):
                places = view(places)
            whole = self.name(_indexing.put(root.tensor, places, name)) if views else name
        self._writes[tensor._storage_id()] += 1
        self._give(root.tensor, whole)
        self._give(value.tensor, name)

    def _reshape_in_place(self, call: Call) -> None:
        """The tensor becomes a view of what it was."""
        tensor = call.args[0]
        with self:
            twin = tensor.detach()
            was, view = self._value(tensor), getattr(twin, call.name[:-1])(*call.args[1:], **call.kwargs)
            if self.varies(tensor):
                self.name(tensor)
        becomes = self._values.pop(id(view))
        was.tensor, becomes.tensor, becomes.base = twin, tensor, was
        self._values[id(twin)], self._values[id(tensor)] = was, becomes
        self._constants[tensor._storage_id()].pop(id(tensor), None)

    def before(self, call: Call) -> None:
        if not call.written:
            return
        varies = call.draws or any(map(self.varies, call.operands))
        if call.name in _RESHAPES_IN_PLACE:
            return self._reshape_in_place(call)
        if varies and (
            call.function is setattr
            or call.name in ("_set_", "resize_", "resize_as_")
            or call.kwargs.get("out") is not None
        ):
            self._write(call.written[0], self.builder.refuse(f"{call.name} that replaces a tensor, or with out=")[0])
        elif varies:
            self._write(call.written[0], self._translate(call, call.written)[0])
        for tensor in call.written:  # the graph's constants keep the values that they had when they were used
            for name in self._constants.pop(tensor._storage_id(), {}).values():
                self.builder.constants[name] = self.builder.constants[name].clone()
        return None

    def after(self, call: Call, result: Any) -> None:
        results, operands = tensors_in(result), tensors_in(call.operands)
        if call.written or not results or any(result is operand for operand in operands):
            return
        for index, made in enumerate(results):
            if (base := next((x for x in operands if x._storage_id() == made._storage_id()), None)) is not None:
                self._values[id(made)] = _Value(made, base=self._value(base), view=_viewer(call, base, index))
        if self.varies(results[0]):
            for made, name in zip(results, self._translate(call, results)):
                self._give(made, name)

    # The whole run

    def start(self) -> None:
        for each, name in zip(self.inputs, self.input_names):
            self._give(each.tensor, name)

    def finish(self, result: Any) -> None:
        for leaf in _leaves(_pytree.tree_leaves(result)):
            if isinstance(leaf, Tensor | int | float):
                tensor = leaf if isinstance(leaf, Tensor) else _C.full((), leaf)
                self.results.append((tensor, self.name(tensor)))
