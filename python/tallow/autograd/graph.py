"""A view of the graph: its nodes, and hooks on what they save."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tallow import _C
from tallow._C import Tensor
from tallow.autograd import _passes
from tallow.autograd.grad_mode import enable_grad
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

# PyTorch has the addend of a product first, where Tallow has it last.
_ADDS_TO_A_PRODUCT = ("AddmmBackward0", "AddmvBackward0", "BaddbmmBackward0")

# What follows `_saved_` in the names of an op's inputs and results, by the number that the core has for their role.
_SAVED_NAMES = {0: "self input mat1", 1: "other weight mat2 exponent target", -1: "result result0", -2: "result1"}


class Node(_C._NodeHolder):
    """One recorded op. What it keeps is in `_saved_self`, `_saved_other`, `_saved_result` and so on."""

    def __init__(self, handle: object, address: int, context: Any) -> None:
        self._handle, self._address, self._context = handle, address, context

    def name(self) -> str:
        """The name of the op's gradient."""
        return type(self).__name__

    def _turned(self, items: Sequence[Any], by: int) -> tuple[Any, ...]:
        is_turned = len(items) == 3 and self.name() in _ADDS_TO_A_PRODUCT
        return (*items[by:], *items[:by]) if is_turned else tuple(items)

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that made it, and which of that node's results it is."""
        return self._turned([(node_for(handle), output) for handle, output in _C._describe_node(self._handle)[3]], 2)

    @property
    def metadata(self) -> dict[Any, Any]:
        """A dictionary for the program's own use, which lives as long as the node."""
        return _C._node_metadata(self._handle) if self._context is None else self._context.metadata

    def register_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Calls `hook(grad_inputs, grad_outputs)` after the node has run; a result takes grad_inputs' place."""
        turn = self.name() in _ADDS_TO_A_PRODUCT and len(self.next_functions) == 3  # the hook must not hold the node

        def call(made: tuple[Any, ...], got: tuple[Any, ...]) -> Any:
            answer = _checked(hook(made[2:] + made[:2] if turn else made, got), made)
            return answer[1:] + answer[:1] if turn and answer is not made else answer

        return HookHandle(_C._add_node_hook(self._handle, call, False))

    def register_prehook(self, hook: Callable[..., Any]) -> HookHandle:
        """Calls `hook(grad_outputs)` before the node runs; a result takes their place."""
        return HookHandle(_C._add_node_hook(self._handle, lambda got, _: _checked(hook(got), got), True))

    def _places_of_saved(self) -> dict[str, int]:
        roles = [_C._saved_role(self._handle, i) for i in range(_C._saved_count(self._handle))]
        places = {role: i for i, role in enumerate(roles)}
        if roles.count(0) == 2:  # the same tensor twice
            places.setdefault(1, places[0])
        return {f"_saved_{name}": i for role, i in places.items() for name in _SAVED_NAMES.get(role, "").split()}

    def __getattr__(self, name: str) -> Any:
        if name == "variable" and (leaf := _C._node_leaf(self._handle)) is not None:
            return leaf
        if self._context is not None:
            return self._context._unpack(self._handle) if name == "saved_tensors" else getattr(self._context, name)
        if name.startswith("_saved_") and (place := self._places_of_saved().get(name)) is not None:
            with enable_grad():
                return _C._saved(self._handle, place)
        raise AttributeError(f"{self.name()!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        first_names = {f"_saved_{names.split()[0]}" for names in _SAVED_NAMES.values()}
        return [*super().__dir__(), *(first_names & self._places_of_saved().keys() if self._context is None else ())]

    def __repr__(self) -> str:
        return f"<{self.name()} object at {self._address:#x}>"


def _checked(answer: Sequence[Any] | None, given: tuple[Any, ...]) -> tuple[Any, ...]:
    if answer is not None and len(answer) != len(given):
        raise RuntimeError(f"a hook was given {len(given)} gradients, but returned {len(answer)}")
    return given if answer is None else tuple(answer)


@functools.cache
def _node_type(op: str, custom: bool) -> type[Node]:
    name = f"{op}Backward" if custom else _PYTORCH_NAMES.get(op) or op.title().replace("_", "") + "Backward0"
    return type(name, (Node,), {})


_nodes: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()


def node_for(handle: object) -> Node | None:
    """The one Node for one of the extension's handles."""
    if handle is None:
        return None
    address, op, context, _ = _C._describe_node(handle)
    return _nodes.get(address) or _nodes.setdefault(
        address, _node_type(op, context is not None)(handle, address, context)
    )


class GradientEdge(NamedTuple):
    """One output of a node. In `backward` and `grad` it can stand for a tensor, which then need not be kept."""

    node: Node
    output_nr: int
    ownership_token: object = None

    def _as_tensor(self) -> Tensor:
        return _C._node_output(self.node._handle, self.output_nr)


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Where the tensor's gradient goes now."""
    if not _C._takes_grad(tensor):
        raise RuntimeError("a tensor that does not require gradients has no gradient edge")
    with enable_grad():
        source, output = _C._describe_node(_C._grad_fn(_C._pass_through(tensor)))[3][0]
    return GradientEdge(node_for(source), output)  # type: ignore[arg-type]


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tells autograd of a write that it could not see, as through a pointer."""
    for each in [tensor] if isinstance(tensor, Tensor) else tensor:
        _C._count_write(each)


def register_multi_grad_hook(tensors: Sequence[Tensor], fn: Callable[[Any], None], *, mode: str = "all") -> HookHandle:
    """Calls `fn` once in each backward pass, with "all" the tensors' gradients, or for "any" with the first.

    Those that a pass does not reach are None, and `fn` then waits for its end.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"Expects mode to be one of ('all', 'any') but got {mode}")
    count, hooked, key = len(tensors), [i for i, tensor in enumerate(tensors) if _C._takes_grad(tensor)], object()

    def finish(grads: dict[int, Tensor | None]) -> None:
        if mode == "all" and any(grad is not None for grad in grads.values()):
            fn([grads.get(i) for i in range(count)])
        grads.update(dict.fromkeys(grads))

    def note(place: int, grad: Tensor) -> None:
        grads = _passes.current().notes.setdefault(key, {})
        if not grads:
            _passes.current().endings.append(functools.partial(finish, grads))
            if mode == "any":
                fn(grad)
        grads[place] = grad if mode == "all" else None
        if len(grads) == len(hooked):
            finish(grads)

    return HookHandle(*(_C._add_hook(tensors[i], functools.partial(note, i), False) for i in hooked))


class _SaveHooks(threading.local):
    forbidden: str | None = None  # why


_save_hooks = _SaveHooks()


class saved_tensors_hooks:
    """Inside the block, nodes keep `pack_hook(tensor)` in place of each tensor, and `unpack_hook` gives it back."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def _pack(self, tensor: Tensor) -> Callable[[], Tensor]:
        return functools.partial(self.unpack_hook, self.pack_hook(tensor))

    def __enter__(self) -> None:
        if _save_hooks.forbidden is not None:
            raise RuntimeError(_save_hooks.forbidden)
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


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Makes it an error to have such hooks in the block."""
    _C._set_save_hook(hook := _C._set_save_hook(None))
    if hook is not None:
        raise RuntimeError(error_message)
    before, _save_hooks.forbidden = _save_hooks.forbidden, error_message
    try:
        yield
    finally:
        _save_hooks.forbidden = before


def allow_mutation_on_saved_tensors() -> saved_tensors_hooks:
    """Inside the block, nodes save copies, so that the tensors themselves may be written before the backward pass."""
    return saved_tensors_hooks(_C.clone, lambda copy: copy)
