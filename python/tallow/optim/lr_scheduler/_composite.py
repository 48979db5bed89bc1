"""Schedules that are made of others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from tallow.optim.lr_scheduler._base import LRScheduler
from tallow.optim.lr_scheduler._plateau import ReduceLROnPlateau
from tallow.optim.optimizer import Optimizer


class _Composite(LRScheduler):
    """A schedule that is made of others."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        if not all(hasattr(part, "optimizer") for part in schedulers):
            raise TypeError(f"{name} takes schedulers, not {[type(part).__name__ for part in schedulers]}")
        self.optimizer = optimizer or schedulers[0].optimizer
        if any(part.optimizer is not self.optimizer for part in schedulers):
            raise ValueError(f"the schedulers of a {name} must all belong to its optimizer")
        if any(isinstance(part, ReduceLROnPlateau) for part in schedulers):
            raise ValueError(f"{name} has no metric to give to a ReduceLROnPlateau")
        self._schedulers = list(schedulers)
        self._last_lr = self._rates()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [part.state_dict() for part in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for part, saved in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            part.load_state_dict(saved)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class ChainedScheduler(_Composite):
    """Applies several schedules, one after another, at every step."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def step(self) -> None:  # type: ignore[override]
        for part in self._schedulers:
            part.step()
        self._last_lr = self._rates()


def _rewind(scheduler: LRScheduler) -> None:
    """Takes back the step that a schedule made when it was built."""
    if isinstance(scheduler, _Composite):
        for part in scheduler._schedulers:
            _rewind(part)
    else:
        scheduler.last_epoch -= 1


class SequentialLR(_Composite):
    """Hands over from one schedule to the next at each milestone."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, not {len(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        self._set_rates([group["initial_lr"] for group in optimizer.param_groups])
        _rewind(self)
        self._initial_step()

    def _initial_step(self) -> None:
        self._schedulers[0]._initial_step()
        self._last_lr = self._rates()

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        number = bisect_right(self._milestones, self.last_epoch)
        if number > 0 and self._milestones[number - 1] == self.last_epoch:
            part = self._schedulers[number]
            (part._update_lr if type(part).step is LRScheduler.step else part.step)(0)
        else:
            self._schedulers[number].step()
        self._last_lr = self._rates()
