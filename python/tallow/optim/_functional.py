"""One step of an optimizer, on lists of tensors that the caller keeps. Other libraries' optimizers call these."""

from __future__ import annotations

from typing import Any

from tallow import _C, _core
from tallow._C import Tensor

_HINTS = {"foreach", "fused", "has_complex", "has_sparse_grad"}


def _check_options(name: str, options: dict[str, Any]) -> None:
    for option, value in options.items():
        if option not in _HINTS and value is not None and value is not False:
            raise NotImplementedError(f"optim.{name}: the argument {option} is not supported")


def adam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    max_exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    *,
    amsgrad: bool,
    beta1: float,
    beta2: float,
    lr: float,
    weight_decay: float,
    eps: float,
    maximize: bool = False,
    decoupled_weight_decay: bool = False,
    **options: Any,
) -> None:
    """Updates the parameters and their state in place, as Adam does."""
    _check_options("adam", options)
    rows = zip(state_steps, exp_avgs, exp_avg_sqs, *[max_exp_avg_sqs] * amsgrad, strict=True)
    state = [tensor for row in rows for tensor in row]
    _C._adam_update(
        params, grads, state, lr, beta1, beta2, eps, weight_decay, decoupled_weight_decay, amsgrad, maximize
    )


def adamw(*tensors: list[Tensor], **options: Any) -> None:
    """`adam` with decoupled weight decay."""
    adam(*tensors, **options, decoupled_weight_decay=True)


def sgd(
    params: list[Tensor],
    d_p_list: list[Tensor],
    momentum_buffer_list: list[Tensor | None],
    *,
    weight_decay: float,
    momentum: float,
    lr: float,
    dampening: float,
    nesterov: bool,
    maximize: bool = False,
    **options: Any,
) -> None:
    """Updates the parameters in place, as SGD does. A momentum that is None is made, and put in the list."""
    _check_options("sgd", options)
    for at, (param, grad) in enumerate(zip(params, d_p_list, strict=True)):
        state, damping = [], dampening
        if momentum:
            if (buffer := momentum_buffer_list[at]) is None:  # the first gradient enters the momentum in full
                buffer, damping = _core.zeros_like(param), 0
            momentum_buffer_list[at] = buffer
            state = [buffer]
        _C._sgd_update([param], [grad], state, lr, momentum, damping, weight_decay, nesterov, maximize)
