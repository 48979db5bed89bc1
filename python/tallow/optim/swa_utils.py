"""Averages of a model's weights over training: equally weighted (SWA) or exponential (EMA)."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.nn import Module
from tallow.nn.modules.batchnorm import _BatchNorm
from tallow.optim._rule import require
from tallow.optim.lr_scheduler._base import LRScheduler, _per_group
from tallow.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

_Average = Callable[[Tensor, Tensor, Any], Tensor]
_MultiAverage = Callable[[list[Tensor], list[Tensor], Any], None]


def _in_place(average: _Average) -> _MultiAverage:
    def update(averages: list[Tensor], currents: list[Tensor], count: Any) -> None:
        with no_grad():
            for kept, current in zip(averages, currents, strict=True):
                kept.copy_(average(kept, current, count))

    return update


def get_swa_avg_fn() -> _Average:
    """A function that folds one more tensor into the mean of `count` others."""
    return lambda kept, current, count: kept + (current - kept) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    """A function that folds a tensor into an exponential average."""
    require(0 <= decay <= 1, "decay", decay, "in [0, 1]")
    return lambda kept, current, count: decay * kept + (1 - decay) * current


def get_swa_multi_avg_fn() -> _MultiAverage:
    """Like get_swa_avg_fn, for lists of tensors and in place."""
    return _in_place(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> _MultiAverage:
    """Like get_ema_avg_fn, for lists of tensors and in place."""
    return _in_place(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of a model whose parameters are a running average of the original's."""

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("AveragedModel takes avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", _core.tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        """Folds the model's parameters into the average; its buffers are copied, unless they are averaged too."""
        kept = [tensor.detach() for tensor in (*self.module.parameters(), *self.module.buffers())]
        theirs = (*model.parameters(), *model.buffers())
        current = [tensor.detach().to(mine.device) for mine, tensor in zip(kept, theirs, strict=True)]
        averaged = len(kept) if self.use_buffers else len(list(self.module.parameters()))
        if self.n_averaged == 0:
            averaged = 0
        if averaged:
            update = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
            update(kept[:averaged], current[:averaged], self.n_averaged)
        for mine, tensor in zip(kept[averaged:], current[averaged:], strict=True):
            mine.copy_(tensor)
        self.n_averaged += 1


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Measures the running statistics of a model's batch norms afresh, in one pass over the data."""
    momenta = {layer: layer.momentum for layer in model.modules() if isinstance(layer, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    try:
        model.train()
        with no_grad():
            for batch in loader:
                inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Takes the rates to swa_lr in anneal_epochs epochs, and holds them there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        require(anneal_strategy in ("cos", "linear"), "anneal_strategy", anneal_strategy, "'cos' or 'linear'")
        require(isinstance(anneal_epochs, int) and anneal_epochs >= 0, "anneal_epochs", anneal_epochs, "a whole number")
        for group, rate in zip(optimizer.param_groups, _per_group("swa_lr", swa_lr, optimizer), strict=True):
            group["swa_lr"] = rate
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _gap_left(self, steps: int) -> float:
        progress = min(max(steps / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return 1 - self.anneal_func(progress)

    @staticmethod
    def _cosine_anneal(t: float) -> float:
        return (1 - math.cos(math.pi * t)) / 2

    @staticmethod
    def _linear_anneal(t: float) -> float:
        return t

    @property
    def anneal_func(self) -> Callable[[float], float]:
        """How much of the way the rates have come, at a share of the epochs."""
        return self._cosine_anneal if self._anneal_strategy == "cos" else self._linear_anneal

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"anneal_func": self.anneal_func}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update((name, value) for name, value in state.items() if name != "anneal_func")

    def get_lr(self) -> list[Any]:
        before, now = self._gap_left(self._step_count - 2), self._gap_left(self._step_count - 1)
        shrink = now / before if before else 0
        return [group["swa_lr"] + (group["lr"] - group["swa_lr"]) * shrink for group in self.optimizer.param_groups]
