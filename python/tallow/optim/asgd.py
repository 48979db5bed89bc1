from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class ASGD(RuleOptimizer):
    """Stochastic gradient descent that also keeps the average of the parameters."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.01,
        lambd: float = 0.0001,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lambd=lambd,
            alpha=alpha,
            t0=t0,
            weight_decay=weight_decay,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _initial_value(self, name: str, group: Group) -> float:
        return {"eta": float(group["lr"]), "mu": 1}.get(name, 0)

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "eta", "mu", "ax")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._asgd_update(
            params,
            grads,
            state,
            group["lr"],
            group["lambd"],
            group["alpha"],
            group["t0"],
            group["weight_decay"],
            group["maximize"],
        )
