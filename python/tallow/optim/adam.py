from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._functional import adam as adam
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class Adam(RuleOptimizer):
    """Steps scaled by running averages of the gradient and of its square.

    With m and v those averages, corrected for their start at zero, a step subtracts lr * m / (sqrt(v) + eps).

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: this much of each parameter is added to its gradient.
        betas: how much of m and of v each step keeps.
        eps: added to the divisor, to keep it above zero.
        amsgrad: whether to divide by the largest v so far.
        decoupled_weight_decay: whether to decay as `AdamW` does.
        maximize: whether to climb and not descend.
        foreach, fused: speed hints, which change nothing.
        capturable, differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.Adam([w], lr=0.1)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.9
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def _state_names(self, group: Group) -> tuple[str, ...]:
        names = ("step", "exp_avg", "exp_avg_sq")
        return (*names, "max_exp_avg_sq") if group["amsgrad"] else names

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._adam_update(
            params,
            grads,
            state,
            group["lr"],
            group["betas"][0],
            group["betas"][1],
            group["eps"],
            group["weight_decay"],
            group["decoupled_weight_decay"],
            group["amsgrad"],
            group["maximize"],
        )
