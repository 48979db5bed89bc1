from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT

_ADJUSTMENTS = (None, "original", "match_rms_adamw")


def _orthogonalised(matrix: Tensor, coefficients: tuple[float, float, float], steps: int, eps: float) -> Tensor:
    """Pushes all singular values towards 1, by an odd polynomial in the matrix, again and again."""
    if matrix.shape[0] > matrix.shape[1]:  # so that the Gram matrix is the smaller one
        return _orthogonalised(matrix.T, coefficients, steps, eps).T
    linear, cubic, quintic = coefficients
    x = matrix.bfloat16()
    x = x / x.norm().clamp(min=eps)
    for _ in range(steps):
        gram = x @ x.T
        x = _core.addmm(x, _core.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x


class Muon(RuleOptimizer):
    """Momentum whose steps are made nearly orthogonal. It is for matrices; give other parameters to AdamW."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.001,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        require(adjust_lr_fn in _ADJUSTMENTS, "adjust_lr_fn", adjust_lr_fn, f"one of {_ADJUSTMENTS}")
        super().__init__(
            params,
            lr=lr,
            weight_decay=weight_decay,
            momentum=momentum,
            nesterov=nesterov,
            ns_coefficients=ns_coefficients,
            eps=eps,
            ns_steps=ns_steps,
            adjust_lr_fn=adjust_lr_fn,
        )

    def _check_new(self, group: Group) -> None:
        super()._check_new(group)
        for param in group["params"]:
            require(param.ndim == 2 and not param.is_complex(), "parameter for Muon", param.shape, "a real 2D matrix")

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("momentum_buffer",)

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor], state: list[Tensor]) -> None:
        rate, momentum = float(group["lr"]), group["momentum"]
        with no_grad():
            for param, grad, average in zip(params, grads, state):
                average.lerp_(grad, 1 - momentum)
                direction = grad.lerp(average, momentum) if group["nesterov"] else average
                step = _orthogonalised(direction, group["ns_coefficients"], group["ns_steps"], group["eps"])
                rows, columns = param.shape
                like_adamw = group["adjust_lr_fn"] == "match_rms_adamw"
                scale = 0.2 * math.sqrt(max(rows, columns)) if like_adamw else math.sqrt(max(1, rows / columns))
                param.mul_(1 - rate * group["weight_decay"]).add_(step, alpha=-rate * scale)
