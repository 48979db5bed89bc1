"""Weight norm, spectral norm and orthogonality as parametrizations."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.modules.module import Module
from tallow.nn.utils import _derived
from tallow.nn.utils._orthogonal import _OrthMaps, _Orthogonal
from tallow.nn.utils.parametrize import register_parametrization

_WARM_UP_ITERATIONS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, lengths: Tensor, direction: Tensor) -> Tensor:
        return _derived.with_lengths(direction, lengths, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _derived.slice_norms(weight, self.dim), weight


def weight_norm(module: Module, name: str = "weight", dim: int | None = 0) -> Module:
    """Trains a parameter as a length for each slice along `dim`, and a direction."""

    def accept_keys_of_the_hook(state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for at, suffix in enumerate(("_g", "_v")):
            if prefix + name + suffix in state_dict:
                state_dict[f"{prefix}parametrizations.{name}.original{at}"] = state_dict.pop(prefix + name + suffix)

    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(accept_keys_of_the_hook)
    return module


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        if n_power_iterations <= 0:
            raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        if weight.dim() > 1:
            matrix = _derived.as_matrix(weight.detach(), dim)
            left, right = _derived.random_directions(matrix, eps)
            self.register_buffer("_u", left)
            self.register_buffer("_v", right)
            self._refine(matrix, _WARM_UP_ITERATIONS)

    def _refine(self, matrix: Tensor, iterations: int) -> None:
        for _ in range(iterations):
            _derived.refine(self._u, matrix, self._v, self.eps)
            _derived.refine(self._v, matrix.H, self._u, self.eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.dim() == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = _derived.as_matrix(weight, self.dim)
        if self.training:
            self._refine(matrix, self.n_power_iterations)
        return weight / _derived.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Module:
    """Divides a parameter by a running estimate of its largest singular value."""
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer named '{name}'")
    dim = _derived.output_dim(module) if dim is None else dim
    return register_parametrization(module, name, _SpectralNorm(weight, n_power_iterations, dim, eps))


def orthogonal(
    module: Module, name: str = "weight", orthogonal_map: str | None = None, *, use_trivialization: bool = True
) -> Module:
    """Keeps the columns of a matrix orthonormal, or the rows if it is wide.

    The map is 'matrix_exp', the default for square and complex matrices, 'householder', the default for others, or
    'cayley'. With a trivialization it starts from the weight's own orthogonal form, which takes a square buffer.
    """
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor) or weight.ndim < 2:
        raise ValueError(f"{type(module).__name__} has no matrix named '{name}'")
    if orthogonal_map is None:
        orthogonal_map = "matrix_exp" if weight.shape[-2] == weight.shape[-1] or weight.is_complex() else "householder"
    if orthogonal_map not in _OrthMaps.__members__:
        raise ValueError(f"orthogonal_map must be one of {list(_OrthMaps.__members__)}, not {orthogonal_map!r}")
    parametrization = _Orthogonal(weight, _OrthMaps[orthogonal_map], use_trivialization=use_trivialization)
    return register_parametrization(module, name, parametrization, unsafe=True)
