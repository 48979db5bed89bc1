"""Checking gradients against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.autograd._passes import grad


class GradcheckError(RuntimeError):
    """A gradient disagrees with finite differences."""


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _differentiable(values: Sequence[Any]) -> list[Tensor]:
    return [value for value in values if isinstance(value, Tensor) and value.requires_grad]


def _as_reals(x: Tensor) -> Tensor:
    """The two parts of a complex number count as two variables."""
    return _C.view_as_real(x) if x.is_complex() else x


def _differences(outputs: Callable[[], Tensor], x: Tensor, eps: float) -> Tensor:
    """(outputs, inputs). It moves x's own elements, so a function may also reach x as a module's parameter."""
    x = _as_reals(x.data)
    original, columns = x.detach().clone(), []
    try:
        for place in range(x.numel()):
            nudge = (_C.arange(x.numel(), device=x.device) == place).view(x.shape).to(x.dtype) * eps
            x.data.copy_(original + nudge)
            ahead = outputs().detach()
            x.data.copy_(original - nudge)
            columns.append((ahead - outputs().detach()) / (2 * eps))
    finally:
        x.data.copy_(original)
    return _C.stack(columns, 1)


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    fast_mode: bool = False,
    check_batched_grad: bool = False,
    check_forward_ad: bool = False,
) -> bool:
    """Whether the whole Jacobian agrees with central differences, and is the same twice. Use float64 or complex128.

    `fast_mode` and `check_undefined_grad` only trim PyTorch's checks for speed, so they change nothing.
    """
    if check_batched_grad or check_forward_ad:
        raise NotImplementedError("gradcheck: Tallow has neither batched gradients nor forward mode to check")
    arguments = _as_tuple(inputs)
    if not (leaves := _differentiable(arguments)):
        raise ValueError("gradcheck needs at least one input that requires grad")

    def outputs() -> Tensor:
        results = [_as_reals(y) for y in _as_tuple(func(*arguments)) if isinstance(y, Tensor)]
        return _C.cat([y.reshape(-1).double() for y in results if y.is_floating_point()])

    def derivatives(x: Tensor) -> Tensor:
        y = outputs()
        rows = [grad(e, x, retain_graph=True, materialize_grads=True)[0] if y.requires_grad else x * 0 for e in y]
        return _as_reals(_C.stack(rows).detach()).reshape(len(y), -1).double()

    for i, x in enumerate(leaves):
        if x.numel() == 0 or outputs().numel() == 0:
            continue
        analytical, numerical = derivatives(x), _differences(outputs, x, eps)
        if not analytical.allclose(numerical, rtol, atol):
            complaint = f"Jacobian mismatch for input {i}:\nnumerical: {numerical}\nanalytical: {analytical}"
        elif not analytical.allclose(derivatives(x), 0, nondet_tol):
            complaint = f"the gradient of input {i} differs between two runs by more than nondet_tol={nondet_tol}"
        else:
            continue
        if raise_exception:
            raise GradcheckError(complaint)
        return False
    return True


def gradgradcheck(func: Callable[..., Any], inputs: Any, grad_outputs: Any = None, **options: Any) -> bool:
    """gradcheck() of the function's gradient."""
    arguments = _as_tuple(inputs)
    if grad_outputs is None:
        grad_outputs = [_C.randn_like(y, requires_grad=True) for y in _differentiable(_as_tuple(func(*arguments)))]

    def gradient(*values: Any) -> tuple[Tensor, ...]:
        given, seeds = values[: len(arguments)], values[len(arguments) :]
        roots = _differentiable(_as_tuple(func(*given)))
        return grad(roots, _differentiable(given), seeds, create_graph=True, materialize_grads=True)

    return gradcheck(gradient, arguments + _as_tuple(grad_outputs), **options)
