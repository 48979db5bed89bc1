from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.optim._rule import Group, RuleOptimizer
from tallow.optim.optimizer import ParamsT


class Adagrad(RuleOptimizer):
    """Steps scaled by the sum of all the squared gradients so far.

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: this much of each parameter is added to its gradient.
        lr_decay: after n steps the rate is lr / (1 + n * lr_decay).
        initial_accumulator_value: where the sum starts.
        eps: added to the divisor, to keep it above zero.
        maximize: whether to climb and not descend.
        foreach, fused: speed hints, which change nothing.
        differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.Adagrad([w], lr=0.1)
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
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )
        for group in self.param_groups:
            self._gather_state(group, group["params"])

    def share_memory(self) -> None:
        """Moves the sums to memory that other processes can update."""
        for kept in self.state.values():
            kept["sum"].share_memory_()

    def _initial_value(self, name: str, group: Group) -> float:
        return float(group["initial_accumulator_value"]) if name == "sum" else 0

    def _state_names(self, group: Group) -> tuple[str, ...]:
        return ("step", "sum")

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        _C._adagrad_update(
            params, grads, state, group["lr"], group["lr_decay"], group["eps"], group["weight_decay"], group["maximize"]
        )
