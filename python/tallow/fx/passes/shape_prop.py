"""Notes the shape of each node's value."""

from __future__ import annotations

from typing import Any, NamedTuple

from tallow import _types
from tallow._C import Tensor
from tallow.fx.interpreter import Interpreter
from tallow.fx.node import Node, _leaves, map_aggregate

__all__ = ["ShapeProp", "TensorMetadata"]


class TensorMetadata(NamedTuple):
    """All about a tensor but its elements."""

    shape: _types.Size
    dtype: _types.dtype
    requires_grad: bool
    stride: tuple[int, ...]
    memory_format: _types.memory_format | None
    is_quantized: bool
    qparams: dict[str, Any]


def _extract_tensor_metadata(result: Tensor) -> TensorMetadata:
    formats = (_types.contiguous_format, _types.channels_last, _types.channels_last_3d)
    order = next((each for each in formats if result.is_contiguous(memory_format=each)), None)
    return TensorMetadata(result.shape, result.dtype, result.requires_grad, result.stride(), order, False, {})


class ShapeProp(Interpreter):
    """Runs a graph, and sets each node's `meta["type"]` and, where it gives tensors, `meta["tensor_meta"]`."""

    def __init__(self, gm: Any) -> None:
        super().__init__(gm)

    def run_node(self, n: Node) -> Any:
        """One node's value, which is noted."""
        result = super().run_node(n)
        if any(isinstance(item, Tensor) for item in _leaves(result)):
            n.meta["tensor_meta"] = map_aggregate(
                result, lambda item: _extract_tensor_metadata(item) if isinstance(item, Tensor) else item
            )
        n.meta["type"] = type(result)
        return result

    def propagate(self, *args: Any) -> Any:
        """Runs the graph on these inputs, and gives its result."""
        return self.run(*args)
