from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer, require
from tallow.optim.optimizer import ParamsT


class RMSprop(RuleOptimizer):
    """Steps scaled by a running average of the squared gradient.

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: this much of each parameter is added to its gradient.
        alpha: how much of the average each step keeps.
        eps: added to the divisor, to keep it above zero.
        momentum: how much of the last step is added to this one.
        centered: whether to scale by the gradient's variance, and not its mean square.
        maximize: whether to climb and not descend.
        foreach: a speed hint, which changes nothing.
        capturable, differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.RMSprop([w], lr=0.01)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.9
    """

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
