"""Weight norm as a hook: a weight is trained as a length `_g` and a direction `_v`."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter, is_lazy
from tallow.nn.utils import _derived


class WeightNorm:
    """The forward pre-hook that recomputes the weight."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        """The weight that the module's length and direction stand for."""
        return _derived.with_lengths(getattr(module, self.name + "_v"), getattr(module, self.name + "_g"), self.dim)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> Any:
        """`weight_norm`, but it returns the hook."""
        return [*weight_norm(module, name, dim)._forward_pre_hooks.values()][-1]

    def remove(self, module: Module) -> None:
        """Makes the weight one parameter again. The caller removes the hook itself."""
        weight = self.compute_weight(module)
        del module._parameters[self.name + "_g"], module._parameters[self.name + "_v"]
        setattr(module, self.name, Parameter(weight))


def weight_norm(module: Module, name: str = "weight", dim: int | None = 0) -> Module:
    """Splits a parameter into a length for each slice along `dim`, and a direction."""
    if _derived.find_hook(module, WeightNorm, name) is not None:
        raise RuntimeError(f"'{name}' has weight norm already")
    if is_lazy(getattr(module, name)):
        raise ValueError(f"weight_norm: '{name}' has no shape yet; call the module once first")
    hook, weight = WeightNorm(name, dim), module._parameters.pop(name).detach()
    module.register_parameter(name + "_g", Parameter(_derived.slice_norms(weight, hook.dim)))
    module.register_parameter(name + "_v", Parameter(weight))
    hook(module, ())
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: Module, name: str = "weight") -> Module:
    """Makes the weight one parameter again, with the value that it has now."""
    _derived.take_hook(module, WeightNorm, name).remove(module)
    return module
