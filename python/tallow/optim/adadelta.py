from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class Adadelta(RuleOptimizer):
    """Steps scaled by the ratio of recent steps to recent gradients."""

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
