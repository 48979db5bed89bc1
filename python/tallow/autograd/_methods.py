"""The methods of Tensor that belong to autograd."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable, Sequence

from tallow import _C
from tallow._C import Tensor
from tallow._core.methods import extend_tensor
from tallow.autograd._passes import backward
from tallow.autograd.graph import Node, node_for
from tallow.autograd.hooks import HookHandle

# Other ops with several results, such as an LSTM, are several nodes in PyTorch, which passes over the unused ones.
_CUTS = ("UnbindBackward0", "SplitBackward0", "SplitWithSizesBackward0", "ChunkBackward0")


class AutogradMethods:
    """The namespace that holds them."""

    @property
    def grad_fn(self: Tensor) -> Node | None:
        """The node of the graph that made this tensor, or None for a leaf."""
        return node_for(_C._grad_fn(self))

    def backward(
        self: Tensor,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Adds this tensor's gradient to the `grad` of the leaves that it depends on."""
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        """Has `hook` see this tensor's gradient, which it may replace; for an unused piece of a split, that is None."""
        handle = _C._add_hook(self, hook, False)
        if type(node_for(_C._grad_fn(self))).__name__ in _CUTS:
            _C._hook_tell_unused(handle)
        return HookHandle(handle)

    def register_post_accumulate_grad_hook(self: Tensor, hook: Callable[[Tensor], None]) -> HookHandle:
        """Has `hook` see this leaf each time its `grad` has been added to."""
        return HookHandle(_C._add_hook(self, hook, True))


extend_tensor(vars(AutogradMethods))
