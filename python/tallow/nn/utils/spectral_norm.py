"""Spectral norm as a hook: the trained `_orig` is divided by its largest singular value."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter, is_lazy
from tallow.nn.utils import _derived


class SpectralNorm:
    """The forward pre-hook that recomputes the weight, and while training refines the vectors `_u` and `_v`."""

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        if n_power_iterations <= 0:
            raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        """The normalised weight."""
        weight: Tensor = getattr(module, self.name + "_orig")
        left, right = getattr(module, self.name + "_u"), getattr(module, self.name + "_v")
        matrix = self.reshape_weight_to_matrix(weight)
        for _ in range(self.n_power_iterations if do_power_iteration else 0):
            _derived.refine(right, matrix.H, left, self.eps)
            _derived.refine(left, matrix, right, self.eps)
        return weight / _derived.singular_value(matrix, left, right)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    @staticmethod
    def apply(module: Module, name: str, n_power_iterations: int, dim: int, eps: float) -> Any:
        """`spectral_norm`, but it returns the hook."""
        return [*spectral_norm(module, name, n_power_iterations, eps, dim)._forward_pre_hooks.values()][-1]

    def reshape_weight_to_matrix(self, weight: Tensor) -> Tensor:
        """The matrix whose singular value is meant."""
        return _derived.as_matrix(weight, self.dim)


class SpectralNormStateDictHook:
    """Notes in a state_dict's metadata that the checkpoint has both vectors."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Module, state_dict: Any, prefix: str, local_metadata: dict[str, Any]) -> None:
        local_metadata.setdefault("spectral_norm", {})[self.fn.name + ".version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Pickled modules hold one. Checkpoints from PyTorch 1.0 on need no conversion, so it has no work."""

    def __call__(self, *args: Any) -> None:
        pass


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Module:
    """Divides a parameter by a running estimate of its largest singular value before each forward."""
    if _derived.find_hook(module, SpectralNorm, name) is not None:
        raise RuntimeError(f"'{name}' has spectral norm already")
    weight = module._parameters[name]
    if weight is None or is_lazy(weight):
        raise ValueError(f"spectral_norm: '{name}' has no value yet")
    hook = SpectralNorm(name, n_power_iterations, _derived.output_dim(module) if dim is None else dim, eps)
    left, right = _derived.random_directions(_derived.as_matrix(weight.detach(), hook.dim), eps)
    delattr(module, name)
    module.register_parameter(name + "_orig", weight)
    module.register_buffer(name + "_u", left)
    module.register_buffer(name + "_v", right)
    setattr(module, name, weight.detach())  # so that an initialiser applied afterwards reaches the parameter
    module.register_forward_pre_hook(hook)
    module._register_state_dict_hook(SpectralNormStateDictHook(hook))
    return module


def remove_spectral_norm(module: Module, name: str = "weight") -> Module:
    """Makes the weight a plain parameter again, with the normalised value that it has now."""
    hook = _derived.take_hook(module, SpectralNorm, name)
    weight = hook.compute_weight(module, do_power_iteration=False)
    for suffix in ("_orig", "_u", "_v"):
        delattr(module, name + suffix)
    for key in [key for key, other in module._state_dict_hooks.items() if getattr(other, "fn", None) is hook]:
        del module._state_dict_hooks[key]
    setattr(module, name, Parameter(weight))
    return module
