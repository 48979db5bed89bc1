"""Modules as functions of their tensors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.nn.modules.batchnorm import _BatchNorm
from tallow.nn.modules.module import Module
from tallow.nn.utils import stateless


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: dict[str, Tensor] | Sequence[dict[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls a module with these tensors, by dotted path, in the place of its own. If `strict`, all must be given."""
    given = parameter_and_buffer_dicts
    if not isinstance(given, dict):
        if not isinstance(given, Sequence) or not all(isinstance(each, Mapping) for each in given):
            raise ValueError(f"expected a dict of tensors or a sequence of such, got {type(given).__name__}")
        names = [name for each in given for name in each]
        if len(set(names)) < len(names):
            twice = sorted({name for name in names if names.count(name) > 1})
            raise ValueError(f"{twice} appeared in multiple dictionaries")
        given = {name: tensor for each in given for name, tensor in each.items()}
    return stateless.functional_call(module, given, args, kwargs, tie_weights=tie_weights, strict=strict)


def _stacked(states: Iterable[Iterable[tuple[str, Tensor]]]) -> dict[str, Tensor]:
    tables = list(map(dict, states))
    stacks = {}
    for name, first in tables[0].items():
        if any(table[name].requires_grad != first.requires_grad for table in tables):
            raise RuntimeError(f"expected {name} to have the same .requires_grad in each model")
        stacks[name] = _C.stack([table[name].detach() for table in tables]).requires_grad_(first.requires_grad)
    return stacks


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the buffers of several models of one kind, stacked as new leaves for vmap."""
    if len(models) == 0:
        raise RuntimeError("stack_module_state: expected at least one model, got 0")
    if len({model.training for model in models}) > 1:
        raise RuntimeError("stack_module_state: expected all models to have the same training/eval mode")
    if len(set(map(type, models))) > 1:
        raise RuntimeError("stack_module_state: expected all models to be of the same class")
    return _stacked(model.named_parameters() for model in models), _stacked(model.named_buffers() for model in models)


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Has every batch norm stop keeping running statistics, which cannot be written under vmap."""
    for module in root.modules():
        if isinstance(module, _BatchNorm):
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
