from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class Rprop(RuleOptimizer):
    """Steps along the gradient's sign, which grow while it stays the same and shrink when it flips."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.01,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(0 < etas[0] < 1 < etas[1], "etas", etas, "a factor between 0 and 1, then one above 1")
        super().__init__(
            params,
            lr=lr,
            etas=etas,
            step_sizes=step_sizes,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _initial_value(self, name: str, group: Group) -> float:
        return float(group["lr"]) if name == "step_size" else 0

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "prev", "step_size")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._rprop_update(
            params,
            grads,
            state,
            group["etas"][0],
            group["etas"][1],
            group["step_sizes"][0],
            group["step_sizes"][1],
            group["maximize"],
        )
