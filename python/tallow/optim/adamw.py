from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.optim._functional import adamw as adamw
from tallow.optim.adam import Adam
from tallow.optim.optimizer import ParamsT


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, and stays out of the averages.

    With m and v averages of grad and its square, corrected for starting at zero, a step subtracts lr * m / (sqrt(v) +
    eps).

    Args:
        params: tensors, or groups with options of their own, as in [{"params": ..., "lr": 0.1}].
        lr: the learning rate.
        weight_decay: each step first multiplies the parameters by 1 - lr * weight_decay.
        betas: how much of m and of v each step keeps.
        eps: added to the divisor, to keep it above zero.
        amsgrad: whether to divide by the largest v so far.
        maximize: whether to climb and not descend.
        foreach, fused: speed hints, which change nothing.
        capturable: whether to count steps on the device, so that a CUDA graph can capture one. `lr` may then be
            a tensor there.
        differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.AdamW([w], lr=0.1)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.899
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True
