from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._functional import sgd as sgd
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class SGD(RuleOptimizer):
    """Stochastic gradient descent, with optional momentum."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.001,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum needs a momentum above 0 and no dampening")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _step_group(self, group: Group, params: list[Tensor]) -> None:
        if group["momentum"] and group["dampening"]:  # the first gradient enters the momentum in full
            fresh = [param for param in params if "momentum_buffer" not in self.state[param]]
            params = [param for param in params if "momentum_buffer" in self.state[param]]
            super()._step_group(group | {"dampening": 0}, fresh)
        super()._step_group(group, params)

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("momentum_buffer",) if group["momentum"] else ()

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._sgd_update(
            params,
            grads,
            state,
            group["lr"],
            group["momentum"],
            group["dampening"],
            group["weight_decay"],
            group["nesterov"],
            group["maximize"],
        )
