"""Selective checkpoints, whose policies name ops as `torch.ops.aten` does."""

from __future__ import annotations

import enum
import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from tallow import cuda
from tallow._C import Tensor
from tallow._core.entrance import TorchFunctionMode
from tallow.utils import _pytree

# The other names under which a policy may know a function.
_ALSO = {"linear": "addmm mm", "matmul": "mm bmm", "__matmul__": "mm bmm", "einsum": "bmm"}
_ALSO |= {f"conv{kind}{dims}d": "convolution" for kind in ("", "_transpose") for dims in "123"}


class CheckpointPolicy(enum.Enum):
    """Whether the result of an op is kept, or is worked out again."""

    MUST_SAVE = 0
    PREFER_SAVE = 1
    MUST_RECOMPUTE = 2
    PREFER_RECOMPUTE = 3


class SelectiveCheckpointContext(NamedTuple):
    """A policy's first argument."""

    is_recompute: bool


class _Selecting(TorchFunctionMode):
    """Keeps chosen results by the number of their call, or puts them in the place of those that are made again.

    The op is still called then, to save its operands. Nothing reads its new result, so the planner can leave it out.
    """

    def __init__(
        self, policy: Callable[..., Any] | None, kept: dict[int, tuple[Tensor, int]], may_change: bool
    ) -> None:
        self.policy, self.kept, self.may_change, self.calls = policy, kept, may_change, 0

    def __enter__(self) -> Self:
        self.calls = 0
        return super().__enter__()

    def _is_wanted(self, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
        assert self.policy is not None
        aten = importlib.import_module("tallow.ops").aten
        packets = [getattr(aten, each) for each in _ALSO.get(name, name.strip("_")).split()]
        answers = [self.policy(SelectiveCheckpointContext(False), op.default, *args, **kwargs) for op in packets]
        return any(answer in (True, CheckpointPolicy.MUST_SAVE, CheckpointPolicy.PREFER_SAVE) for answer in answers)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not isinstance(result, Tensor) or result._base is not None or any(result is x for x in args):
            return result
        self.calls += 1
        if self.policy is not None and self._is_wanted(func.__name__, args, kwargs or {}):
            self.kept[self.calls] = result.detach(), result._version
        elif self.policy is None and self.calls in self.kept:
            value, version = self.kept.pop(self.calls)
            if value._version != version and not self.may_change:
                raise RuntimeError("a tensor that a selective checkpoint keeps has been mutated")
            result.data = value
        return result


def create_selective_checkpoint_contexts(
    policy_fn_or_list: Callable[..., Any] | Sequence[Any], allow_cache_entry_mutation: bool = False
) -> tuple[Any, Any]:
    """A `context_fn` for checkpoint(), which keeps the results of listed ops, or as `policy(ctx, op, *args)` says."""
    chosen = policy_fn_or_list
    policy = chosen if callable(chosen) else lambda ctx, op, *args, **kwargs: op in chosen
    kept: dict[int, tuple[Tensor, int]] = {}
    return _Selecting(policy, kept, allow_cache_entry_mutation), _Selecting(None, kept, allow_cache_entry_mutation)


def get_device_states(*args: Any) -> tuple[list[int], list[Tensor]]:
    """The GPUs that the tensors in these nests are on, and the states of their generators."""
    devices = [leaf.get_device() for leaf in _pytree.tree_leaves(args) if isinstance(leaf, Tensor) and leaf.is_cuda]
    return devices, [cuda.get_rng_state(index) for index in devices]


def set_device_states(devices: Sequence[int], states: Sequence[Tensor], *, device_type: str | None = None) -> None:
    """Restores what `get_device_states` gave."""
    for index, state in zip(devices, states, strict=True):
        cuda.set_rng_state(state, f"{device_type or 'cuda'}:{index}")
