from __future__ import annotations

from typing import Any

from tallow import _C, _core, autograd
from tallow._C import Tensor
from tallow.cuda.streams import is_current_stream_capturing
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
        capturable: whether to count steps on the device, so that a CUDA graph can capture one. `lr` may then be
            a tensor there.
        differentiable: must be False.

    Example:
        >>> w = torch.ones(1, requires_grad=True)
        >>> optimizer = optim.Adam([w], lr=0.1)
        >>> optimizer.zero_grad()
        >>> (3 * w).sum().backward()
        >>> optimizer.step()
        >>> round(w.item(), 3)
        0.9
    """

    _unbuilt_options = ("differentiable",)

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

    def _step_group(self, group: Group, params: list[Tensor]) -> None:
        if not group["capturable"]:
            return super()._step_group(group, params)
        if any("step" not in self.state[param] or self.state[param]["step"].device != param.device for param in params):
            if is_current_stream_capturing():
                raise RuntimeError("each replay would clear the optimizer's state; take a step before the capture")
            self._gather_state(group, params)
            for param in params:
                self.state[param]["step"] = self.state[param]["step"].to(param.device)
        with autograd.no_grad():
            return self._step_on_device(group, params)

    def _step_on_device(self, group: Group, params: list[Tensor]) -> None:
        """All the counters go first, so that they share a launch, as the parameters then do."""
        beta1, beta2 = group["betas"]
        steps = [self.state[param]["step"].add_(1) for param in params]
        corrections = [(1 - beta1**step, (1 - beta2**step).sqrt()) for step in steps]
        _C._flush()
        for param, (first, second) in zip(params, corrections, strict=True):
            averages = (self.state[param][name] for name in self._state_names(group)[1:])
            tensors: tuple[Any, ...] = param, param.grad, *averages
            value, grad, mean, square, *peak = (_core.view_as_real(t) if t.is_complex() else t for t in tensors)
            grad = -grad if group["maximize"] else grad
            if group["weight_decay"] and group["decoupled_weight_decay"]:
                value.mul_(1 - group["lr"] * group["weight_decay"])
            elif group["weight_decay"]:
                grad = grad.add(value, alpha=group["weight_decay"])
            mean.lerp_(grad, 1 - beta1)
            square.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
            divisor = peak[0].copy_(peak[0].maximum(square)) if peak else square
            value.sub_(mean / first / (divisor.sqrt() / second + group["eps"]) * group["lr"])
        _C._flush()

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
