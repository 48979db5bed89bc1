from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class Adafactor(RuleOptimizer):
    """Adaptive steps that keep only the row and column means of a matrix's squared gradient."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.01,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 0.001),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        require(beta2_decay <= 0, "beta2_decay", beta2_decay, "at most 0")
        require((eps[0] or 0) >= 0 and eps[1] >= 0, "eps", eps, "two numbers of at least 0")
        require(d >= 1, "d", d, "at least 1")
        super().__init__(
            params,
            lr=lr,
            beta2_decay=beta2_decay,
            eps=eps,
            d=d,
            weight_decay=weight_decay,
            foreach=foreach,
            maximize=maximize,
        )

    def _step_group(self, group: Group, params: list[Tensor]) -> None:
        for factored in (True, False):
            super()._step_group(group | {"factored": factored}, [p for p in params if (p.ndim > 1) == factored])

    def _new_state(self, name: str, param: Tensor, group: Group) -> Tensor:
        if name == "row_var":
            return param.new_zeros((*param.shape[:-1], 1))
        if name == "col_var":
            return param.new_zeros((*param.shape[:-2], 1, param.shape[-1]))
        return super()._new_state(name, param, group)

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "row_var", "col_var") if group["factored"] else ("step", "variance")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._adafactor_update(
            params,
            grads,
            state,
            group["lr"],
            group["beta2_decay"],
            group["eps"][0],
            group["eps"][1],
            group["d"],
            group["weight_decay"],
            group["factored"],
            group["maximize"],
        )
