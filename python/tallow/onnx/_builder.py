"""Collects ONNX nodes and constants, and makes a model of those that the outputs need."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import onnx
from onnx import helper

from tallow import _core, _version
from tallow._C import Tensor
from tallow.onnx.errors import UnsupportedOperatorError

_ELEMENTS = {"float32": "FLOAT", "float64": "DOUBLE", "float8_e4m3fn": "FLOAT8E4M3FN", "float8_e5m2": "FLOAT8E5M2"}


def element_type(dtype: _core.dtype) -> int:
    return int(getattr(onnx.TensorProto, _ELEMENTS.get(dtype._name, dtype._name.upper())))


def described(name: str, dtype: _core.dtype, shape: Iterable[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), list(shape))


class Builder:
    """`constants` stay tensors until the model is written, as they may be larger than a message can be."""

    def __init__(self, opset: int, reserved: Iterable[str]) -> None:
        self.opset, self.taken, self.counter = opset, set(reserved), itertools.count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Tensor] = {}
        self._small: dict[Any, str] = {}

    def fresh(self, name: str, numbered: bool = True) -> str:
        unique = f"{name}_{next(self.counter)}" if numbered else name
        if unique in self.taken:
            return self.fresh(name)
        self.taken.add(unique)
        return unique

    def constant(self, tensor: Tensor, name: str | None = None) -> str:
        if name is None and tensor.numel() <= 8:
            key = tensor.dtype, tensor.shape, repr(tensor.tolist())
            if key not in self._small:
                self._small[key] = self.constant(tensor.detach().clone(), "constant")
            return self._small[key]
        name = self.fresh(name or "constant", numbered=False)
        self.constants[name] = tensor.detach()
        return name

    def integers(self, values: Any) -> str:
        return self.constant(_core.tensor(values, dtype=_core.int64, device="cpu"))

    def refuse(self, what: str, results: int = 1) -> list[str]:
        """Values that are an error to need."""
        names = [self.fresh("refused") for _ in range(results)]
        self.nodes.append(helper.make_node("Refused", [], names, doc_string=what))
        return names

    def add(self, kind: str, inputs: list[str], attributes: dict[str, Any], results: int = 1) -> list[str]:
        """Adds a node. `axes` is an attribute or an input, as the opset has it."""
        if not onnx.defs.has(kind, self.opset):
            return self.refuse(f"what needs ONNX's {kind}, which is newer than opset {self.opset}", results)
        schema = onnx.defs.get_schema(kind, self.opset)
        attributes = {
            key: element_type(item) if isinstance(item, _core.dtype) else item for key, item in attributes.items()
        }
        if "axes" in attributes and "axes" not in schema.attributes:
            inputs = [*inputs, self.integers(attributes.pop("axes"))]
        while inputs and not inputs[-1]:
            inputs = inputs[:-1]
        if attributes.keys() - schema.attributes.keys() or len(inputs) > schema.max_input:
            return self.refuse(f"what needs a form of ONNX's {kind} that is newer than opset {self.opset}", results)
        names = [self.fresh(kind.lower()) for _ in range(results)]
        self.nodes.append(helper.make_node(kind, inputs, names, f"node_{names[0]}", **attributes))
        return names

    def _needed(self, results: list[str]) -> list[onnx.NodeProto]:
        needed, kept = set(results), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        if missing := dict.fromkeys(node.doc_string for node in reversed(kept) if node.op_type == "Refused"):
            raise UnsupportedOperatorError(f"Tallow cannot export to ONNX: {'; '.join(missing)}")
        self.constants = {name: tensor for name, tensor in self.constants.items() if name in needed}
        return kept[::-1]

    def model(
        self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto], results: list[str]
    ) -> onnx.ModelProto:
        """The model, still without its constants. `results` are the values that become the outputs."""
        nodes = self._needed(results)
        made, renamed = {name for node in nodes for name in node.output}, dict[str, str]()
        for result, output in zip(results, outputs):
            if result not in made or renamed.setdefault(result, output.name) != output.name:
                nodes.append(helper.make_node("Identity", [result], [output.name]))
        for node in nodes:
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(
            helper.make_graph(nodes, "main_graph", inputs, outputs),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="tallow",
            producer_version=str(_version.__version__),
        )
