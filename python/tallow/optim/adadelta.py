from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class Adadelta(RuleOptimizer):
    """Steps scaled by the ratio of recent steps to recent gradients.

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: this much of each parameter is added to its gradient.
        rho: how much of both running averages each step keeps.
        eps: added under both roots. It sets the size of the first steps.
        maximize: whether to climb and not descend.
        foreach: a speed hint, which changes nothing.
        capturable, differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.Adadelta([w], lr=1.0)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.997
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(0 <= rho <= 1, "rho", rho, "in [0, 1]")
        super().__init__(
            params,
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "square_avg", "acc_delta")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._adadelta_update(
            params, grads, state, group["lr"], group["rho"], group["eps"], group["weight_decay"], group["maximize"]
        )
