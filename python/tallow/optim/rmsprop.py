from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class RMSprop(RuleOptimizer):
    """Steps scaled by a running average of the squared gradient."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(alpha >= 0, "alpha", alpha, "at least 0")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )

    def _state_names(self, group: Group) -> tuple[str, ...]:
        names = ("step", "square_avg", "momentum_buffer") if group["momentum"] > 0 else ("step", "square_avg")
        return (*names, "grad_avg") if group["centered"] else names

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._rmsprop_update(
            params,
            grads,
            state,
            group["lr"],
            group["alpha"],
            group["eps"],
            group["momentum"],
            group["centered"],
            group["weight_decay"],
            group["maximize"],
        )
