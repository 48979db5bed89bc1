from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._functional import sgd as sgd
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class SGD(RuleOptimizer):
    """Stochastic gradient descent, with optional momentum.

    Each step makes v = momentum * v + (1 - dampening) * grad, and subtracts lr * v. With no momentum, v is grad.

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: this much of each parameter is added to its gradient.
        momentum, dampening: as in the formula. The first v is the gradient itself.
        nesterov: whether to step along grad + momentum * v.
        maximize: whether to climb and not descend.
        foreach, fused: speed hints, which change nothing.
        differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.SGD([w], lr=0.1)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.7
    """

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
