"""A view of the graph: its nodes, and hooks on what they save."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from tallow import _C, _unbuilt
from tallow._C import Tensor
from tallow.autograd.hooks import HookHandle

# Programs print these names, so the ops that PyTorch records under another one answer to that.
_PYTORCH_NAMES = {
    "accumulate_grad": "AccumulateGrad",
    "copy_": "CopyBackwards",
    "copy_slices": "CopySlices",
    "cross_entropy": "NllLossBackward0",
    "linear": "AddmmBackward0",
    "matmul": "MmBackward0",
    "to": "ToCopyBackward0",
    "reshape": "ViewBackward0",
    "flatten": "ViewBackward0",
    "batch_norm": "NativeBatchNormBackward0",
    "layer_norm": "NativeLayerNormBackward0",
} | {f"conv{kind}{dims}d": "ConvolutionBackward0" for kind in ("", "_transpose") for dims in "123"}


class Node:
    """One recorded op."""

    def __init__(self, handle: object, address: int, context: object) -> None:
        self._handle, self._address, self._context = handle, address, context

    def name(self) -> str:
        """The name of the op's gradient."""
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that made it, and which of that node's results it is."""
        return tuple((node_for(handle), output) for handle, output in _C._describe_node(self._handle)[3])

    def register_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Calls `hook(grad_inputs, grad_outputs)` after the node has run; a result takes grad_inputs' place."""

        def call(grad_inputs: tuple[Any, ...], grad_outputs: tuple[Any, ...]) -> Any:
            answer = hook(grad_inputs, grad_outputs)
            if answer is not None and len(answer) != len(grad_inputs):
                raise RuntimeError(f"a hook was given {len(grad_inputs)} gradients, but returned {len(answer)}")
            return grad_inputs if answer is None else answer

        return HookHandle(_C._add_node_hook(self._handle, call))

    def register_prehook(self, hook: Callable[..., Any]) -> NoReturn:
        """Not built: a hook on the op's result sees the same gradient."""
        _unbuilt.refuse("Node.register_prehook")

    def __getattr__(self, name: str) -> Any:
        leaf = _C._node_leaf(self._handle) if name == "variable" else None
        if leaf is not None:
            return leaf
        if self._context is None:
            raise AttributeError(f"{self.name()!r} object has no attribute {name!r}")
        return self._context._unpack(self._handle) if name == "saved_tensors" else getattr(self._context, name)  # type: ignore[attr-defined]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and other._address == self._address

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {self._address:#x}>"


@functools.cache
def _node_type(op: str, custom: bool) -> type[Node]:
    name = f"{op}Backward" if custom else _PYTORCH_NAMES.get(op) or op.title().replace("_", "") + "Backward0"
    return type(name, (Node,), {})


def node_for(handle: object) -> Node | None:
    """The Node for one of the extension's handles."""
    if handle is None:
        return None
    address, op, context, _ = _C._describe_node(handle)
    return _node_type(op, context is not None)(handle, address, context)


class saved_tensors_hooks:
    """Inside the block, nodes keep `pack_hook(tensor)` in place of each tensor, and `unpack_hook` gives it back."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def _pack(self, tensor: Tensor) -> Callable[[], Tensor]:
        return functools.partial(self.unpack_hook, self.pack_hook(tensor))

    def __enter__(self) -> None:
        self._outer = _C._set_save_hook(self._pack)

    def __exit__(self, *exception: object) -> None:
        _C._set_save_hook(self._outer)


class save_on_cpu(saved_tensors_hooks):
    """Inside the block, what the graph saves waits in the host's memory."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> tuple[Tensor, Any]:
            moves = tensor.device.type == device_type
            return tensor.cpu().pin_memory() if moves and pin_memory else tensor.cpu(), tensor.device

        super().__init__(pack, lambda packed: packed[0].to(packed[1]))
