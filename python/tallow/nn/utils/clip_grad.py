"""Limits on the size of gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd.grad_mode import no_grad


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of all the tensors' elements, taken as one vector."""
    parts, order = _listed(tensors), float(norm_type)
    if not parts:
        return _core.tensor(0.0)
    with no_grad():
        home = parts[0].device
        total = _core.stack([part.norm(order).to(home) for part in parts]).norm(order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the total norm of order {order} is non-finite, so the gradients cannot be clipped")
    return total


def _scale_down(grads: list[Tensor], max_norm: float, total_norm: Tensor) -> None:
    with no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)  # a test on the host would wait for the GPU
        for grad in grads:
            grad.mul_(factor.to(grad.device))


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scales gradients whose norm is `total_norm` so that it is at most `max_norm`."""
    _scale_down(_gradients(parameters), max_norm, total_norm)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their total norm is at most `max_norm`, and returns the norm they had."""
    grads = _gradients(parameters)
    total = get_total_norm(grads, norm_type, error_if_nonfinite)
    _scale_down(grads, max_norm, total)
    return total


def clip_grad_norm(*args: Any, **kwargs: Any) -> Tensor:
    """The old spelling of `clip_grad_norm_`."""
    warn("clip_grad_norm is now spelled clip_grad_norm_", FutureWarning)
    return clip_grad_norm_(*args, **kwargs)


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Clamps each element of each gradient to within `clip_value` of zero."""
    with no_grad():
        for grad in _gradients(parameters):
            grad.clamp_(-float(clip_value), float(clip_value))
