from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class SparseAdam(RuleOptimizer):
    """Adam for sparse gradients: only the places that a gradient has are moved, and have their averages updated."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-08,
        maximize: bool = False,
    ) -> None:
        require(lr > 0, "learning rate", lr, "above 0")
        require(eps > 0, "epsilon value", eps, "above 0")
        super().__init__(params, lr=lr, betas=betas, eps=eps, maximize=maximize)
        if any(param.is_sparse or param.is_complex() for group in self.param_groups for param in group["params"]):
            raise ValueError("SparseAdam needs dense, real parameters; it is their gradients that are sparse")

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "exp_avg", "exp_avg_sq")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        beta1, beta2 = group["betas"]
        _C._sparse_adam_update(params, grads, state, group["lr"], beta1, beta2, group["eps"], group["maximize"])
