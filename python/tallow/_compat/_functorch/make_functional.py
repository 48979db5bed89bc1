"""Modules as functions of tuples of tensors: what the package `functorch` had before `func.functional_call`."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow.func import functional_call, stack_module_state
from tallow.nn import Module, Parameter

Tensors = tuple[Tensor, ...]


class _Stateless(Module):
    def __init__(self, model: Module) -> None:
        super().__init__()
        self.param_names, self.buffer_names = (*dict(model.named_parameters()),), (*dict(model.named_buffers()),)
        hollow = {id(each): Parameter(each.to("meta"), each.requires_grad) for each in model.parameters()}
        self.stateless_model = copy.deepcopy(model, hollow | {id(each): each.to("meta") for each in model.buffers()})

    def _run(self, params: Sequence[Tensor], buffers: Sequence[Tensor], args: Any, kwargs: Any) -> Any:
        state = [dict(zip(self.param_names, params, strict=True)), dict(zip(self.buffer_names, buffers, strict=True))]
        return functional_call(self.stateless_model, state, args, kwargs)


class FunctionalModule(_Stateless):
    """A copy of a model that takes its parameters before its own arguments."""

    def forward(self, params: Sequence[Tensor], *args: Any, **kwargs: Any) -> Any:
        return self._run(params, (), args, kwargs)


class FunctionalModuleWithBuffers(_Stateless):
    """A copy of a model that takes its parameters and its buffers before its own arguments."""

    def forward(self, params: Sequence[Tensor], buffers: Sequence[Tensor], *args: Any, **kwargs: Any) -> Any:
        return self._run(params, buffers, args, kwargs)


def _copied_parameters(model: Module, are_frozen: bool) -> Tensors:
    return tuple(Parameter(each.detach().clone(), each.requires_grad and not are_frozen) for each in model.parameters())


def make_functional(model: Module, disable_autograd_tracking: bool = False) -> tuple[FunctionalModule, Tensors]:
    """A model that has no buffers as a function, and copies of its parameters."""
    if list(model.buffers()):
        raise RuntimeError("make_functional: the model has buffers; use make_functional_with_buffers")
    return FunctionalModule(model), _copied_parameters(model, disable_autograd_tracking)


def make_functional_with_buffers(
    model: Module, disable_autograd_tracking: bool = False
) -> tuple[FunctionalModuleWithBuffers, Tensors, Tensors]:
    """A model as a function, and copies of its parameters and buffers."""
    buffers = tuple(each.clone() for each in model.buffers())
    return FunctionalModuleWithBuffers(model), _copied_parameters(model, disable_autograd_tracking), buffers


def combine_state_for_ensemble(models: Sequence[Module]) -> tuple[FunctionalModuleWithBuffers, Tensors, Tensors]:
    """Models of one kind as one function, and their parameters and buffers stacked for vmap."""
    params, buffers = stack_module_state(models)
    return FunctionalModuleWithBuffers(models[0]), (*params.values(),), (*buffers.values(),)
