"""Schedules that multiply the rates by a factor."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tallow.optim._rule import require
from tallow.optim.lr_scheduler._base import LRScheduler, _function_state, _per_group
from tallow.optim.optimizer import Optimizer


class _Scaling(LRScheduler):
    """A schedule that multiplies the current rates, so that it combines with others and with changes made by hand."""

    # Resumed by last_epoch, some of PyTorch's schedules apply that epoch's factor; the others trust the optimizer.
    _scales_on_resuming = False

    def _scale(self, epoch: int) -> float:
        """The product of all the factors up to an epoch."""
        raise NotImplementedError

    def _factor(self, epoch: int) -> float:
        before = self._scale(epoch - 1) if epoch > 0 else 1
        return self._scale(epoch) / before if before else 1

    def get_lr(self) -> list[Any]:
        resuming = self._is_initial and self.last_epoch > 0
        factor = 1 if resuming and not self._scales_on_resuming else self._factor(self.last_epoch)
        return [rate * factor for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[Any]:
        return [base * self._scale(self.last_epoch) for base in self.base_lrs]


class StepLR(_Scaling):
    """Multiplies the rates by gamma every step_size epochs."""

    _scales_on_resuming = True

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _factor(self, epoch: int) -> float:
        return self.gamma if epoch > 0 and epoch % self.step_size == 0 else 1


class MultiStepLR(_Scaling):
    """Multiplies the rates by gamma at each milestone."""

    _scales_on_resuming = True

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        return self.gamma ** bisect_right(sorted(self.milestones.elements()), epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)


class ExponentialLR(_Scaling):
    """Multiplies the rates by gamma every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        return self.gamma**epoch

    def _factor(self, epoch: int) -> float:
        return self.gamma if epoch > 0 else 1


class ConstantLR(_Scaling):
    """Scales the rates by a factor for the first total_iters epochs."""

    _scales_on_resuming = True

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        require(0 < factor <= 1, "factor", factor, "in (0, 1]")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class LinearLR(_Scaling):
    """Scales the rates by a factor that moves in a straight line for total_iters epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        require(0 < start_factor <= 1, "start_factor", start_factor, "in (0, 1]")
        require(0 <= end_factor <= 1, "end_factor", end_factor, "in [0, 1]")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        progress = min(epoch / self.total_iters, 1) if self.total_iters else 0
        return self.start_factor + (self.end_factor - self.start_factor) * progress


class PolynomialLR(_Scaling):
    """Takes the rates down to zero in total_iters epochs, along a power of the time that is left."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _scale(self, epoch: int) -> float:
        return math.pow(1 - min(epoch / self.total_iters, 1), self.power) if self.total_iters else 1


class _UserFunctions(LRScheduler):
    """A schedule with a function of the epoch for each group."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        self.lr_lambdas = _per_group("lr_lambda", lr_lambda, optimizer)
        super().__init__(optimizer, last_epoch)

    def _times_functions(self, rates: list[Any]) -> list[Any]:
        return [rate * function(self.last_epoch) for rate, function in zip(rates, self.lr_lambdas, strict=False)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": [_function_state(function) for function in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=False):
            if saved:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_UserFunctions):
    """Sets the rates to their initial values times a function of the epoch."""

    def get_lr(self) -> list[Any]:
        return self._times_functions(self.base_lrs)


class MultiplicativeLR(_UserFunctions):
    """Multiplies the rates by a function of the epoch, every epoch."""

    def get_lr(self) -> list[Any]:
        return self._rates() if self._is_initial else self._times_functions(self._rates())
