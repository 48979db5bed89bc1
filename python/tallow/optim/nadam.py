from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class NAdam(RuleOptimizer):
    """Adam with Nesterov momentum."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.002,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 0.004,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            momentum_decay=momentum_decay,
            decoupled_weight_decay=decoupled_weight_decay,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
        )

    def _initial_value(self, name: str, group: Group) -> float:
        return 1 if name == "mu_product" else 0

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "mu_product", "exp_avg", "exp_avg_sq")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._nadam_update(
            params,
            grads,
            state,
            group["lr"],
            group["betas"][0],
            group["betas"][1],
            group["eps"],
            group["momentum_decay"],
            group["weight_decay"],
            group["decoupled_weight_decay"],
            group["maximize"],
        )
